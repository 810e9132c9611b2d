"""120 real gpt-4o conversations, recorded and replayed through `agentbench run`."""

import json

import pytest

from agentbench.cassette.format import parse_cassette
from agentbench.trace.model import parse_trace
from tests.support.conversations import (
    PLAIN_CLIENT,
    add_agent,
    calls_of,
    load_conversations,
    narrator,
    schemas_of,
)
from tests.support.provider import Provider

EDITED_TOOL = "calculate"


@pytest.mark.corpus
@pytest.mark.timeout(1200)
def test_they_replay_five_times_and_an_edited_tool_pays_for_its_own_cases_alone(shared, project):
    conversations = load_conversations(shared)
    assert len(conversations) == 120
    folder = add_agent(project, conversations)
    with Provider(narrator(conversations)) as provider:
        recorded = project.accept(env=provider.env)
    assert list(recorded.verdicts.values()) == ["new"] * 120

    schemas = schemas_of(conversations)
    for name, messages in conversations.items():
        data = (folder / f"cassettes/{name}.json").read_bytes()
        plain = json.dumps([messages, schemas], separators=(",", ":"), ensure_ascii=False).encode()
        assert len(data) <= 1.5 * len(plain) + 1000 * len(parse_cassette(data, name).calls)
        captured = parse_trace((folder / f"baselines/{name}.json").read_bytes(), name).calls()
        results = [message["content"] for message in messages if message["role"] == "tool"]
        assert [(call.name, call.arguments, call.result) for call in captured] == [
            (call["name"], json.loads(call["arguments"]), result)
            for call, result in zip(calls_of(messages), results, strict=True)
        ]

    for _ in range(5):
        blessed = project.snapshot()
        # The provider is still named, but has stopped: any call to it would be an error.
        assert list(project.run(env=provider.env).verdicts.values()) == ["passed"] * 120
        assert project.snapshot() == blessed
        project.write("agents/airline/client.py", PLAIN_CLIENT)

    edit = f'return "0.0!" if name == "{EDITED_TOOL}" else results['
    project.edit("agents/airline/agent.py", "return results[", edit)
    with Provider(narrator(conversations)) as provider:
        edited = project.run(env=provider.env)
    affected = {
        name
        for name, messages in conversations.items()
        if any(call["name"] == EDITED_TOOL for call in calls_of(messages))
    }
    assert 0 < len(affected) < 120
    assert {request.body["user"] for request in provider.requests} == affected
    assert edited.verdicts == {
        f"airline/{name}": "drifted" if name in affected else "passed" for name in conversations
    }
