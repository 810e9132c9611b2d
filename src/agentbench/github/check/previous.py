"""The cassettes of the report under review, so that a push before the bless pays nothing again."""

from agentbench.errors import AgentbenchError
from agentbench.github.artifacts import download_shown_report, reports_by_attempt
from agentbench.github.check.checking import Unblessed
from agentbench.github.comment.thread import Thread
from agentbench.github.job import Job
from agentbench.review.plan import verified_bytes
from agentbench.review.report import Report


def previous_cassettes(job: Job, pull: int) -> list[Unblessed]:
    """None on any failure: the run then records afresh, which costs money but is never wrong."""
    try:
        report = _shown_report(job, pull)
        return _cassettes(report) if report else []
    except AgentbenchError as error:
        job.step.warning(f"The previous run's cassettes are not reused: {error}")
        return []


def _shown_report(job: Job, pull: int) -> Report | None:
    sticky = Thread(job.client, pull).stickies().get(job.inputs.name)
    if sticky is None:
        return None
    marker = sticky.marker
    listed = reports_by_attempt(job.client.artifacts(marker.run_id), job.inputs.name)
    artifact = listed.get(marker.attempt)
    if artifact is None or artifact.expired:
        return None
    source = artifact.workflow_run
    if source is None or source.head_repository_id != job.settings.repository_id:
        raise AgentbenchError(f"artifact {artifact.name} was made by another repository's code.")
    return download_shown_report(job, artifact, pull, marker)


def _cassettes(report: Report) -> list[Unblessed]:
    return [
        (f"{case.agent}/judge" if change.kind == "judge" else case.agent, case.case, data)
        for case in report.result.cases
        for change in case.files
        if change.kind != "baseline" and (data := verified_bytes(report, change))
    ]
