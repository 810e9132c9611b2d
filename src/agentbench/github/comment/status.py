"""The commit status, which is the check that a team requires."""

import re
from collections import Counter
from dataclasses import dataclass

from agentbench.github.client.repository import State
from agentbench.github.comment.marker import Marker
from agentbench.github.job import Job
from agentbench.report.text import one_line, plural
from agentbench.review.result import Result
from agentbench.review.verdict import Verdict

_LONGEST_DESCRIPTION = 140
_RUN_URL = re.compile(r"/actions/runs/(\d+)/attempts/(\d+)(?:\?pr=(\d+))?$")


def outcome(
    result: Result, blessed: tuple[str, ...] = (), *, edits_checks: bool = False
) -> tuple[State, str]:
    """The state and description that a result earns once the cases in `blessed` are accepted."""
    if result.problems:
        return "error", result.problems[0]
    accepted = set(blessed)
    counts = Counter(case.verdict for case in result.cases if case.name not in accepted)
    parts = [f"{counts[v]:,} {v}" for v in Verdict if counts[v] and not v.passes]
    parts += [f"{len(accepted):,} blessed"] * bool(accepted)
    parts += [f"{counts[v]:,} {v}" for v in (Verdict.PASSED, Verdict.SKIPPED) if counts[v]]
    if missing := set(result.expected) - {case.name for case in result.cases}:
        parts.insert(0, f"{plural(len(missing), 'case')} did not run")
    text = ", ".join(parts) or "No case was checked"
    state: State = "success" if result.ok_after_blessing(blessed) else "failure"
    return state, text + "; this pull request edits the checks" * edits_checks


@dataclass(frozen=True)
class CommitStatus:
    """One run's say on one commit.

    A status links to the run that set it. That link also orders runs, which a comment cannot do,
    since a green run may leave none.
    """

    job: Job
    sha: str
    context: str
    run_id: int
    attempt: int
    pull: int | None

    @classmethod
    def of(cls, job: Job, marker: Marker, pull: int | None) -> "CommitStatus":
        return cls(job, marker.head_sha, marker.context, marker.run_id, marker.attempt, pull)

    def superseded(self) -> bool:
        """Whether a newer run for the same pull request, or for none, has begun on this commit."""
        for status in self.job.client.statuses(self.sha):
            link = _RUN_URL.search(status.target_url or "")
            if link and status.context.lower() == self.context.lower():
                same_pull = int(link[3] or 0) == (self.pull or 0)
                if same_pull and (int(link[1]), int(link[2])) > (self.run_id, self.attempt):
                    return True
        return False

    def set(self, state: State, description: str) -> None:
        url = self.job.settings.run_url(self.run_id, self.attempt)
        url += f"?pr={self.pull}" if self.pull else ""
        # GitHub refuses a description with a character of four bytes.
        text = re.sub("[^\0-\uffff]", "?", one_line(description, _LONGEST_DESCRIPTION))
        self.job.client.create_status(self.sha, self.context, state, text, url)
