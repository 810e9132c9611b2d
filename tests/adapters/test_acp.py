"""The ACP client against an agent that sends what each prompt tells it to.

tests/frameworks runs it against agents built with the protocol's own SDK.
"""

import json
import sys

import pytest

from agentbench.adapters.acp.turn import Turn
from tests.support.slots import job, outcomes

PUPPET = """
    import json, os, sys

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    for request in map(json.loads, sys.stdin):
        if request["method"] != "session/prompt":
            version = int(os.environ.get("VERSION", 1))
            send(id=request["id"], result={"protocolVersion": version, "sessionId": "s"})
            continue
        order = json.loads(request["params"]["prompt"][0]["text"])
        print("a stray line", flush=True)
        if "exit" in order:
            sys.exit("out of tokens")
        if "ask" in order:
            send(id=request["id"], **order["ask"])
            answer = json.loads(sys.stdin.readline())
            text = {"type": "text", "text": json.dumps(answer.get("result") or answer["error"])}
            update = {"sessionUpdate": "agent_message_chunk", "content": text}
            send(method="session/update", params={"update": update})
        send(id=request["id"], **order.get("end", {"result": {"stopReason": "end_turn"}}))
"""


def run(project, *jobs, **adapter):
    adapter = {"type": "acp", "command": [sys.executable, "agent.py"], **adapter}
    project.agent("bot", PUPPET, manifest={"adapter": adapter})
    return outcomes(project, *jobs)


def permission(*kinds):
    options = [{"optionId": kind, "kind": kind} for kind in kinds]
    params = {"toolCall": {"toolCallId": "1", "title": "delete"}, "options": options}
    return job({"ask": {"method": "session/request_permission", "params": params}})


@pytest.mark.parametrize(
    ("policy", "chosen", "failed"),
    [
        ("deny", ["reject_once", "reject_always"], [True, True]),
        ("allow_once", ["allow_once", None], [False, True]),
    ],
)
def test_permission_follows_the_policy_and_is_never_given_for_always(
    project, policy, chosen, failed
):
    offers = [
        permission("allow_always", "reject_always", "allow_once", "reject_once"),
        permission("allow_always", "reject_always"),
    ]
    steps = [result.replies[0][0] for result in run(project, *offers, permission_policy=policy)]
    assert [json.loads(step.content)["outcome"].get("optionId") for step in steps] == chosen
    for step, refused in zip(steps, failed, strict=True):
        asked, made = step.tool_calls
        assert (asked.name, asked.arguments) == ("session/request_permission", {"tool": "delete"})
        assert (asked.result, made.error) == ("denied" if refused else "allowed", refused)


def test_files_are_not_served_and_stray_output_goes_to_the_log(project):
    order = json.dumps({"ask": {"method": "fs/read_text_file"}})
    (result,) = run(project, job({"text": order, "other": 1}), input_key="text")
    assert json.loads(result.replies[0][0].content)["code"] == -32601
    assert result.log == "a stray line\n"


def test_a_turn_that_does_not_complete_is_an_error(project):
    results = run(
        project,
        job({"end": {"result": {"stopReason": "refusal"}}}),
        job({"end": {"result": {"stopReason": "max_tokens"}}}),
        job({"end": {"error": {"code": -32000, "message": "Log in"}}}),
        job({"exit": 1}),
        job({}, env={"VERSION": "2"}),
    )
    refused, cut, unauthorised, exited, newer = (result.error for result in results)
    assert refused is None
    assert 'stopped with the reason "max_tokens"' in cut
    assert "'Log in'" in unauthorised and "secret_env_keys" in unauthorised
    assert "exited with code 1 before answering" in exited
    assert "speaks version 2" in newer


def steps_of(*updates):
    turn = Turn()
    for update in updates:
        turn.update(update)
    return [step.to_dict() for step in turn.steps()]


def text(words, kind="agent_message_chunk"):
    return {"sessionUpdate": kind, "content": {"type": "text", "text": words}}


def started(call_id, title, **fields):
    return {"sessionUpdate": "tool_call", "toolCallId": call_id, "title": title, **fields}


def ended(call_id, status="completed", **fields):
    return {"sessionUpdate": "tool_call_update", "toolCallId": call_id, "status": status, **fields}


def test_updates_are_merged_by_call_and_a_finished_call_ends_its_step():
    content = [{"type": "content", "content": {"type": "text", "text": "two"}}]
    assert steps_of(
        text("hmm", "agent_thought_chunk"),
        text("Let me "),
        text("look."),
        started("a", "Read", rawInput={"path": "1"}),
        started("b", "Reading 2", name="read"),
        ended("b", rawInput={"path": "2"}, content=content),
        ended("a", "failed", title="Could not read", rawOutput={"code": 2}, rawInput=None),
        started("a", "List", status="completed"),
        text("Done."),
    ) == [
        {
            "kind": "assistant",
            "content": "Let me look.",
            "toolCalls": [
                {"name": "Read", "arguments": {"path": "1"}, "result": {"code": 2}, "error": True},
                {"name": "read", "arguments": {"path": "2"}, "result": "two"},
            ],
        },
        {"kind": "assistant", "content": "", "toolCalls": [{"name": "List", "arguments": {}}]},
        {"kind": "assistant", "content": "Done.", "toolCalls": []},
    ]


def test_a_call_that_went_ahead_without_permission_is_not_shown_as_stopped():
    turn = Turn()
    turn.permission({"toolCallId": "1", "title": "delete"}, allowed=False)
    turn.update(ended("1", rawOutput="deleted"))
    assert turn.steps()[0].tool_calls[1].to_dict() == {
        "name": "delete",
        "arguments": {},
        "result": "deleted",
    }


def test_an_edit_keeps_its_diff_beside_its_output():
    diff = {"type": "diff", "path": "a.txt", "newText": "Milk"}
    turn = Turn()
    turn.update(started("1", "write", content=[diff]))
    turn.update(ended("1", rawOutput="written"))
    assert turn.steps()[0].tool_calls[0].result == {"output": "written", "diffs": [diff]}
