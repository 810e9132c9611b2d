"""What providers, frameworks and Langfuse save, beyond the conversation of dialects.py."""

import json

import pytest

from agentbench.trace.load import load_trace
from tests.support.dialects import (
    ADK_TURN,
    ASK,
    CHAT,
    DONE,
    GENERATIONS,
    LANGFUSE,
    REPLY,
    STEPS,
    TIMES,
    USER,
    chat_call,
    gemini,
    observation,
)
from tests.support.spans import flatten, span
from tests.support.toolbox import imported, refusal


def calls_of(document):
    steps = imported(document)
    calls = (call for step in steps for call in step.get("toolCalls", ()))
    return [(c["name"], c["arguments"], c.get("result"), c.get("error", False)) for c in calls]


def outline(document):
    return [
        [call["name"] for call in step.get("toolCalls", ())] or step["content"]
        for step in imported(document)
    ]


GEMINI_CALL = gemini("model", {"function_call": {"name": "sailings", "args": TIMES}})
BEDROCK_CALL = {"toolUse": {"toolUseId": "a", "name": "sailings", "input": TIMES}}


@pytest.mark.parametrize(
    ("request_", "response"),
    [
        ({"contents": [gemini("user", ASK)]}, {"candidates": [{"content": GEMINI_CALL}]}),
        ({"contents": ASK}, {"content": GEMINI_CALL, "error": None}),
        (
            {"messages": [{"role": "user", "content": [{"text": ASK}]}]},
            {"output": {"message": {"role": "assistant", "content": [BEDROCK_CALL]}}},
        ),
    ],
)
def test_a_call_that_is_only_in_the_response_is_read(request_, response):
    document = {"request": request_, "response": response}
    assert outline(document) == [ASK, ["sailings"]]


@pytest.mark.parametrize(
    "response", [{"reply": {"tool": "sailings"}, "error": None}, "data: {}", [{"messageStart": {}}]]
)
def test_a_response_that_cannot_be_read_is_refused_and_not_left_out(response):
    document = {"request": {"messages": [USER]}, "response": response}
    assert "response is not a response that import knows" in refusal(document)


def test_a_log_of_requests_that_do_not_continue_one_another_is_refused():
    log = [{"request": {"contents": text}} for text in ("One", "Two")]
    assert "is a list of conversations" in refusal(log)


def test_a_sound_file_of_an_unknown_format_is_not_called_a_broken_trace():
    message = refusal({"name": "run 7", "runs": [{"prompt": ASK}]})
    assert "not a format that import knows" in message and "Add it" not in message
    assert "steps is missing" in refusal({"name": "run 7"})


def test_a_retry_of_a_pydantic_ai_tool_is_its_failure_and_another_retry_is_no_turn():
    def message(kind, part_kind, **fields):
        return {"kind": kind, "parts": [{"part_kind": part_kind, **fields}]}

    named = {"tool_name": "sailings", "tool_call_id": "a"}
    image = {"kind": "binary", "data": "AAAA" * 100, "media_type": "image/png"}
    messages = [
        message("request", "user-prompt", content=[ASK, image, {"kind": "cache-point"}]),
        message("response", "tool-call", args=TIMES, **named),
        message("request", "retry-prompt", content="No such route.", **named),
        message("response", "builtin-tool-call", args=None, **named),
        message("response", "builtin-tool-return", content="Denied.", outcome="denied", **named),
        message("request", "retry-prompt", content="Answer in JSON.", tool_name=None),
    ]
    assert calls_of(messages) == [
        ("sailings", TIMES, "No such route.", True),
        ("sailings", {}, "Denied.", True),
    ]
    [asked] = [step["content"] for step in imported(messages) if step["kind"] == "user"]
    assert asked.startswith(f"{ASK}\n[media ") and len(asked) < 60


def test_smolagents_calls_are_read_from_their_text():
    listed = [{"id": "a", "type": "function", "function": {"name": "sailings", "arguments": TIMES}}]
    messages = [
        USER,
        {"role": "tool-call", "content": [{"type": "text", "text": f"Calling tools:\n{listed}"}]},
        {"role": "tool-response", "content": "Observation:\n09:40"},
    ]
    assert calls_of(messages + messages[1:]) == [("sailings", TIMES, "09:40", False)] * 2
    cut = {"role": "tool-call", "content": "Calling tools:\n[{'id"}
    assert "does not list its calls whole" in refusal([USER, cut])


