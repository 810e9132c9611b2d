"""Streams as providers really send them, and as no provider should."""

import copy
import json
import random

import pytest

from agentbench.protocols import PROTOCOLS, ModelRequest
from agentbench.protocols.framing import BrokenStreamError
from agentbench.protocols.request import ModelAnswer
from agentbench.protocols.sse import DONE, read_events, write_events
from tests.support.gateway import MODEL_CALLS, play, streamed
from tests.support.provider import Provider, Raw, Reply, call
from tests.support.provider_formats import WRITERS, aws_message

WITH_USAGE = {"model": "m", "stream_options": {"include_usage": True}}
REQUESTS = {protocol.name: ModelRequest(protocol, "", WITH_USAGE) for protocol in PROTOCOLS}


def sample(protocol):
    whole, stream = WRITERS[protocol.removeprefix("openai-")]
    calls = [call("a", x=[1, {"y": "é"}]), call("b")]
    response = whole(WITH_USAGE, Reply("Two\nlines \u2028 long.", calls, reasoning="Hm, well."))
    return response, b"".join(stream(WITH_USAGE, response))


def read(protocol, stream):
    return list(REQUESTS[protocol].protocol.framing.read(stream))


def assemble(protocol, events):
    request = REQUESTS[protocol]
    return request.assemble(request.protocol.framing.write(events))


def served(protocol, response):
    return read(protocol, REQUESTS[protocol].stream(json.loads(json.dumps(response))))


def through_the_gateway(model_call, events):
    """The events that an agent gets in a recording, and in its replay."""

    def agent(side):
        return list(read_events(side.fetch(*streamed(model_call)).decode()))

    stream = Raw(write_events(events).encode(), headers={"Content-Type": "text/event-stream"})
    with Provider(lambda request: stream) as provider:
        recorded = play(agent, provider.env)
    return [recorded.value, play(agent, None, recorded.cassette).value]


def chat(*deltas, finish="stop"):
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    return [*chunks, {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}]


def round_trip(protocol, events):
    response = assemble(protocol, events)
    assert assemble(protocol, served(protocol, response)) == response
    return response


@pytest.mark.parametrize("protocol", ["openai-responses", "anthropic", "gemini", "bedrock"])
def test_a_stream_is_assembled_into_the_plain_response(protocol):
    response, stream = sample(protocol)
    assert round_trip(protocol, read(protocol, stream)) == response


@pytest.mark.parametrize("protocol", REQUESTS)
def test_a_stubs_reply_can_be_streamed_and_read(protocol):
    request = REQUESTS[protocol]
    response = request.protocol.text_response("No.", "m")
    assert request.answer(response) == ModelAnswer("No.", (), refused=False, cut_off=False)
    assert request.answer(assemble(protocol, served(protocol, response))).text == "No."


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


def piece(name=None, arguments=None, **more):
    function = {"name": name, "arguments": arguments}
    return {
        "tool_calls": [{"function": {k: v for k, v in function.items() if v is not None}, **more}]
    }


def calls_in(*deltas):
    message = round_trip("openai-chat", chat(*deltas))["choices"][0]["message"]
    return [(c["function"]["name"], c["function"]["arguments"]) for c in message["tool_calls"]]


@pytest.mark.parametrize("repeated", [None, "", "find"])
def test_a_call_whose_fragments_each_have_a_new_id_is_one_call(repeated):
    fragments = [
        ("find", ""),
        (repeated, '{"a": {"b": 1}'),
        (repeated, ', "c": 2'),
        (repeated, "}"),
    ]
    deltas = [piece(*each, index=0, id=f"call_{n}") for n, each in enumerate(fragments)]
    assert calls_in(*deltas) == [("find", '{"a": {"b": 1}, "c": 2}')]


@pytest.mark.parametrize("marks", [{}, {"id": ""}, {"id": None}, {"id": "", "index": 0}])
def test_whole_calls_with_no_id_to_tell_them_apart_are_several_calls(marks):
    calls = [("find", '{"a": 1}'), ("find", '{"a": 1}'), ("send", "{}")]
    assert calls_in(*(piece(*each, **marks) for each in calls)) == calls


