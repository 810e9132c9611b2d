import asyncio
import json

import acp
import shop
from acp import schema
from openai import AsyncOpenAI

NAMES = ("lookup_order", "issue_refund", "close_ticket", "ask_specialist")
TOOLS = [{"type": "function", "function": {"name": name}} for name in NAMES]
OPTIONS = [
    schema.PermissionOption(option_id=kind, name=kind, kind=kind)
    for kind in ("allow_always", "allow_once", "reject_once")
]


class Desk:
    def on_connect(self, client):
        self.client, self.model = client, AsyncOpenAI()

    async def initialize(self, protocol_version, **_):
        return acp.InitializeResponse(protocol_version=acp.PROTOCOL_VERSION)

    async def new_session(self, cwd, **_):
        self.messages = [{"role": "system", "content": shop.DESK}]
        return acp.NewSessionResponse(session_id="only")

    async def prompt(self, session_id, prompt, **_):
        self.messages.append({"role": "user", "content": prompt[0].text})
        for word in (await self.work(self.messages)).splitlines(keepends=True):
            await self.tell(schema.AgentMessageChunk(content=schema.TextContentBlock(text=word)))
        return acp.PromptResponse(stop_reason="end_turn")

    async def tell(self, update):
        await self.client.session_update("only", update)

    async def ask(self, messages):
        request = {"model": "gpt-4o-mini", "messages": messages, "tools": TOOLS}
        if not shop.STREAM:
            return await self.model.chat.completions.create(**request)
        from openai.lib.streaming.chat import ChatCompletionStreamState

        state = ChatCompletionStreamState()
        async for chunk in await self.model.chat.completions.create(**request, stream=True):
            state.handle_chunk(chunk)
        return state.get_final_completion()

    async def work(self, messages):
        while True:
            message = (await self.ask(messages)).choices[0].message
            messages.append(message.model_dump(exclude_none=True))
            if not (calls := message.tool_calls):
                return message.content
            for call in calls:
                name, arguments = call.function.name, json.loads(call.function.arguments)
                await self.tell(
                    schema.ToolCallStart(tool_call_id=call.id, title=name, raw_input=arguments)
                )
            for call, result in zip(
                calls, await asyncio.gather(*map(self.use, calls)), strict=True
            ):
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
            if calls[-1].function.name == "close_ticket":
                return ""

    async def use(self, call):
        name, arguments = call.function.name, json.loads(call.function.arguments)
        try:
            status, result = "completed", str(await self.run(call.id, name, arguments))
        except Exception as error:
            status, result = "failed", str(error)
        await self.tell(
            schema.ToolCallProgress(tool_call_id=call.id, status=status, raw_output=result)
        )
        return result

    async def run(self, call_id, name, arguments):
        if name == "ask_specialist":
            system = {"role": "system", "content": shop.SPECIALIST}
            return await self.work([system, {"role": "user", "content": arguments["input"]}])
        if name == "issue_refund":
            asked = schema.ToolCallUpdate(tool_call_id=call_id)
            answer = await self.client.request_permission(
                session_id="only", tool_call=asked, options=OPTIONS
            )
            if answer.outcome.option_id != "allow_once":
                raise PermissionError(answer.outcome.option_id)
            if arguments["order_id"] == "9":
                raise ValueError("already refunded")
            return "refunded"
        return await asyncio.to_thread(getattr(shop, name), **arguments)


asyncio.run(acp.run_agent(Desk()))