def event(*parts, author="clerk"):
    return {"author": author, "invocation_id": "e", "content": {"parts": list(parts)}}


def test_an_adk_tool_that_answers_twice_has_its_last_result():
    def answered(result):
        return event({"function_response": {"id": "a", "name": "book", "response": result}})

    events = [
        event({"text": ASK, "function_call": None}, author="user"),
        event({"function_call": {"id": "a", "name": "book"}}),
        answered({"status": "pending"}),
        answered({"result": "booked"}),
        event({"executable_code": {"code": "1/0"}}),
    ]
    assert calls_of(events)[0] == ("book", {}, "booked", False)
    assert outline(events) == [ASK, ["book"], ["code_execution"]]


def test_the_code_that_gemini_ran_has_its_outcome_from_the_next_event():
    outcome = {"outcome": "OUTCOME_FAILED", "output": "ZeroDivisionError"}
    events = [
        event({"executable_code": {"code": "1/0"}}),
        event({"code_execution_result": outcome}),
    ]
    assert calls_of(events) == [("code_execution", {"code": "1/0"}, "ZeroDivisionError", True)]


@pytest.mark.parametrize("ids", ["ab", [None, None]])
def test_an_eval_cases_listed_calls_get_their_own_results(ids):
    between = {
        "toolUses": [{"id": id, "name": "look", "args": {"n": n}} for n, id in enumerate(ids)],
        "toolResponses": [
            {"id": id, "name": "look", "response": {"n": n}} for n, id in enumerate(ids)
        ],
        "intermediateResponses": [["helper", [{"text": "Nearly."}]]],
    }
    case = {"evalId": "a", "conversation": [ADK_TURN | {"intermediate_data": between}]}
    assert calls_of(case) == [("look", {"n": n}, {"n": n}, False) for n in (0, 1)]
    assert outline(case) == [ASK, ["look"], ["look"], "Nearly.", DONE]


def test_eval_sets_from_before_adk_1_are_read():
    use = {"tool_name": "sailings", "tool_input": TIMES}
    turns = [{"query": ASK, "expected_tool_use": [use], "reference": DONE}]
    assert outline(turns) == outline([{"name": "a", "data": turns}]) == [ASK, ["sailings"], DONE]


def test_a_file_of_several_conversations_becomes_a_folder_of_traces(project):
    names = ["../Hoy", "hoy", "sk-proj-" + "a1B2" * 12]
    cases = [{"eval_id": name, "conversation": [ADK_TURN]} for name in names]
    project.write("set.json", {"eval_cases": cases})
    refused = project.cli("import", "set.json")
    assert refused.code == 2 and "holds 3 conversations" in refused.err
    assert "Give --out a folder" in project.cli("import", "set.json", "--out", "one.json").err

    ran = project.cli("import", "set.json", "--out", "traces")
    written = sorted((project.root / "traces").iterdir())
    assert [path.name for path in written] == ["Hoy.json", "REDACTED-api-key-1.json", "hoy-2.json"]
    assert all(load_trace(path).to_dict()["steps"] == STEPS for path in written), ran.err


def test_a_simulated_users_scenario_is_refused():
    case = {"eval_id": "a", "conversation_scenario": {"starting_prompt": ASK}}
    assert "no conversation to import" in refusal({"eval_cases": [case]})


@pytest.mark.parametrize("kind", ["TOOL", "SPAN"])
def test_a_langfuse_tool_is_one_call_with_its_own_result(kind):
    run = observation("sailings", kind, 2, "{'route': 'hoy'}", None, level="ERROR")
    run["statusMessage"] = "Timed out"
    other = observation("router", "SPAN", 2, {"messages": CHAT}, "tools")
    sailings, sea_state = imported([*GENERATIONS, run, other])[1]["toolCalls"]
    assert sailings == {"name": "sailings", "arguments": TIMES} | {
        "result": "Timed out",
        "error": True,
        "latencyMs": 500,
    }
    assert sea_state["result"] == "calm"


CALL = chat_call("a", "sailings", TIMES)


