import shop

from agents import Agent, Runner, StopAtTools, function_tool

lookup_order = function_tool(shop.lookup_order)
specialist = Agent("specialist", instructions=shop.SPECIALIST, tools=[lookup_order])
desk = Agent(
    "desk",
    instructions=shop.DESK,
    tools=[
        lookup_order,
        function_tool(shop.issue_refund, failure_error_function=lambda _, error: repr(error)),
        function_tool(shop.close_ticket),
        specialist.as_tool("ask_specialist", "Ask the specialist."),
    ],
    tool_use_behavior=StopAtTools(stop_at_tool_names=["close_ticket"]),
)


def streamed(items):
    return Runner.run_streamed(desk, items)


agent = streamed if shop.STREAM else desk
