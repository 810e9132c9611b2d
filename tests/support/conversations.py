"""Real conversations, acted out again by an agent on the `openai` SDK and a provider."""

import json

from tests.support.provider import Call, Reply

SDK_CLIENT = """
    from openai import DefaultHttpxClient, OpenAI

    # The gateway is plain HTTP, and loading certificates would be a third of each case's time.
    client = OpenAI(http_client=DefaultHttpxClient(verify=False))


    def ask(body):
        # The SDK would spend most of the test's time on checking the body against its types.
        response = client.chat.completions.create(model="gpt-4o", messages=[], extra_body=body)
        return response.choices[0].message.to_dict()
"""
# It sends the same requests, in a fraction of the time.
PLAIN_CLIENT = """
    import http.client, json, os

    _, _, host, base = os.environ["OPENAI_BASE_URL"].split("/", 3)
    connection = http.client.HTTPConnection(host)


    def ask(body):
        data = json.dumps({"model": "gpt-4o", **body}).encode()
        headers = {"Content-Type": "application/json"}
        connection.request("POST", f"/{base}/chat/completions", data, headers)
        return json.load(connection.getresponse())["choices"][0]["message"]
"""
AGENT = """
    import json
    from pathlib import Path

    from client import ask

    messages = []


    def respond(message, context):
        script = json.loads(Path("scripts", context["name"] + ".json").read_text())
        if not messages:
            messages.append({"role": "system", "content": script["system"]})
        messages.append({"role": "user", "content": message})
        while True:
            reply = ask({"user": context["name"], "messages": messages, "tools": script["tools"]})
            messages.append(reply)
            if not reply.get("tool_calls"):
                return reply["content"]
            for call in reply["tool_calls"]:
                result = run_tool(call["function"]["name"], script["results"])
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


    def run_tool(name, results):
        return results[sum(message["role"] == "tool" for message in messages)]
"""


def load_conversations(shared):
    """By name, each cut after its last text reply."""
    found = {}
    for path in sorted((shared / "corpus/trajectories").glob("airline-*-gpt_4o-*.json")):
        messages = json.loads(path.read_text(encoding="utf-8"))
        while messages[-1]["role"] != "assistant" or messages[-1].get("tool_calls"):
            messages.pop()
        found[path.stem] = messages
    return found


def calls_of(messages):
    return [call["function"] for message in messages for call in message.get("tool_calls") or ()]


def schemas_of(conversations):
    """The files hold no schemas, so these are made from the calls."""
    properties = {}
    for messages in conversations.values():
        for call in calls_of(messages):
            arguments = json.loads(call["arguments"])
            properties.setdefault(call["name"], {}).update(
                {key: {"description": f"The {key.replace('_', ' ')}."} for key in arguments}
            )
    return [
        {
            "type": "function",
            "function": {"name": name, "parameters": {"type": "object", "properties": keys}},
        }
        for name, keys in properties.items()
    ]


def add_agent(project, conversations):
    tools = schemas_of(conversations)
    cases = {}
    for name, messages in conversations.items():
        said = {
            role: [m["content"] for m in messages if m["role"] == role]
            for role in ("system", "user", "tool")
        }
        script = {"system": said["system"][0], "tools": tools, "results": said["tool"]}
        project.write(f"agents/airline/scripts/{name}.json", script)
        cases[name] = {"inputs": said["user"], "context": {"name": name}}
    project.write("agents/airline/client.py", SDK_CLIENT)
    return project.agent("airline", AGENT, cases=cases)


def narrator(conversations):
    """A provider's script: the next assistant message of the conversation that a request names."""

    def script(request):
        body = request.body
        message = conversations[body["user"]][len(body["messages"])]
        calls = [
            Call(call["function"]["name"], call["function"]["arguments"], call["id"])
            for call in message.get("tool_calls") or ()
        ]
        return Reply(message["content"], calls)

    return script
