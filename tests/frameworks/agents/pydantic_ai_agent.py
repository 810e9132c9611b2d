import shop
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.models.openai import OpenAIChatModel

model = OpenAIChatModel("gpt-4o-mini")


def lookup_order(order_id: str) -> str:
    try:
        return shop.lookup_order(order_id)
    except LookupError as error:
        raise ModelRetry(str(error)) from None


def issue_refund(order_id: str) -> list:
    try:
        return shop.issue_refund(order_id)
    except shop.sqlite3.IntegrityError as error:
        raise ModelRetry(str(error)) from None


async def ask_specialist(input: str) -> str:
    return (await specialist.run(input)).output


specialist = Agent(model, instructions=shop.SPECIALIST, tools=[lookup_order])
agent = Agent(model, instructions=shop.DESK, tools=[lookup_order, issue_refund, ask_specialist])
