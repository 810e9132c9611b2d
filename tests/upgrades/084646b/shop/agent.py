"""Logs in to an upstream and writes to it."""

import json
import os
from urllib.request import Request, urlopen


def shop(path, body=None, token=None):
    headers = {"Content-Type": "application/json", "X-Api-Key": os.environ["SHOP_KEY"]}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(os.environ["SHOP_URL"] + path, data, headers)) as answer:
        return json.load(answer)


def place_order(sku):
    login = shop("/login", {"user": "checkout"})
    renewed = shop("/refresh", {"refresh_token": login["refresh_token"]})
    price = shop(f"/prices/{sku}", token=renewed["access_token"])["price"]
    order = shop("/orders", {"sku": sku, "price": price}, renewed["access_token"])
    return order | {"price": price, "session": login}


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
    return converse("You place orders.", message, {"place_order": place_order})
