"""An agent with a tool loop on the standard library, and a scripted model for it."""

from tests.support.provider import call

CLERK = """
import json, os, urllib.request

PROMPT = "Be brief."


def lookup_order(id):
    return {"id": id, "status": "shipped"}


def send_gift(amount):
    return "sent"


TOOLS = ["lookup_order", "send_gift"]


def respond(message):
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": message}]
    tools = [{"type": "function", "function": {"name": name}} for name in TOOLS]
    while True:
        body = {"model": "gpt-4o-mini", "messages": messages, "tools": tools}
        headers = {
            "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"],
            "Content-Type": "application/json",
        }
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request) as response:
            reply = json.load(response)["choices"][0]["message"]
        messages.append(reply)
        if not reply.get("tool_calls"):
            return reply["content"]
        for call in reply["tool_calls"]:
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            try:
                result = json.dumps(globals()[name](**arguments))
            except Exception as error:
                result = f"Error: {error}"
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
"""


def clerk_model(request):
    """Sends a gift or looks up an order if the user asks, and then reports the result."""
    if request.results:
        return f"The result is {request.results[-1]}"
    if "gift" in request.user:
        return call("send_gift", amount=20)
    return call("lookup_order", id="1234") if "order" in request.user else "Hello."
