"""Has the judge read a recording, through the gateway, so that its call replays too."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from agentbench.files import read_text
from agentbench.gateway.contract import Setup, Traffic
from agentbench.gateway.messages import Incoming
from agentbench.gateway.server import Gateway
from agentbench.registry.manifest import Judge
from agentbench.review.result import Judgement, Mode
from agentbench.review.verdict import Verdict
from agentbench.runner.recorder import Take
from agentbench.runner.rules import Trouble, traffic_trouble
from agentbench.runner.selection import Task
from agentbench.semantic.judge import judge_request, read_judgement
from agentbench.trace.redaction import Redactor

_HEADERS = {"content-type": "application/json"}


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
) -> Judged:
    agent = task.agent
    requirement = Redactor().text(read_text(agent.folder / "requirement.md"))
    body = judge_request((agent.manifest.judge or Judge()).model, requirement, take.trace)
    request = Incoming(
        "openai", "POST", "/v1/chat/completions", "", _HEADERS, json.dumps(body).encode()
    )
    setup = Setup(
        agent=agent,
        mode=mode,
        cassettes=cassettes,
        masks=agent.policy(task.case).masks,
        started=take.started,
        now=take.traffic.now,
        confirming=confirming,
        judge=True,
    )
    session = gateway.open(setup)
    try:
        response = await session.handle(request)
    finally:
        traffic = await session.close()

    trouble = traffic_trouble(traffic)
    if trouble is None and response.status != 200:
        trouble = Trouble(Verdict.ERROR, (f"The provider answered {response.status}.",))
    if trouble:
        problem = f"The judge could not be asked. {trouble.problems[0]}"
        return Judged(None, traffic, Trouble(trouble.verdict, (problem,)))
    answer = None
    with suppress(ValueError):
        answer = json.loads(response.data)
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