def test_fragmented_calls_with_no_id_and_no_index_are_told_apart_by_their_names():
    fragments = [("find", ""), (None, '{"a"'), (None, ": 1}"), ("find", ""), (None, "{}")]
    deltas = [piece(*each, id="") for each in [("ping", ""), *fragments]]
    assert calls_in(*deltas) == [("ping", ""), ("find", '{"a": 1}'), ("find", "{}")]


def test_a_name_may_come_in_pieces_or_again_after_the_arguments():
    fragments = [("get_", ""), ("time", ""), (None, "{}"), ("get_time", "")]
    assert calls_in(*(piece(*each, index=0) for each in fragments)) == [("get_time", "{}")]


def test_content_may_come_as_thinking_parts_and_then_as_text():
    def thinking(text):
        return [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]

    contents = ["", thinking("Let me"), thinking(" see."), "It is", " four."]
    response = round_trip("openai-chat", chat(*({"content": each} for each in contents)))
    again = [
        event["choices"][0]["delta"].get("content")
        for event in served("openai-chat", response)[:-1]
    ]
    assert list(filter(None, again)) == [thinking("Let me see."), "It is four."]
    assert REQUESTS["openai-chat"].answer(response).text == "It is four."


def test_the_events_of_built_in_tools_are_served_again_in_their_places():
    items = [
        {"type": "web_search_call", "id": "ws", "status": "completed"},
        {"type": "image_generation_call", "id": "ig", "result": "AAAA"},
    ]
    named = [
        ("output_item.added", {"output_index": 0, "item": items[0]}),
        ("web_search_call.searching", {"output_index": 0, "item_id": "ws"}),
        ("web_search_call.completed", {"output_index": 0, "item_id": "ws"}),
        ("output_item.done", {"output_index": 0, "item": items[0]}),
        ("output_item.added", {"output_index": 1, "item": items[1]}),
        ("image_generation_call.partial_image", {"output_index": 1, "partial_image_b64": "AA=="}),
        ("output_item.done", {"output_index": 1, "item": items[1]}),
        ("completed", {"response": {"output": items}}),
    ]
    events = [
        {"type": f"response.{name}", "sequence_number": number, **data}
        for number, (name, data) in enumerate(named, 2)
    ]
    assert through_the_gateway(MODEL_CALLS[1], events) == [events, events]


def test_an_incomplete_block_is_served_again_but_is_not_a_call():
    def block(start, delta, **stop):
        return [
            {"type": "content_block_start", "index": 0, "content_block": start},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0, **stop},
        ]

    start = {"type": "tool_use", "id": "a", "name": "refund", "input": {}}
    blocks = block(start, {"type": "input_json_delta", "partial_json": '{"a'}, incomplete=True)
    text = {"type": "text_delta", "text": "No."}
    blocks += block({"type": "text", "text": ""}, text, incomplete=False)
    first, _, *last = anthropic({})
    events = [first, *blocks, *last]
    response = round_trip("anthropic", events)
    assert through_the_gateway(MODEL_CALLS[2], events) == [events, events]
    answer = REQUESTS["anthropic"].answer(response)
    assert (answer.text, answer.calls) == ("No.", ())


def gemini(*parts):
    chunks = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    chunks[-1]["candidates"][0]["finishReason"] = "STOP"
    return chunks


def test_a_part_with_a_thought_signature_is_never_merged():
    signed = [{"text": "lo", "thoughtSignature": "a+/="}, {"text": "", "thoughtSignature": "b"}]
    response = round_trip("gemini", gemini({"text": "He"}, {"text": "l"}, *signed))
    assert response["candidates"][0]["content"]["parts"] == [{"text": "Hel"}, *signed]
    assert REQUESTS["gemini"].answer(response).text == "Hello"


def test_a_call_that_vertex_streams_in_parts_is_one_call():
    def more(**value):
        return {"functionCall": {"partialArgs": [value], "willContinue": True}}

    events = gemini(
        {"functionCall": {"name": "send", "willContinue": True}},
        *(more(jsonPath="$.to", stringValue=text) for text in ("Ad", "a")),
        more(jsonPath="$.amount", numberValue=5),
        {"functionCall": {}},
    )
    response = round_trip("gemini", events)
    assert served("gemini", response) == events
    [made] = REQUESTS["gemini"].answer(response).calls
    assert (made.name, made.arguments) == ("send", {"to": "Ada", "amount": 5})


