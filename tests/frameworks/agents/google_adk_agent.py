import shop
from google.adk.agents import Agent
from google.adk.tools.agent_tool import AgentTool

MODEL = "gemini-2.0-flash"


def lookup_order(order_id: str) -> dict:
    try:
        return {"result": shop.lookup_order(order_id)}
    except LookupError as error:
        return {"error": str(error)}


def issue_refund(order_id: str) -> dict:
    try:
        return {"refunds": shop.issue_refund(order_id)}
    except shop.sqlite3.IntegrityError as error:
        return {"status": "error", "reason": str(error)}


specialist = Agent(
    name="specialist", model=MODEL, instruction=shop.SPECIALIST, tools=[lookup_order]
)
tools = [lookup_order, issue_refund, AgentTool(specialist)]
agent = Agent(name="desk", model=MODEL, instruction=shop.DESK, tools=tools)
