"""Short ways to write traces and results."""

from agentbench.compare.policy import Policy
from agentbench.compare.traces import compare
from agentbench.review.result import CaseResult, Result
from agentbench.trace.model import Trace


def user(content):
    return {"kind": "user", "content": content}


def say(content="", *calls):
    return {"kind": "assistant", "content": content, "toolCalls": list(calls)}


def do(*calls):
    return say("", *calls)


def call(name, result=..., *, error=False, **arguments):
    outcome = {} if result is ... else {"result": result}
    return {"name": name, "arguments": arguments, "error": error, **outcome}


def trace(*steps, **meta):
    return Trace.model_validate({"name": "case", "steps": steps, "meta": meta})


def kinds(baseline, recording, policy="standard", **settings):
    found = compare(baseline, recording, Policy(policy=policy, **settings))
    return [difference.kind.value for difference in found.differences]


def drifted(name, baseline, recording, **fields):
    found = compare(baseline, recording, Policy())
    return CaseResult(agent="shop", case=name, verdict="drifted", **dict(found) | fields)


def result_of(*cases, **fields):
    return Result(expected=tuple(case.name for case in cases), cases=cases, **fields)
