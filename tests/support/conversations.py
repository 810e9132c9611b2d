"""Real conversations, acted out again by an agent on the `openai` SDK and a provider."""

import json

from tests.support.provider import Call, Reply

AGENT = """
    import json
    from pathlib import Path

    from openai import DefaultHttpxClient, OpenAI

    # The gateway is plain HTTP, and loading certificates would be a third of each case's time.
    client = OpenAI(http_client=DefaultHttpxClient(verify=False))
    messages = []


    def respond(message, context):
        script = json.loads(Path("scripts", context["name"] + ".json").read_text())
        if not messages:
            messages.append({"role": "system", "content": script["system"]})
        messages.append({"role": "user", "content": message})
        while True:
            reply = client.chat.completions.create(
                model="gpt-4o",
                user=context["name"],
                messages=[],
                # The SDK would spend most of the test's time on checking these against its types.
                extra_body={"messages": messages, "tools": script["tools"]},
            ).choices[0].message
            messages.append(reply.to_dict())
            if not reply.tool_calls:
                return reply.content
            for call in reply.tool_calls:
                result = run_tool(call.function.name, script["results"])
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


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
