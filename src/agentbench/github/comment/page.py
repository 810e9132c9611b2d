"""The Markdown of the comment and the step summary: the report, then what GitHub adds to it."""

from dataclasses import dataclass, field

from agentbench.github.comment.edits import Edits
from agentbench.github.comment.edits_section import edits_section, edits_warning
from agentbench.github.comment.marker import Marker
from agentbench.github.comment.next_steps import Place, after_bless, next_steps
from agentbench.github.job import Job
from agentbench.report.markdown import render_markdown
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
        job, result, marker = self.job, self.report.result, Marker.of(self.report)
        notes = (
            after_bless(self.bless_commit, starts_runs=bool(job.inputs.commit_token)),
            edits_warning(self.own_edits),
        )
        sections = (
            edits_section(self.edits, limit // 3),
            next_steps(job.settings, result, marker, self.place, self.blessed),
        )
        return render_markdown(
            result,
            limit=limit,
            preface="\n\n".join(filter(None, notes)),
            footer="\n\n".join(filter(None, sections)),
            blessed=self.blessed,
            report_url=job.settings.run_url(marker.run_id, marker.attempt),
        )
