import json

import pytest

from agentbench.trace.load import trace_from_bytes
from tests.support.dialects import STEPS, chat_call
from tests.support.spans import ENVELOPES, MODEL_SPANS, TOOL_SPANS, chat, console, span, tool
from tests.support.toolbox import imported, refusal


def user(content):
    return {"role": "user", "content": content}


def said(content, *calls):
    return {"role": "assistant", "content": content, "tool_calls": [chat_call(*c) for c in calls]}


def outline(spans):
    return [
        [call["name"] for call in step.get("toolCalls", [])] or step["content"]
        for step in imported(spans)
    ]


@pytest.mark.parametrize("envelope", ENVELOPES)
@pytest.mark.parametrize("convention", MODEL_SPANS)
def test_each_convention_in_each_envelope_gives_the_same_steps(convention, envelope):
    steps = imported(ENVELOPES[envelope](MODEL_SPANS[convention] + TOOL_SPANS))
    assert [call.pop("latencyMs") for call in steps[1]["toolCalls"]] == [10, 10]
    assert steps == STEPS


@pytest.mark.parametrize("convention", MODEL_SPANS)
def test_without_tool_spans_results_come_from_the_next_request(convention):
    assert imported(MODEL_SPANS[convention]) == STEPS


def test_spans_printed_one_after_another_are_read():
    printed = "\n".join(json.dumps(s, indent=4) for s in console(MODEL_SPANS["messages"]))
    assert trace_from_bytes(printed.encode(), "log", "log").to_dict()["steps"] == STEPS


def test_a_span_that_was_exported_twice_counts_once():
    assert imported(MODEL_SPANS["messages"] * 2) == STEPS


def test_repeated_history_is_not_a_new_turn_but_a_repeated_answer_is():
    history = [user("yes"), said("Sure?"), user("yes"), said("Booked."), user("yes")]
    spans = [chat(f"m{n}", n * 10, history[:n], history[n : n + 1]) for n in (1, 3)]
    spans.append(chat("short-memory", 90, history[3:], [said("Bye.")]))
    assert outline(spans) == ["yes", "Sure?", "yes", "Booked.", "yes", "Bye."]


def test_turns_that_send_no_history_are_told_apart_by_their_traces():
    spans = [chat("m", n * 10, [user("yes")], [said(f"{n}")], trace=f"t{n}") for n in (1, 2)]
    assert outline(spans) == ["yes", "1", "yes", "2"]


def test_the_history_before_the_first_span_is_kept():
    spans = [chat("m", 0, [user("a"), said("b"), user("c")], [said("d")])]
    assert outline(spans) == ["a", "b", "c", "d"]


def test_a_result_whose_call_is_only_in_an_earlier_span_is_attached():
    result = {"role": "tool", "tool_call_id": "1", "content": "calm"}
    spans = [
        chat("m1", 0, [user("Sea?")], [said("", ("1", "sea_state", {}))]),
        chat("m2", 10, [result], [said("Calm.")]),
    ]
    assert imported(spans)[1]["toolCalls"][0]["result"] == "calm"


def test_results_whose_ids_match_no_call_are_taken_in_order():
    asked = [user("Fares?"), said("", ("fc_1", "fare", {"n": 1}), ("fc_2", "fare", {"n": 2}))]
    results = [{"role": "tool", "tool_call_id": f"call_{n}", "content": n} for n in "12"]
    spans = [chat("m1", 0, asked[:1], asked[1:]), chat("m2", 10, asked + results, [said("Ok")])]
    assert [call["result"] for call in imported(spans)[1]["toolCalls"]] == ["1", "2"]


def test_a_call_that_is_repeated_gets_its_own_result_each_time():
    history = [user("Wait")]
    spans = []
    for n, status in enumerate(["loading", "gone"]):
        poll = said("", ("call_0", "status", {}))
        spans.append(chat(f"m{n}", n * 10, history, [poll]))
        history = [*history, poll, {"role": "tool", "tool_call_id": "call_0", "content": status}]
    steps = imported([*spans, chat("last", 90, history, [said("It left.")])])
    assert [step["toolCalls"][0]["result"] for step in steps[1:3]] == ["loading", "gone"]


def test_a_retried_model_call_is_one_turn():
    failed = chat("m1", 0, [user("Hi")], [], status={"code": "ERROR"})
    assert outline([failed, chat("m2", 10, [user("Hi")], [said("Hello")])]) == ["Hi", "Hello"]


