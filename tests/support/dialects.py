"""One conversation, written in each format that agentbench imports."""

import json

ASK, LOOKING, DONE = "Is the ferry to Hoy running?", "Checking.", "Yes, at 09:40."
TIMES, SEA = {"route": "hoy"}, {"area": "scapa"}

STEPS = [
    {"kind": "user", "content": ASK},
    {
        "kind": "assistant",
        "content": LOOKING,
        "toolCalls": [
            {"name": "sailings", "arguments": TIMES, "result": "09:40"},
            {"name": "sea_state", "arguments": SEA, "result": "calm"},
        ],
    },
    {"kind": "assistant", "content": DONE, "toolCalls": []},
]
CALLS = [("a", "sailings", TIMES), ("b", "sea_state", SEA)]
RESULTS = [("b", "sea_state", "calm"), ("a", "sailings", "09:40")]  # not in the calls' order
SYSTEM = {"role": "system", "content": "You are a ferry clerk."}
USER = {"role": "user", "content": ASK}
REPLY = {"role": "assistant", "content": DONE}


def text(words):
    return {"type": "text", "text": words}


def chat_call(id, name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": id, "type": "function", "function": function}


CHAT = [
    SYSTEM,
    USER,
    {"role": "assistant", "content": LOOKING, "tool_calls": [chat_call(*c) for c in CALLS]},
    *({"role": "tool", "tool_call_id": i, "content": r} for i, _, r in RESULTS),
    REPLY,
]
FLAT_CHAT = [
    USER | {"tool_calls": None},
    {
        "role": "assistant",
        "content": LOOKING,
        "tool_calls": [{"id": i, "name": n, "arguments": a} for i, n, a in CALLS],
    },
    *({"role": "tool", "id": i, "content": r, "error": False} for i, _, r in RESULTS),
    REPLY,
]
RESPONSES = [
    {"role": "developer", "content": "Be brief."},
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": ASK}]},
    {"type": "reasoning", "summary": []},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LOOKING}]},
    *(
        {"type": "function_call", "id": "fc", "call_id": i, "name": n, "arguments": json.dumps(a)}
        for i, n, a in CALLS
    ),
    *({"type": "function_call_output", "call_id": i, "output": r} for i, _, r in RESULTS),
    REPLY,
]
ANTHROPIC = [
    USER,
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Two lookups.", "signature": "x"},
            text(LOOKING),
            *({"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in CALLS),
        ],
    },
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": i, "content": [text(r)]} for i, _, r in RESULTS
        ],
    },
    {"type": "message", "role": "assistant", "content": [text(DONE)], "stop_reason": "end_turn"},
]
LANGCHAIN = [
    {"type": "system", "content": "Be brief."},
    {"type": "human", "content": ASK},
    {
        "type": "ai",
        "content": ANTHROPIC[1]["content"],
        "tool_calls": [{"id": i, "name": n, "args": a, "type": "tool_call"} for i, n, a in CALLS],
        "additional_kwargs": {"tool_calls": CHAT[2]["tool_calls"]},
    },
    *({"type": "tool", "tool_call_id": i, "content": r} for i, _, r in RESULTS),
    {"type": "AIMessageChunk", "content": DONE},
]
_CLASSES = {"system": "System", "human": "Human", "tool": "Tool"}
LANGCHAIN_DUMPED = [
    {
        "lc": 1,
        "type": "constructor",
        "id": ["langchain", "schema", "messages", _CLASSES.get(m["type"], "AI") + "Message"],
        "kwargs": m,
    }
    for m in LANGCHAIN
]


def _ai_sdk(arguments_key, outcome):
    calls = [
        {"type": "tool-call", "toolCallId": i, "toolName": n, arguments_key: a} for i, n, a in CALLS
    ]
    results = [
        {"type": "tool-result", "toolCallId": i, "toolName": n, **outcome(r)} for i, n, r in RESULTS
    ]
    return [
        USER,
        {"role": "assistant", "content": [text(LOOKING), *calls]},
        {"role": "tool", "content": results},
        REPLY,
    ]


def _ui_parts(call_part):
    start = {"type": "step-start"}
    calls = [call_part(i, n, a, r) for (i, n, a), r in zip(CALLS, ("09:40", "calm"), strict=True)]
    return [start, text(LOOKING), *calls, start, text(DONE)]


