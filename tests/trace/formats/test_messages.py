import pytest

from agentbench.errors import InvalidFileError
from agentbench.trace.formats.readers import parse_messages
from tests.support.dialects import DOCUMENTS, REPLY, STEPS, TAGGED, USER, chat_call, text
from tests.support.toolbox import imported, refusal


def calling(*calls):
    return {"role": "assistant", "content": None, "tool_calls": list(calls)}


def answering(id, content, **more):
    return {"role": "tool", "tool_call_id": id, "content": content, **more}


def calls_of(document):
    return [call for step in imported(document) for call in step.get("toolCalls", [])]


@pytest.mark.parametrize("form", DOCUMENTS)
def test_each_format_is_detected_and_gives_the_same_steps(form):
    assert imported(DOCUMENTS[form]) == STEPS


@pytest.mark.parametrize("tag", TAGGED)
def test_a_named_format_gives_the_same_steps(tag):
    for messages in TAGGED[tag]:
        assert [step.to_dict() for step in parse_messages(tag, messages, "agent")] == STEPS


def test_an_unknown_tag_lists_the_known_ones():
    with pytest.raises(InvalidFileError, match=r"agent: 'xml' is not a message format.*anthropic"):
        parse_messages("xml", [], "agent")


def test_a_reused_id_is_answered_in_its_own_step():
    messages = [
        calling(chat_call("x", "abandoned", {})),
        calling(chat_call("x", "first", {}), chat_call("x", "second", {})),
        answering("x", "1"),
        answering("x", "2"),
        calling(chat_call("x", "third", {})),
        answering("x", "3"),
    ]
    assert [call.get("result") for call in calls_of(messages)] == [None, "1", "2", "3"]


def test_results_without_ids_find_their_calls_by_name():
    messages = [
        calling({"function": {"name": "a"}}, {"function": {"name": "b"}}),
        {"role": "tool", "tool_name": "b", "content": "B"},
        {"role": "tool", "content": "A"},
        {"role": "assistant", "function_call": {"name": "c", "arguments": "{}"}},
        {"role": "function", "name": "c", "content": "C"},
        calling(chat_call("1", "d", {})),
        {"role": "tool", "content": "D"},
    ]
    assert [call["result"] for call in calls_of(messages)] == ["A", "B", "C", "D"]


@pytest.mark.parametrize("raw", ['{"to": "hoy', "[1, 2]", '{"a": NaN}', '{"a": 1, "a": 2}', "go"])
def test_arguments_that_are_not_a_json_object_are_kept_as_text(raw):
    call = {"id": "1", "function": {"name": "sail", "arguments": raw}}
    assert calls_of([calling(call)]) == [{"name": "sail", "arguments": {"_raw": raw}}]


@pytest.mark.parametrize(
    "messages",
    [
        [calling(chat_call("1", "sail", {})), answering("1", "fog", error=True)],
        [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "sail"}]},
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": "1", "content": "fog", "is_error": True}
                ],
            },
        ],
        [
            {"type": "ai", "content": "", "invalid_tool_calls": [{"id": "1", "name": "sail"}]},
            {"type": "tool", "tool_call_id": "1", "content": "fog", "status": "error"},
        ],
        [
            {
                "role": "assistant",
                "content": [
                    {"type": "tool-call", "toolCallId": "1", "toolName": "sail"},
                    {
                        "type": "tool-result",
                        "toolCallId": "1",
                        "output": {"type": "error-text", "value": "fog"},
                    },
                ],
            }
        ],
        [
            {
                "role": "assistant",
                "parts": [{"type": "tool-sail", "state": "output-error", "errorText": "fog"}],
            }
        ],
        [{"type": "mcp_call", "id": "1", "name": "sail", "arguments": "{}", "error": "fog"}],
    ],
)
def test_a_failed_call_is_marked(messages):
    assert calls_of(messages) == [{"name": "sail", "arguments": {}, "result": "fog", "error": True}]


def test_tools_that_the_provider_runs_are_calls():
    search = {"type": "web_search_call", "id": "1", "status": "completed", "action": {"query": "q"}}
    assert calls_of([search]) == [{"name": "web_search", "arguments": {"action": {"query": "q"}}}]
    blocks = [
        text("Searching."),
        {"type": "server_tool_use", "id": "1", "name": "web_search", "input": {"query": "q"}},
        {"type": "web_search_tool_result", "tool_use_id": "1", "content": []},
        text("It sails "),
        text("at nine."),
    ]
    assert imported([{"role": "assistant", "content": blocks}]) == [
        {
            "kind": "assistant",
            "content": "Searching.\n\nIt sails at nine.",
            "toolCalls": [{"name": "web_search", "arguments": {"query": "q"}, "result": []}],
        }
    ]


def test_a_simulated_users_own_tools_are_not_the_agents():
    own = USER | {"tool_calls": [{"id": "1", "name": "restart_phone", "arguments": {}}]}
    assert calls_of([own, answering("1", "done"), REPLY]) == []


def test_a_refusal_is_the_reply():
    (step,) = imported([{"role": "assistant", "content": None, "refusal": "I cannot."}])
    assert step["content"] == "I cannot."


def test_an_image_is_a_short_digest_that_changes_with_it():
    def content(data):
        image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data * 999}"}}
        return imported([{"role": "user", "content": [text("See"), image]}])[0]["content"]

    assert content("A").startswith("See\n[image_url ")
    assert len(content("A")) < 40
    assert content("A") == content("A") != content("B")


def test_a_kind_of_part_that_is_not_known_is_kept_whole():
    (step,) = imported([{"role": "assistant", "content": [{"type": "gesture", "hand": "left"}]}])
    assert step["content"] == '{"hand": "left", "type": "gesture"}'


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([USER, answering("9", "x")], "[1] is a tool's result, but no unanswered call with the id"),
        ([USER, {"role": "robot", "content": "x"}], "[1].role must be 'user', 'assistant'"),
        ([USER, "hello"], '[1] must be an object, got "hello"'),
        ({"messages": [calling({"id": "1"})]}, "messages[0].tool_calls[0] needs the name"),
        ([{"role": "user", "content": [{"type": "text"}]}], "[0].content[0].text must be a string"),
        ([{"type": "item_reference", "id": "1"}], "only OpenAI holds"),
        ({"input": [USER], "previous_response_id": "r"}, "previous_response_id continues"),
        ([{"messages": [USER]}, {"messages": [USER]}], "is a list of conversations"),
        ([{"role": "system", "content": "x"}], "holds no message"),
        ([], "holds no message"),
        ({"dependencies": {}}, "is not a trace"),
        ("hello", "is not a trace"),
        ({"name": "x"}, "steps is missing"),
        ({"steps": []}, "name is missing"),
    ],
)
def test_what_cannot_be_read_whole_is_refused_with_its_place(document, message):
    assert message in refusal(document)
