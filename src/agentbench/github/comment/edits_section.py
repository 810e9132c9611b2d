from agentbench.github.comment.edits import Edits
from agentbench.report.context import CheckEdits, WorkflowRun
from agentbench.report.markdown import render_comment
from agentbench.report.review import build_review
from agentbench.review.result import Result


def check_edits(edits: Edits) -> CheckEdits:
    lists = (edits.added, edits.removed, edits.changed, edits.diffs)
    return CheckEdits([*edits.loosenings], *lists, incomplete=bool(edits.failure))


def edits_section(edits: Edits, limit: int) -> str:
    run = WorkflowRun("pull request", "", edits=check_edits(edits))
    return render_comment(build_review(Result(expected=(), cases=()), run), limit).split("<sub>")[0]