def test_a_call_that_two_instrumentations_saw_counts_once():
    exchange = [user("Go")], [said("", ("1", "sail", {}))]
    spans = [
        chat("outer", 0, *exchange),
        chat("inner", 1, *exchange, parent="outer"),
        tool("sail", 10, 20, {}, "ok", id="client"),
        tool("sail", 11, 19, {}, "ok", parent="client"),
    ]
    assert outline(spans) == ["Go", ["sail"]]


def test_an_sdks_own_empty_span_beside_the_full_one_is_passed_over():
    empty = span("sdk", 1, 4, {"gen_ai.operation.name": "chat"})
    assert outline([chat("m", 0, [user("Hi")], [said("Hello")]), empty]) == ["Hi", "Hello"]


@pytest.mark.parametrize("parent", ["helper", "root"])
def test_a_sub_agent_adds_its_calls_but_no_turns(parent):
    spans = [
        chat("m1", 0, [user("Plan")], [said("", ("1", "ask", {}))]),
        tool("ask", 10, 50, {}, "Calm.", id="helper"),
        chat("s1", 11, [user("Check the sea")], [said("", ("2", "sea_state", {}))], parent=parent),
        tool("sea_state", 20, 25, {}, "calm", parent=parent),
        chat("s2", 30, [user("Check the sea")], [said("Calm.")], parent=parent),
        chat("m2", 60, [user("Plan")], [said("Go.")]),
    ]
    assert outline(spans) == ["Plan", ["ask"], ["sea_state"], "Go."]


def test_parallel_calls_of_one_tool_are_told_apart_by_their_arguments():
    calls = [("", "fare", {"to": port}) for port in ("hoy", "eday")]
    spans = [
        chat("m", 0, [user("Fares?")], [said("", *calls)]),
        tool("fare", 10, 20, {"to": "eday"}, "9"),
        tool("fare", 11, 20, {"to": "hoy"}, None, status={"code": 2, "message": "no fare"}),
    ]
    assert imported(spans)[1]["toolCalls"] == [
        {"name": "fare", "arguments": {"to": "hoy"}, "result": "no fare", "latencyMs": 9}
        | {"error": True},
        {"name": "fare", "arguments": {"to": "eday"}, "result": "9", "latencyMs": 10},
    ]


def test_without_model_spans_the_agents_span_gives_the_turn_and_overlap_the_steps():
    turn = {"openinference.span.kind": "AGENT", "input.value": "Go", "output.value": "Gone"}
    spans = [
        span("root", 0, 99, turn, parent=""),
        span("inner", 0, 98, turn),
        tool("a", 10, 20, {}, "1"),
        tool("b", 15, 25, {}, "2"),
        tool("c", 30, 40, {}, "3"),
    ]
    assert outline(spans) == ["Go", ["a", "b"], ["c"], "Gone"]


def model_span(attributes, **more):
    return span("m", 0, 5, {"gen_ai.operation.name": "chat"} | attributes, **more)


REPLIED = {"gen_ai.completion.0.content": "Hi"}


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([model_span({})], "CAPTURE_MESSAGE_CONTENT"),
        (
            [chat("m", 0, [{"role": "tool", "tool_call_id": "1", "content": "x"}], [said("Ok")])],
            "the result of a call that no span holds",
        ),
        ([tool("sail", 0, 5, None, None)], "neither the tool's arguments nor its result"),
        ([span("GET", 0, 5, {"http.method": "GET"})], "has no span with GenAI"),
        ([model_span({"gen_ai.output.messages": '[{"role": "assis'})], "is not whole JSON"),
        ([model_span(REPLIED | {"gen_ai.prompt.7.content": "x"})], "lacks some of the numbers"),
        ([model_span(REPLIED, droppedAttributesCount=3)], "has dropped attributes"),
        ([model_span(REPLIED, parent="m")], "is its own ancestor"),
        ([model_span(REPLIED, start_time="noon")], "needs a start and an end time"),
        ([model_span(REPLIED, end_time=None, duration=10**400)], "duration must be microseconds"),
        ([model_span(REPLIED), {"name": "no id"}], "[1] is neither a span"),
        (
            [model_span(REPLIED | {"session.id": name}, trace=name) for name in "ab"],
            "holds the spans of 2 conversations",
        ),
    ],
)
def test_spans_that_hold_only_part_of_a_run_are_refused(spans, message):
    assert message in refusal(spans)