def test_a_prompt_that_gemini_blocks_is_a_refusal():
    response = round_trip("gemini", [{"promptFeedback": {"blockReason": "SAFETY"}}])
    assert REQUESTS["gemini"].answer(response).refused


def test_bedrocks_citations_and_redacted_reasoning_are_kept():
    deltas = [
        (0, {"reasoningContent": {"redactedContent": "YQ=="}}),
        (0, {"reasoningContent": {"redactedContent": "Yg=="}}),
        (1, {"text": "So."}),
        (1, {"citation": {"title": "A"}}),
    ]
    events = [{"contentBlockDelta": {"contentBlockIndex": i, "delta": d}} for i, d in deltas]
    response = round_trip("bedrock", [*events, {"messageStop": {"stopReason": "end_turn"}}])
    assert response["output"]["message"]["content"] == [
        {"reasoningContent": {"redactedContent": "YWI="}},
        {"citationsContent": {"content": [{"text": "So."}], "citations": [{"title": "A"}]}},
    ]
    assert REQUESTS["bedrock"].answer(response).text == "So."


def test_a_damaged_bedrock_event_is_refused():
    stream = aws_message("messageStop", {"stopReason": "end_turn"}).replace(b"end_", b"END_")
    with pytest.raises(BrokenStreamError, match="checksum"):
        REQUESTS["bedrock"].assemble(stream)


@pytest.mark.parametrize("protocol", REQUESTS)
def test_a_stream_can_be_read_as_it_arrives_and_keep_alives_change_nothing(protocol):
    framing, stream = REQUESTS[protocol].protocol.framing, sample(protocol)[1]
    events, padded, waiting = [], framing.keep_alive, b""
    for start in range(0, len(stream), 17):
        waiting += stream[start : start + 17]
        if end := framing.complete(waiting):
            events += framing.read(waiting[:end])
            padded, waiting = padded + waiting[:end] + framing.keep_alive, waiting[end:]
    assert events == read(protocol, stream)
    assert REQUESTS[protocol].assemble(padded) == REQUESTS[protocol].assemble(stream)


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
    assert delta in [event.get("delta") for event in served("anthropic", response)]


@pytest.mark.parametrize(
    ("protocol", "event"),
    [
        ("openai-chat", {"error": {"message": "Overloaded"}}),
        ("openai-responses", {"type": "error", "message": "Overloaded"}),
        ("openai-responses", {"type": "response.failed", "response": {"error": "Overloaded"}}),
        ("anthropic", {"type": "error", "error": {"message": "Overloaded"}}),
        ("gemini", {"error": {"code": 503, "message": "Overloaded"}}),
        ("bedrock", {"throttlingException": {"message": "Overloaded"}}),
    ],
)
def test_an_error_within_a_stream_is_reported(protocol, event):
    with pytest.raises(BrokenStreamError, match=r"within its stream: Overloaded$"):
        assemble(protocol, [event])


@pytest.mark.parametrize("protocol", REQUESTS)
def test_no_cut_of_a_stream_passes_for_a_shorter_reply(protocol):
    _, stream = sample(protocol)
    whole = REQUESTS[protocol].assemble(stream)
    for end in range(0, len(stream), 23):
        try:
            response = REQUESTS[protocol].assemble(stream[:end])
        except BrokenStreamError:
            continue
        unknown = {"usage": None, "metrics": None}
        assert response | unknown == whole | unknown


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


@pytest.mark.parametrize("protocol", REQUESTS)
def test_a_mangled_stream_is_refused_or_can_be_stored_and_served(protocol):
    chance = random.Random(3)
    original = json.dumps([event for event in read(protocol, sample(protocol)[1]) if event])
    accepted = 0
    for _ in range(600):
        events = json.loads(original)
        for _ in range(chance.randint(1, 4)):
            mutate(events, chance)
        try:
            response = REQUESTS[protocol].assemble(events)
        except BrokenStreamError:
            continue
        accepted += 1
        assert served(protocol, response)
        REQUESTS[protocol].answer(response)
    assert 100 < accepted < 600
