import shop
from strands import Agent, tool
from strands.models.openai import OpenAIModel

model = OpenAIModel(model_id="gpt-4o-mini")
lookup_order = tool(shop.lookup_order)


@tool
def ask_specialist(input: str) -> str:
    """Ask the specialist."""
    specialist = Agent(model=model, system_prompt=shop.SPECIALIST, tools=[lookup_order])
    return str(specialist(input)).strip()


tools = [lookup_order, tool(shop.issue_refund), ask_specialist]
agent = Agent(model=model, system_prompt=shop.DESK, tools=tools)
