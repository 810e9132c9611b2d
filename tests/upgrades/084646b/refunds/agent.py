"""A replayed tool, fresh ids, today's date, and a tool that gets more than the model gave."""

import json
import os
import random
import secrets
import uuid
from datetime import UTC, date, datetime
from urllib.request import Request, urlopen

import bank

AMOUNT = 50


def lookup_order(order, region):
    return {
        "order": order,
        "region": region,
        "amount": AMOUNT,
        "quote": str(uuid.uuid4()),
        "reference": f"refund-{AMOUNT}-{secrets.token_hex(8)}",
        "draft": f"{secrets.token_hex(8)}_draft",
        "session": f"ses_{random.getrandbits(64):016x}",
        "read_at": datetime.now(UTC).isoformat(),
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
    tools = {
        "lookup_order": lambda order: lookup_order(order, "eu"),
        "issue_refund": bank.issue_refund,
    }
    return converse(f"You refund orders. Today is {date.today():%A, %B %d, %Y}.", message, tools)
