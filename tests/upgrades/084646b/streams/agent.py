"""Streams from each model API. The input's first word picks the API."""

import json
import os
from urllib.request import Request, urlopen

SYSTEM = "You report the weather."
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


def forecast(city):
    return json.dumps({"city": city, "celsius": 21})


def events(url, body):
    headers = {"Content-Type": "application/json"}
    if url.endswith("/messages"):
        headers |= {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
    else:
        headers |= {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    with urlopen(Request(url, json.dumps(body | {"stream": True}).encode(), headers)) as answer:
        lines = [line[5:].strip() for line in answer if line.startswith(b"data:")]
    return [json.loads(line) for line in lines if line != b"[DONE]"]


def chat(message):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    tools = [{"type": "function", "function": {"name": "forecast", "parameters": SCHEMA}}]
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": message}]

    def deltas():
        found = events(url, {"model": "gpt-4o-mini", "messages": messages, "tools": tools})
        return [choice["delta"] for event in found for choice in event["choices"]]

    parts = [part for delta in deltas() for part in delta.get("tool_calls") or ()]
    arguments = "".join(part["function"].get("arguments", "") for part in parts)
    function = {"name": "forecast", "arguments": arguments}
    call = {"id": parts[0]["id"], "type": "function", "function": function}
    messages += [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": forecast(**json.loads(arguments))},
    ]
    return "".join(delta.get("content") or "" for delta in deltas())


def responses(message):
    url = os.environ["OPENAI_BASE_URL"] + "/responses"
    tools = [{"type": "function", "name": "forecast", "parameters": SCHEMA}]
    items = [{"role": "user", "content": message}]
    body = {"model": "gpt-4o-mini", "instructions": SYSTEM, "input": items, "tools": tools}
    [call] = events(url, body)[-1]["response"]["output"]
    result = forecast(**json.loads(call["arguments"]))
    items += [call, {"type": "function_call_output", "call_id": call["call_id"], "output": result}]
    return "".join(e["delta"] for e in events(url, body) if e["type"].endswith("output_text.delta"))


def anthropic(message):
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    messages = [{"role": "user", "content": message}]
    body = {
        "model": "claude-sonnet-4-5",
        "max_tokens": 200,
        "system": SYSTEM,
        "messages": messages,
        "tools": [{"name": "forecast", "input_schema": SCHEMA}],
    }
    found = events(url, body)
    [block] = [event["content_block"] for event in found if "content_block" in event]
    arguments = json.loads("".join(e.get("delta", {}).get("partial_json", "") for e in found))
    call = {"type": "tool_use", "id": block["id"], "name": "forecast", "input": arguments}
    result = {"type": "tool_result", "tool_use_id": block["id"], "content": forecast(**arguments)}
    messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    return "".join(event.get("delta", {}).get("text", "") for event in events(url, body))


def respond(message):
    apis = {"Chat": chat, "Responses": responses, "Anthropic": anthropic}
    return apis[message.partition(":")[0]](message)
