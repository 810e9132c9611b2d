import shop
from smolagents import CodeAgent, OpenAIServerModel, ToolCallingAgent, tool

model = OpenAIServerModel("gpt-4o-mini")


@tool
def lookup_order(order_id: str) -> str:
    """Find an order.

    Args:
        order_id: Its number.
    """
    return shop.lookup_order(order_id)


@tool
def issue_refund(order_id: str) -> str:
    """Refund an order.

    Args:
        order_id: Its number.
    """
    return str(shop.issue_refund(order_id))


specialist = ToolCallingAgent(
    [lookup_order], model, name="specialist", description="Checks.", instructions=shop.SPECIALIST
)


def calling():
    return ToolCallingAgent([lookup_order, issue_refund], model, managed_agents=[specialist])


agent = CodeAgent([lookup_order, issue_refund], model, managed_agents=[specialist])