@pytest.mark.parametrize(
    "output",
    [
        {"role": "assistant", "content": "", "additional_kwargs": {"tool_calls": [CALL]}},
        {"role": "assistant", "tool_calls": [{"name": "sailings", "args": TIMES, "id": "a"}]},
        {"content": None, "tool_calls": json.dumps([CALL])},
        [{"toolCallId": "a", "toolName": "sailings", "input": json.dumps(TIMES)}],
        [{"role": "assistant", "content": [CALL]}],
        CALL["function"] | {"type": "function_call", "call_id": "a"},
        [{"type": "tool_use", "id": "a", "name": "sailings", "input": TIMES}],
        {"index": 0, "message": {"role": "assistant", "tool_calls": [CALL]}},
        {"candidates": [{"content": GEMINI_CALL}]},
        {"output": {"message": {"role": "assistant", "content": [BEDROCK_CALL]}}},
    ],
)
def test_a_generations_call_is_found_wherever_its_integration_puts_it(output):
    offered = {"role": "tool", "content": {"type": "function", "function": {"name": "sailings"}}}
    document = [observation("g", "GENERATION", 1, [USER, offered], output)]
    assert calls_of(document) == [("sailings", TIMES, None, False)]


def test_a_call_that_langfuse_saw_and_we_cannot_read_is_an_error():
    odd = observation("g", "GENERATION", 1, ASK, {"do": "sailings"}, toolCallNames=["sailings"])
    assert 'calls "sailings", in an output that import cannot read' in refusal([odd])


def test_a_generation_that_two_integrations_recorded_counts_once():
    inner = observation("inner", "GENERATION", 1, "user: Hoy?", "None", parentObservationId="first")
    assert imported([*GENERATIONS, inner]) == STEPS


def test_the_traces_of_a_session_are_turns_and_others_are_conversations():
    def trace(id, second, **more):
        own = observation(id, "GENERATION", second, [USER], REPLY, traceId=id)
        return LANGFUSE | {"id": id, "observations": [own], **more}

    assert outline([trace("b", 9, sessionId="s"), trace("a", 1, sessionId="s")]) == [ASK, DONE] * 2
    assert "holds 2 conversations" in refusal({"data": [trace("a", 1), trace("b", 9)]})


@pytest.mark.parametrize("listed", [{"observations": ["first"]}, {"htmlPath": "/traces/t1"}])
def test_a_langfuse_trace_without_its_observations_is_refused(listed):
    trace = {"id": "t1", "timestamp": "2026-01-05T09:00:00Z", "input": ASK, "output": DONE}
    assert "without its observations" in refusal({"data": [trace | listed]})


@pytest.mark.parametrize("ids", [True, False])
def test_a_call_that_an_agents_span_lists_and_a_tools_span_records_counts_once(ids):
    def calling(id):
        return {
            "role": "assistant",
            "tool_calls": [{"tool_call": chat_call(id, "look", {"n": id})}],
        }

    def run(id, start):
        attributes = {"openinference.span.kind": "TOOL", "tool.name": "look", "output.value": id}
        attributes |= {"input.value": json.dumps({"n": id})} | ({"tool.id": id} if ids else {})
        return span(id, start, start + 5, attributes)

    said = [{"message": each} for each in (*map(calling, "abc"), REPLY)]
    attributes = {"openinference.span.kind": "AGENT", "input.value": ASK}
    agent = span("root", 0, 90, attributes | flatten("llm.output_messages", said), parent="")
    spans = [run("a", 10), run("b", 12), run("c", 30), agent]
    assert outline(spans) == [ASK, ["look", "look"], ["look"], DONE]
    assert calls_of(spans) == [("look", {"n": id}, id, False) for id in "abc"]


def test_adks_spans_have_their_content_on_the_parent():
    def model_call(id, start, contents, reply):
        attributes = {
            "gen_ai.request.model": "gemini",
            "gcp.vertex.agent.llm_request": json.dumps({"contents": contents}),
            "gcp.vertex.agent.llm_response": json.dumps({"content": reply}),
        }
        inner = {"gen_ai.operation.name": "generate_content"}
        return span(id, start, start + 5, attributes), span(
            f"{id}'", start, start + 4, inner, parent=id
        )

    asked, context = gemini("user", ASK), gemini("user", "For context:", "[clerk] called a tool")
    spans = [
        *model_call("a", 0, [asked], GEMINI_CALL),
        *model_call("b", 10, [asked, context], gemini("model", DONE)),
    ]
    assert outline(spans) == [ASK, ["sailings"], DONE]