def _ui_call(id, name, arguments, result):
    outcome = {"state": "output-available", "input": arguments, "output": result}
    return {"type": f"tool-{name}", "toolCallId": id, **outcome}


def _invocation(id, name, arguments, result):
    call = {"toolCallId": id, "toolName": name, "args": arguments, "result": result}
    return {"type": "tool-invocation", "toolInvocation": {"state": "result", **call}}


AI_SDK = _ai_sdk("input", lambda result: {"output": {"type": "text", "value": result}})
AI_SDK_4 = _ai_sdk("args", lambda result: {"result": result})
AI_SDK_UI = [
    {"role": "user", "parts": [text(ASK)]},
    {"role": "assistant", "parts": _ui_parts(_ui_call)},
]
MASTRA = [
    {"role": "user", "type": "v2", "content": {"format": 2, "parts": [text(ASK)]}},
    {
        "role": "assistant",
        "content": {"format": 2, "parts": _ui_parts(_invocation), "content": DONE},
    },
]
GENAI = [
    {"role": "user", "parts": [{"type": "text", "content": ASK}]},
    {
        "role": "assistant",
        "parts": [
            {"type": "text", "content": LOOKING},
            *({"type": "tool_call", "id": i, "name": n, "arguments": a} for i, n, a in CALLS),
        ],
    },
    {
        "role": "tool",
        "parts": [{"type": "tool_call_response", "id": i, "response": r} for i, _, r in RESULTS],
    },
    {"role": "assistant", "parts": [{"type": "text", "content": DONE}]},
]
BEDROCK = [
    {"role": "user", "content": [{"text": ASK}]},
    {
        "role": "assistant",
        "content": [
            {"text": LOOKING},
            *({"toolUse": {"toolUseId": i, "name": n, "input": a}} for i, n, a in CALLS),
        ],
    },
    {
        "role": "user",
        "content": [
            {"toolResult": {"toolUseId": i, "content": [{"text": r}]}} for i, _, r in RESULTS
        ],
    },
    {"role": "assistant", "content": [{"text": DONE}]},
]
ATIF = {
    "schema_version": "ATIF-v1.6",
    "agent": {"name": "clerk", "version": "1"},
    "steps": [
        {"step_id": 1, "source": "system", "message": "Be brief."},
        {"step_id": 2, "source": "user", "message": [text(ASK)]},
        {
            "step_id": 3,
            "source": "agent",
            "message": LOOKING,
            "tool_calls": [
                {"tool_call_id": i, "function_name": n, "arguments": a} for i, n, a in CALLS
            ],
            "observation": {
                "results": [{"source_call_id": i, "content": r} for i, _, r in RESULTS]
            },
        },
        {"step_id": 4, "source": "agent", "message": DONE},
    ],
}


def gemini(role, *parts):
    return {"role": role, "parts": [{"text": p} if isinstance(p, str) else p for p in parts]}


GEMINI = [
    gemini("user", ASK),
    gemini(
        "model",
        {"text": "Two things to look up.", "thought": True},
        LOOKING,
        *(
            {"functionCall": {"name": n, "args": a}, "thoughtSignature": "c2ln"}
            for _, n, a in CALLS
        ),
    ),
    gemini("user", *({"functionResponse": {"name": n, "response": r}} for _, n, r in RESULTS)),
    gemini("model", DONE),
]
ADK_EVENTS = [
    {"author": "clerk", "invocationId": "e-1", "content": content, "partial": partial}
    for content, partial in (
        *((content, None) for content in GEMINI[:3]),
        (gemini("model", DONE[:4]), True),
        (GEMINI[3], False),
        (None, None),
    )
]
ADK_TURN = {
    "user_content": GEMINI[0],
    "final_response": GEMINI[3],
    "intermediate_data": {"invocation_events": ADK_EVENTS[1:3]},
}
PYDANTIC_AI = [
    {"kind": kind, "parts": [{"part_kind": part_kind} | fields for part_kind, fields in parts]}
    for kind, *parts in (
        ("request", ("system-prompt", {"content": "Clerk."}), ("user-prompt", {"content": ASK})),
        (
            "response",
            ("thinking", {"content": "Two things to look up."}),
            ("text", {"content": LOOKING}),
            *(
                ("tool-call", {"tool_name": n, "args": json.dumps(a), "tool_call_id": i})
                for i, n, a in CALLS
            ),
        ),
        (
            "request",
            *(
                ("tool-return", {"tool_name": n, "content": r, "tool_call_id": i})
                for i, n, r in RESULTS
            ),
        ),
        ("response", ("text", {"content": DONE})),
    )
]


