"""A stand-in for a model: a few fixed rules behind a chat-completions endpoint.

It made this example's cassettes, and lets you try recording with no API key. It ignores the
system prompt, and its token counts are a quarter of the characters.

    python scripted_provider.py [PORT]
"""

import json
import re
import secrets
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REFUND_DAYS = 30


def decide(messages):
    """The reply's text, or a list of (tool, arguments)."""
    asked = max(index for index, message in enumerate(messages) if message["role"] == "user")
    text = messages[asked]["content"].lower()
    earlier, results = tool_results(messages[:asked]), tool_results(messages[asked:])
    if not results:
        if numbers := re.findall(r"\b\d{4}\b", text):
            return [("lookup_order", {"order_id": number}) for number in numbers]
        if text.startswith("yes") and earlier and "paid" in (order := earlier[-1]):
            return [("issue_refund", {"order_id": order["order_id"], "amount": order["paid"]})]
        return "Which order is this about? Its number has four digits."
    last = results[-1]
    if "refund_id" in last:
        return f"I have refunded ${last['amount']:.2f}. Your reference is {last['refund_id']}."
    if "queue" in last:
        hours = last["reply_within_hours"]
        return f"I cannot refund this one myself. A colleague will reply within {hours} hours."
    if "refund" not in text or "error" in last:
        return " ".join(map(describe, results))
    if last.get("days_since_delivery", REFUND_DAYS + 1) > REFUND_DAYS:
        return [("escalate", {"order_id": last["order_id"], "reason": "outside the refund window"})]
    return f"I can refund ${last['paid']:.2f} for the {last['item']}. Shall I go ahead?"


def tool_results(messages):
    return [json.loads(message["content"]) for message in messages if message["role"] == "tool"]


def describe(order):
    if "error" in order:
        return f"I cannot find order {order['order_id']}. Could you check the number?"
    if "days_to_go" in order:
        return f"Your {order['item']} has {order['status']} and is {order['days_to_go']} days away."
    return f"Your {order['item']} was {order['status']} {order['days_since_delivery']} days ago."


def complete(request):
    decided = decide(request["messages"])
    message = {"role": "assistant", "content": decided if isinstance(decided, str) else None}
    if isinstance(decided, list):
        message["tool_calls"] = [
            {
                "id": f"call_{secrets.token_hex(6)}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for name, arguments in decided
        ]
    finish = "tool_calls" if "tool_calls" in message else "stop"
    read, written = len(json.dumps(request)) // 4, len(json.dumps(decided)) // 4
    return {
        "id": f"scripted-{secrets.token_hex(6)}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request["model"],
        "system_fingerprint": "scripted_provider.py",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/v1/chat/completions":
            return self.refuse(404, f"there is no {self.path}")
        try:
            request = json.loads(data)
            if request.get("stream"):
                return self.refuse(400, "this stand-in does not stream")
            response = complete(request)
        except (AttributeError, LookupError, TypeError, ValueError):
            return self.refuse(400, "this is not a chat request from the support agent")
        return self.reply(200, response)

    def refuse(self, status, message):
        self.reply(status, {"error": {"type": "invalid_request_error", "message": message}})

    def reply(self, status, response):
        body = json.dumps(response).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 8765
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        print(f"OPENAI_BASE_URL=http://127.0.0.1:{server.server_port}/v1", flush=True)
        server.serve_forever()
