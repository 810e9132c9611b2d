"""Has the judge read a recording, through the gateway, so that its call replays too."""

from collections.abc import Mapping
from typing import NamedTuple

from agentbench.files import read_text
from agentbench.gateway.contract import Setup, Traffic
from agentbench.gateway.model_client import complete_chat
from agentbench.gateway.server import Gateway
from agentbench.registry.manifest import Judge
from agentbench.review.result import Judgement, Mode
from agentbench.review.verdict import Verdict
from agentbench.runner.recorder import Take
from agentbench.runner.rules import Trouble, traffic_trouble
from agentbench.runner.selection import Task
from agentbench.semantic.judge import judge_request, read_judgement
from agentbench.trace.features import ALL_FEATURES, Features
from agentbench.trace.redaction import Redactor


class Judged(NamedTuple):
    judgement: Judgement | None
    traffic: Traffic
    trouble: Trouble | None


async def judge(
    gateway: Gateway,
    task: Task,
    take: Take,
    mode: Mode,
    cassettes: Mapping[str, bytes],
    *,
    confirming: bool = False,
    features: Features = ALL_FEATURES,
) -> Judged:
    agent = task.agent
    requirement = Redactor().text(read_text(agent.folder / "requirement.md"))
    body = judge_request((agent.manifest.judge or Judge()).model, requirement, take.trace)
    setup = Setup(
        agent=agent,
        mode=mode,
        cassettes=cassettes,
        masks=agent.policy(task.case).masks,
        started=take.started,
        now=take.traffic.now,
        confirming=confirming,
        features=features,
    )
    answer, traffic = await complete_chat(gateway, setup, body, agent.manifest.runtime.timeout_sec)
    if trouble := traffic_trouble(traffic):
        problem = f"The judge could not be asked. {trouble.problems[0]}"
        return Judged(None, traffic, Trouble(trouble.verdict, (problem,)))
    judgement = read_judgement(answer, take.trace)
    return Judged(judgement, traffic, _trouble_with(judgement))


def _trouble_with(judgement: Judgement) -> Trouble | None:
    match judgement.answer:
        case "pass":
            return None
        case "issue":
            at = f" at step {judgement.step}" if judgement.step else ""
            return Trouble(Verdict.FAILED, (f"The judge found an issue{at}: {judgement.reason}",))
        case "inconclusive":
            return Trouble(Verdict.FAILED, (f"The judge was inconclusive: {judgement.reason}",))
