"""Values that only look like credentials, among some that are."""

import json
import os
from urllib.request import Request, urlopen

STOCK = {
    "sku": "sk-TSHIRT-RED-XL-0001",
    "supplier_key": "sk-" + "a1B2c3D4" * 5,
    "database": "postgres://reader:not-a-password@db.shop.test/stock",
    "help": "A key file starts with -----BEGIN PRIVATE KEY----- and must never be sent by mail",
    "picture": "iVBORw0KGgo/" + "AIza" + "Qk9P" * 12 + "+AAAA==",
}


def converse(system, message, tools):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": message}]
    offered = [
        {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
        for name in tools
    ]
    headers = {
        "Content-Type": "application/json",
        "Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}",
    }
    while True:
        body = json.dumps({"model": "gpt-4o-mini", "messages": messages, "tools": offered})
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        with urlopen(Request(url, body.encode(), headers)) as answer:
            reply = json.load(answer)["choices"][0]["message"]
        if not reply.get("tool_calls"):
            return reply["content"]
        messages.append(reply)
        for call in reply["tool_calls"]:
            function = call["function"]
            result = tools[function["name"]](**json.loads(function["arguments"]))
            messages.append(
                {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)}
            )


def respond(message):
    return converse("You check the stock.", message, {"check_stock": lambda sku: STOCK})
