"""Expectations and budgets, written as in cases.toml and applied to a made-up run."""

from agentbench.checks.check import CheckedRun
from agentbench.checks.table import loosenings, notes, rules_for, violations
from agentbench.review.result import Usage
from agentbench.runner.configuration import parse_cases, parse_manifest
from agentbench.trace.model import Trace


def settings(keys, **tables):
    """The manifest with `tables`, and a case with the TOML `keys`."""
    [case] = parse_cases(f'[[cases]]\nid = "refund"\ninputs = ["Hi"]\n{keys}', "cases.toml")
    return parse_manifest({"agent_id": "shop", "adapter": {}, **tables}, "agent.toml"), case


def run_of(*turns, usage=None, **facts):
    """Each turn is a list of replies and of (name, arguments) calls."""
    steps = []
    for turn in turns:
        steps.append({"kind": "user", "content": "Hi"})
        for did in turn:
            said = isinstance(did, str)
            step = (
                {"content": did} if said else {"toolCalls": [{"name": did[0], "arguments": did[1]}]}
            )
            steps.append({"kind": "assistant", **step})
    return CheckedRun(Trace(name="refund", steps=steps), Usage(**usage or {}), **facts)


def problems(keys, run, **tables):
    return [found.problem for found in violations(rules_for(*settings(keys, **tables)), run)]


def notes_on(keys, run):
    return notes(rules_for(*settings(keys)), run)


def loosened(old, new):
    return [key for key, _, _ in loosenings(*settings(old), *settings(new))]
