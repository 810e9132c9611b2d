"""The Markdown of the comment and the step summary: the report, then what GitHub adds to it."""

from dataclasses import dataclass, field

from agentbench.github.bless.command import Command
from agentbench.github.comment.edits import Edits
from agentbench.github.comment.edits_section import check_edits
from agentbench.github.comment.marker import Marker
from agentbench.github.comment.next_steps import local_bless_commands
from agentbench.github.job import Job
from agentbench.report.context import Place, WorkflowRun
from agentbench.report.markdown import render_comment, render_summary
from agentbench.report.review import build_review
from agentbench.review.report import Report

# In bytes. GitHub takes 65,536 characters in a comment, marker included, and 1 MiB in a summary.
COMMENT_LIMIT = 64_000
SUMMARY_LIMIT = 1_000_000


@dataclass(frozen=True)
class Page:
    job: Job
    report: Report
    place: Place
    edits: Edits = field(default_factory=Edits)
    blessed: tuple[str, ...] = ()
    bless_commit: str | None = None

    @property
    def own_edits(self) -> Edits:
        """Those that need a warning: what was just blessed from this report has been seen."""
        return self.edits.apart_from(self.blessed)

    def markdown(self, limit: int) -> str:
        job, marker = self.job, Marker.of(self.report)
        run = WorkflowRun(
            place=self.place,
            review_id=marker.review_id,
            report_url=job.settings.run_url(marker.run_id, marker.attempt),
            local_bless=local_bless_commands(job.settings, marker, Command()),
            edits=check_edits(self.edits),
            blessed=self.blessed,
            bless_commit=self.bless_commit,
            bless_starts_runs=bool(job.inputs.commit_token),
        )
        render = render_comment if limit == COMMENT_LIMIT else render_summary
        return render(build_review(self.report.result, run), limit)
