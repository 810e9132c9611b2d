"""Streams as providers really send them, and as no provider should."""

import copy
import json
import random

import pytest

from agentbench.protocols.streams import assemble, restream
from agentbench.protocols.streams.sse import DONE, BrokenStreamError, read_events, write_events
from tests.support.provider import Reply, call
from tests.support.provider_formats import WRITERS

PROTOCOLS = {"openai-chat": "chat", "openai-responses": "responses", "anthropic": "anthropic"}
WITH_USAGE = {"model": "m", "stream_options": {"include_usage": True}}


def sample(protocol):
    whole, stream = WRITERS[PROTOCOLS[protocol]]
    calls = [call("a", x=[1, {"y": "é"}]), call("b")]
    response = whole(WITH_USAGE, Reply("Two\nlines \u2028 long.", calls, reasoning="Hm, well."))
    return response, b"".join(stream(WITH_USAGE, response)).decode()


def chat(*deltas, finish="stop"):
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    return [*chunks, {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}]


def round_trip(protocol, events):
    response = assemble(protocol, write_events(events))
    assert assemble(protocol, restream(protocol, response, WITH_USAGE)) == response
    return response


@pytest.mark.parametrize("protocol", ["openai-responses", "anthropic"])
def test_a_stream_is_assembled_into_the_plain_response(protocol):
    response, stream = sample(protocol)
    assert round_trip(protocol, read_events(stream)) == response


def test_comments_other_line_ends_and_data_over_several_lines_are_read():
    stream = '\ufeff: keep-alive\r\n\r\nid: 1\rdata:{"a":\rdata: "\u2028"}\r\rdata: [DONE]'
    assert list(read_events(stream)) == [{"a": "\u2028"}, DONE]


def test_interleaved_calls_are_put_together_by_index():
    def piece(index, arguments, **more):
        return {"tool_calls": [{"index": index, "function": {"arguments": arguments}, **more}]}

    events = chat(
        piece(0, "[", id="a"), piece(1, "{", id="b"), piece(0, "]"), piece(1, "}", id="b")
    )
    calls = round_trip("openai-chat", events)["choices"][0]["message"]["tool_calls"]
    assert [(c["id"], c["function"]["arguments"]) for c in calls] == [("a", "[]"), ("b", "{}")]


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_calls_that_share_an_index_are_told_apart_by_id(index):
    deltas = [
        {"role": "assistant", "tool_calls": [{"id": name, "function": {"name": name}, **index}]}
        for name in "ab"
    ]
    message = round_trip("openai-chat", chat(*deltas))["choices"][0]["message"]
    assert (message["role"], [c["id"] for c in message["tool_calls"]]) == ("assistant", ["a", "b"])


def test_azures_empty_first_chunk_and_several_choices_with_logprobs():
    def piece(index, token, finish=None):
        choice = {"index": index, "delta": {"content": token}, "finish_reason": finish}
        return {"id": "x", "choices": [choice | {"logprobs": {"content": [{"token": token}]}}]}

    first = {"id": "", "choices": [], "prompt_filter_results": [1]}
    response = round_trip(
        "openai-chat", [first, piece(1, "c", "stop"), piece(0, "a"), piece(0, "b", "stop")]
    )
    assert (response["id"], response["prompt_filter_results"]) == ("x", [1])
    assert [choice["message"]["content"] for choice in response["choices"]] == ["ab", "c"]
    assert response["choices"][0]["logprobs"] == {"content": [{"token": "a"}, {"token": "b"}]}


def test_a_character_split_between_two_chunks_is_made_whole():
    response = round_trip("openai-chat", chat({"content": "\ud83d"}, {"content": "\ude00"}))
    assert response["choices"][0]["message"]["content"] == "😀"


def anthropic(block, *deltas, stop="end_turn"):
    return [
        {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 5}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 2}},
        {"type": "message_stop"},
    ]


def test_citations_are_kept():
    deltas = [{"type": "citations_delta", "citation": {"n": n}} for n in (1, 2)]
    events = anthropic({"type": "text", "text": ""}, *deltas, {"type": "text_delta", "text": "So."})
    [block] = round_trip("anthropic", events)["content"]
    assert block == {"type": "text", "text": "So.", "citations": [{"n": 1}, {"n": 2}]}


def test_a_tools_input_that_max_tokens_cut_is_served_as_it_came():
    delta = {"type": "input_json_delta", "partial_json": '{"a": "b'}
    response = round_trip(
        "anthropic", anthropic({"type": "tool_use", "input": {}}, delta, stop="max_tokens")
    )
    assert delta in [
        event.get("delta") for event in read_events(restream("anthropic", response, {}))
    ]


@pytest.mark.parametrize(
    ("protocol", "event"),
    [
        ("openai-chat", {"error": {"message": "Overloaded"}}),
        ("openai-responses", {"type": "error", "message": "Overloaded"}),
        ("openai-responses", {"type": "response.failed", "response": {"error": "Overloaded"}}),
        ("anthropic", {"type": "error", "error": {"message": "Overloaded"}}),
    ],
)
def test_an_error_within_a_stream_is_reported(protocol, event):
    with pytest.raises(BrokenStreamError, match=r"within its stream: Overloaded$"):
        assemble(protocol, write_events([event]))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_no_cut_of_a_stream_passes_for_a_shorter_reply(protocol):
    _, stream = sample(protocol)
    whole = assemble(protocol, stream)
    for end in range(0, len(stream), 23):
        try:
            response = assemble(protocol, stream[:end])
        except BrokenStreamError:
            continue
        assert response | {"usage": None} == whole | {"usage": None}


JUNK = [None, 0, -1, 7, 1.5, True, "", "x", "a\nb", "\ud800", [], [None], [[]], {}, {"type": 1}]


def mutate(events, chance):
    place = chance.randrange(len(events))
    match chance.randrange(8):
        case 0:
            del events[place]
        case 1:
            events.insert(chance.randrange(len(events)), copy.deepcopy(events[place]))
        case _:
            holder = events[place]
            while holder:
                key = chance.choice(
                    list(holder) if isinstance(holder, dict) else range(len(holder))
                )
                if isinstance(holder[key], dict | list) and holder[key] and chance.random() < 0.8:
                    holder = holder[key]
                    continue
                holder[key] = copy.deepcopy(chance.choice(JUNK))
                if chance.random() < 0.2:
                    del holder[key]
                break


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_mangled_stream_is_refused_or_can_be_stored_and_served(protocol):
    chance = random.Random(3)
    original = json.dumps([event for event in read_events(sample(protocol)[1]) if event])
    accepted = 0
    for _ in range(600):
        events = json.loads(original)
        for _ in range(chance.randint(1, 4)):
            mutate(events, chance)
        try:
            response = assemble(protocol, "".join(f"data: {json.dumps(e)}\n\n" for e in events))
        except BrokenStreamError:
            continue
        accepted += 1
        served = restream(protocol, json.loads(json.dumps(response)), WITH_USAGE).encode()
        assert list(read_events(served.decode()))
    assert 100 < accepted < 600
