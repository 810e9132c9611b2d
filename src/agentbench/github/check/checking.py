"""The work behind a check: run the agents, check a bench or merge shards, into one report."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentbench.errors import AgentbenchError
from agentbench.files import is_inside
from agentbench.github.check.case_budget import with_case_budget_problems
from agentbench.github.check.shards import newest_reports
from agentbench.github.check.workspace import (
    checked_out_commit,
    give_back_report,
    made_uploadable,
    path_in_repository,
)
from agentbench.github.client.api import GitHubError
from agentbench.github.client.layout import REGISTRY_PLACES
from agentbench.github.client.revisions import Revisions
from agentbench.github.comment.marker import artifact_name, status_context
from agentbench.github.comment.status import CommitStatus
from agentbench.github.job import Job
from agentbench.registry.bench import BENCH_FILE, load_bench
from agentbench.report.pages import publish
from agentbench.review.merge import merge_reports
from agentbench.review.report import DEFAULT_FOLDER, Report, ReportFolder
from agentbench.review.result import Mode, Origin, Result
from agentbench.runner.bench import check_bench
from agentbench.runner.configuration import load_registry
from agentbench.runner.options import RunOptions
from agentbench.runner.run import Event, run

Unblessed = tuple[str, str, bytes]  # a folder, a case, and its cassette or samples

_NOT_LIVE = "No model was called: forks, Dependabot and the merge queue only replay."


@dataclass(frozen=True)
class Check:
    job: Job
    head_sha: str
    pull: int | None = None
    replay_only: bool = False
    revisions: Revisions | None = None  # for a pull request, or its place in the merge queue

    @property
    def mode(self) -> Mode:
        """The report's. A live step that may only replay is still not the required check."""
        asked = self.job.inputs.mode
        return "replay" if self.replay_only and asked != "live" else asked

    @property
    def status(self) -> CommitStatus:
        settings, context = self.job.settings, status_context(self.job.inputs.name, self.mode)
        run_id, attempt = settings.run_id, settings.run_attempt
        return CommitStatus(self.job, self.head_sha, context, run_id, attempt, self.pull)

    def run(self, unblessed: Iterable[Unblessed] = ()) -> Report:
        job = self.job
        job.step.save_state("report")
        try:
            with ReportFolder(job.settings.workspace / DEFAULT_FOLDER) as folder:
                # Only now is the path known to be ours, and so safe for the workflow to upload.
                shard = job.inputs.shard.index if job.inputs.shard else None
                name = artifact_name(job.inputs.name, job.settings.run_attempt, shard)
                job.step.output("report", DEFAULT_FOLDER)
                job.step.output("artifact", name)
                return self._report(folder, unblessed)
        except Exception:
            with suppress(GitHubError):
                if not job.inputs.shard and not self.status.superseded():
                    self.status.set("error", "The check left no report. See its log.")
            raise
        finally:
            give_back_report(job.settings.workspace)

    def _report(self, folder: ReportFolder, unblessed: Iterable[Unblessed]) -> Report:
        """A job that cannot be done gives a report too, so that it is shown like any failure."""
        origin = self._origin()
        try:
            result = made_uploadable(self._result(folder, origin, unblessed), folder.path)
        except AgentbenchError as error:
            problems, shard = (self.job.step.redact(str(error)),), self.job.inputs.shard
            result = Result(mode=self.mode, shard=shard, problems=problems, expected=(), cases=())
        if self.revisions and result.shard is None:
            result = with_case_budget_problems(result, self.revisions)
        return publish(result.model_copy(update={"origin": origin}), folder)

    def _origin(self) -> Origin:
        settings = self.job.settings
        return Origin(
            name=self.job.inputs.name,
            repository=settings.repository,
            repository_id=settings.repository_id,
            pull_request=self.pull,
            head_sha=self.head_sha,
            tested_sha=checked_out_commit(settings.workspace) or settings.sha,
            run_id=settings.run_id,
            attempt=settings.run_attempt,
        )

    def _result(
        self, folder: ReportFolder, origin: Origin, unblessed: Iterable[Unblessed]
    ) -> Result:
        job, inputs = self.job, self.job.inputs
        if inputs.reports:
            folders = [job.settings.workspace / name for name in inputs.reports]
            return merge_reports(newest_reports(folders, origin, self.mode), folder)
        if origin.tested_sha not in (self.head_sha, job.settings.sha):
            raise AgentbenchError(
                f"the checkout is commit {origin.tested_sha[:7]}, but this run is for "
                f"{self.head_sha[:7]}. Give actions/checkout the commit's SHA as its `ref`."
            )
        if inputs.bench:
            named = Path(inputs.bench)
            path = self._in_checkout(
                named if named.name == BENCH_FILE else named / BENCH_FILE
            ).parent
            result = check_bench(load_bench(path), folder)
            update = {"bench": path_in_repository(job.settings.workspace, path)}
            return result.model_copy(
                update=update | ({"mode": "live"} if self.mode == "live" else {})
            )
        path = self._registry()
        registry = load_registry(path)
        for place, case, data in unblessed:
            folder.keep_unblessed(place, case, data)
        if inputs.runtime != "process":
            job.step.save_state("containers")
        options = RunOptions(
            report=folder,
            environ=job.environ,
            names=inputs.agents,
            mode="replay" if self.replay_only else self.mode,
            # Never "auto", which would let a manifest take its agent out of the container.
            runtime="process" if inputs.runtime == "process" else "docker",
            repeat=inputs.repeat,
            shard=inputs.shard,
            max_cost=inputs.max_cost,
        )
        with job.step.folded("Running the cases"):
            result = run(registry, options, self._progress)
        if self.replay_only and self.mode == "live":
            warnings = (_NOT_LIVE, *result.warnings)
            result = result.model_copy(update={"mode": self.mode, "warnings": warnings})
        source = path_in_repository(job.settings.workspace, path)
        return result.model_copy(update={"registry": source})

    def _progress(self, event: Event) -> None:
        self.job.step.say(f"{event.verdict or 'started':<10} {event.name}")

    def _registry(self) -> Path:
        workspace = self.job.settings.workspace
        found = (str(place) for place in REGISTRY_PLACES if (workspace / place).is_file())
        if name := self.job.inputs.registry or next(found, None):
            return self._in_checkout(Path(name))
        raise AgentbenchError(
            "there is no registry.toml at the repository's root. Run actions/checkout before "
            "this step, or set the `registry` or `bench` input. A branch that is older than the "
            "registry needs an update from its base."
        )

    def _in_checkout(self, file: Path) -> Path:
        path = self.job.settings.workspace / file
        if not is_inside(path, self.job.settings.workspace):
            raise AgentbenchError(f"{file} leads outside the repository. Replace the link.")
        # A pull request could point the link at other checks, and no edit to these would show.
        if os.path.realpath(path.parent) != str(path.parent):
            raise AgentbenchError(
                f"{file} is reached through a linked folder. Replace the link, or give the "
                "real path in the step's `registry` or `bench` input."
            )
        return path
