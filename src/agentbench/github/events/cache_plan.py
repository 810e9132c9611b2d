"""A step with `plan: true`: tells the workflow whether the check will need its cache."""

from contextlib import suppress

from agentbench.errors import AgentbenchError
from agentbench.github.check.actions_cache import restore_key
from agentbench.github.check.agents import Agents
from agentbench.github.client.payloads import PullRequestEvent
from agentbench.github.client.revisions import Revisions
from agentbench.github.workflow_job import Job


def handle(job: Job) -> int:
    if job.settings.event_name == "pull_request":
        pull = job.event(PullRequestEvent).pull_request
        with suppress(AgentbenchError):  # the check itself reports it
            if not Agents(job, Revisions(job, pull.base.ref, pull.head.sha)).any_runs:
                job.step.say("No agent is affected, so the cache is not needed.")
                return 0
    job.step.output("cache-key", restore_key(job))
    return 0
