"""The conversation of dialects.py as OpenTelemetry spans, in each convention and envelope."""

import json
from datetime import UTC, datetime

from tests.support.dialects import CALLS, CHAT, GENAI, RESULTS

_EPOCH_MS = 1_800_000_000_000


def span(id, start, end, attributes, *, parent="root", trace="t1", events=(), **more):
    """A flat span. Times are in milliseconds."""
    return {
        "trace_id": trace,
        "span_id": id,
        "parent_span_id": parent,
        "name": id,
        "start_time": (_EPOCH_MS + start) * 10**6,
        "end_time": (_EPOCH_MS + end) * 10**6,
        "attributes": attributes,
        "events": [{"name": name, "attributes": fields} for name, fields in events],
        **more,
    }


def chat(id, start, sent, received, **more):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(sent),
        "gen_ai.output.messages": json.dumps(received),
    }
    return span(id, start, start + 5, attributes, **more)


def tool(name, start, end, arguments, result, *, call_id=None, id=None, **more):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": None if arguments is None else json.dumps(arguments),
        "gen_ai.tool.call.result": result,
    }
    given = {key: value for key, value in attributes.items() if value is not None}
    return span(id or f"{name}-{start}", start, end, given, **more)


def flatten(prefix, value):
    if not isinstance(value, dict | list):
        return {prefix: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, item in items for k, v in flatten(f"{prefix}.{key}", item).items()}


def _indexed(sent, received):
    def plain(message):
        calls = [{"id": c["id"], **c["function"]} for c in message.get("tool_calls", [])]
        return message | {"tool_calls": calls}

    messages = {"prompt": [*map(plain, sent)], "completion": [plain(received)]}
    return {"llm.request.type": "chat"} | flatten("gen_ai", messages), []


def _nested_openinference(sent, received):
    def named(message):
        calls = [{"tool_call": call} for call in message.get("tool_calls", [])]
        return {"message": message | {"tool_calls": calls}}

    messages = {"input_messages": [*map(named, sent)], "output_messages": [named(received)]}
    return {"openinference": {"span": {"kind": "LLM"}}, "llm": messages}, []


def _openinference(sent, received):
    nested, _ = _nested_openinference(sent, received)
    return {k: v for key, item in nested.items() for k, v in flatten(key, item).items()}, []


def _events(sent, received):
    def body(message):
        fields = {"content": message["content"], "id": message.get("tool_call_id", "")}
        return fields | {"tool_calls": json.dumps(message.get("tool_calls", []))}

    events = [(f"gen_ai.{message['role']}.message", body(message)) for message in sent]
    choice = ("gen_ai.choice", {"index": 0, "message": json.dumps(received)})
    return {"gen_ai.operation.name": "chat"}, [*events, choice]


def _model_spans(write):
    first, second = write(CHAT[:2], CHAT[2]), write(CHAT[:-1], CHAT[-1])
    return [
        span("m2", 30, 40, second[0], events=second[1]),
        span("m1", 1, 9, first[0], events=first[1]),
    ]


_RESULT_OF = {id: result for id, _, result in RESULTS}
TOOL_SPANS = [tool(n, 10, 20, a, _RESULT_OF[i], call_id=i) for i, n, a in reversed(CALLS)]
MODEL_SPANS = {
    "messages": [chat("m2", 30, GENAI[:3], GENAI[3:]), chat("m1", 1, GENAI[:1], GENAI[1:2])],
    "indexed": _model_spans(_indexed),
    "events": _model_spans(_events),
    "openinference": _model_spans(_openinference),
    "phoenix": _model_spans(_nested_openinference),
}


def _any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": _pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [*map(_any_value, value)]}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def _pairs(attributes, write=_any_value):
    return [{"key": key, "value": write(value)} for key, value in attributes.items()]


def otlp(spans, resources="resourceSpans", scopes="scopeSpans"):
    listed = [
        {
            "traceId": s["trace_id"],
            "spanId": s["span_id"],
            "parentSpanId": s["parent_span_id"],
            "name": s["name"],
            "startTimeUnixNano": str(s["start_time"]),
            "endTimeUnixNano": str(s["end_time"]),
            "attributes": _pairs(s["attributes"]),
            "events": [e | {"attributes": _pairs(e["attributes"])} for e in s["events"]],
        }
        for s in spans
    ]
    return {resources: [{"resource": {}, scopes: [{"scope": {}}, {"spans": listed}]}]}


def jaeger(spans):
    def tags(attributes):
        return _pairs(attributes, lambda value: value)

    listed = [
        {
            "traceID": s["trace_id"],
            "spanID": s["span_id"],
            "references": [{"refType": "CHILD_OF", "spanID": s["parent_span_id"]}],
            "operationName": s["name"],
            "startTime": s["start_time"] // 1000,
            "duration": (s["end_time"] - s["start_time"]) // 1000,
            "tags": tags(s["attributes"]),
            "logs": [{"fields": tags({"event": e["name"]} | e["attributes"])} for e in s["events"]],
        }
        for s in spans
    ]
    return {"data": [{"traceID": "t1", "spans": listed}], "errors": None}


def console(spans):
    """As the Python SDK's console exporter prints them."""
    return [
        {
            "name": s["name"],
            "context": {"trace_id": s["trace_id"], "span_id": s["span_id"]},
            "parent_id": s["parent_span_id"],
            "start_time": datetime.fromtimestamp(s["start_time"] / 1e9, UTC).isoformat(),
            "end_time": datetime.fromtimestamp(s["end_time"] / 1e9, UTC).isoformat(),
            "attributes": s["attributes"],
            "events": s["events"],
        }
        for s in spans
    ]


ENVELOPES = {
    "flat": list,
    "otlp": otlp,
    "tempo": lambda spans: otlp(spans, "batches", "instrumentationLibrarySpans"),
    "tempo-v2": lambda spans: {"trace": otlp(spans)},
    "otlp-batches": lambda spans: [otlp([s]) for s in spans],
    "jaeger": jaeger,
    "console": console,
}