def observation(id, type, second, given, got, **more):
    """As Langfuse's API gives it. Its download has `input` and `output` as JSON text."""
    start, end = (f"2026-01-05T09:00:{second:02}.{ms}Z" for ms in ("000", "500"))
    times = {"startTime": start, "endTime": end}
    own = {"id": id, "traceId": "t1", "type": type, "name": id, "input": given, "output": got}
    return own | times | more


GENERATIONS = [
    observation("second", "GENERATION", 3, {"messages": CHAT[:-1]}, REPLY),
    observation("first", "GENERATION", 1, CHAT[:2], {"choices": [{"message": CHAT[2]}]}),
]
LANGFUSE = {"id": "t1", "timestamp": "2026-01-05T09:00:00Z", "observations": GENERATIONS}

TAGGED = {
    "openai-chat": [CHAT, FLAT_CHAT],
    "openai-responses": [RESPONSES],
    "anthropic": [ANTHROPIC],
    "langchain": [LANGCHAIN, LANGCHAIN_DUMPED, [{"type": m["type"], "data": m} for m in LANGCHAIN]],
    "ai-sdk": [AI_SDK, AI_SDK_4, AI_SDK_UI, MASTRA],
    "pydantic-ai": [PYDANTIC_AI],
    "gemini": [GEMINI],
    "bedrock": [BEDROCK],
}
DOCUMENTS = {
    **{f"{tag}-{n}": form for tag, forms in TAGGED.items() for n, form in enumerate(forms)},
    "camel-case-chat": json.loads(
        json.dumps(CHAT).replace("tool_calls", "toolCalls").replace("tool_call_id", "toolCallId")
    ),
    "chat-with-types": [message | {"type": "message"} for message in CHAT],
    "genai": GENAI,
    "atif": ATIF,
    "chat-request-and-response": {
        "request": {"messages": CHAT[:-1]},
        "response": {"choices": [{"message": REPLY}]},
    },
    "responses-input-and-output": {"input": ASK, "output": RESPONSES[2:]},
    "anthropic-request-and-response": {"messages": ANTHROPIC[:-1], "response": ANTHROPIC[-1]},
    "graph-snapshot": {"values": {"messages": LANGCHAIN, "input": "a field of the state"}},
    "gemini-request-and-response": {
        "request": {"contents": GEMINI[:3]},
        "response": {"candidates": [{"content": GEMINI[3]}]},
    },
    "gemini-request-and-stream": {
        "request": json.dumps({"contents": [{"parts": [{"text": ASK}]}, *GEMINI[1:3]]}),
        "response": [
            {"candidates": [{"content": gemini("model", t)}]} for t in (DONE[:4], DONE[4:])
        ],
    },
    "gemini-log": [
        {"request": {"contents": GEMINI[:n]}, "response": {"candidates": [{"content": GEMINI[n]}]}}
        for n in (1, 3)
    ],
    "bedrock-request-and-response": {
        "request": {"messages": BEDROCK[:-1]},
        "response": {"output": {"message": BEDROCK[-1]}},
    },
    "bedrock-invocation-log": {
        "input": {"inputBodyJson": {"messages": BEDROCK[:-1]}},
        "output": {"outputBodyJson": {"output": {"message": BEDROCK[-1]}}},
    },
    "adk-session": {"id": "s", "appName": "harbour", "events": ADK_EVENTS},
    "adk-events": ADK_EVENTS,
    "adk-eval-set": {"name": "n", "eval_cases": [{"eval_id": "a", "conversation": [ADK_TURN]}]},
    "langfuse-api": LANGFUSE | {"name": "harbour", "input": [USER], "output": DONE},
    "langfuse-observations": {"data": GENERATIONS, "meta": {}},
    "langfuse-download": {
        "trace": LANGFUSE,
        "observations": [
            each | {key: json.dumps(each[key]) for key in ("input", "output")}
            for each in GENERATIONS
        ],
    },
    "our-steps": STEPS,
}
