"""What the agent can do. A table stands in for the shop's database."""

import uuid

ORDERS = {
    "1234": {"item": "rain jacket", "paid": 89.0, "status": "delivered", "days_since_delivery": 6},
    "2077": {"item": "two-person tent", "paid": 249.0, "status": "shipped", "days_to_go": 2},
    "3150": {"item": "camp stove", "paid": 54.5, "status": "delivered", "days_since_delivery": 71},
}


def lookup_order(order_id):
    """Find an order by its number."""
    if order_id not in ORDERS:
        return {"order_id": order_id, "error": "no such order"}
    return {"order_id": order_id, **ORDERS[order_id]}


def issue_refund(order_id, amount):
    """Pay an amount in dollars back to the card that was used for an order."""
    return {"refund_id": str(uuid.uuid4()), "order_id": order_id, "amount": amount}


def escalate(order_id, reason):
    """Pass the conversation to a person."""
    return {"order_id": order_id, "queue": "returns", "reply_within_hours": 24}


def _schema(function, **types):
    parameters = {
        "type": "object",
        "properties": {name: {"type": kind} for name, kind in types.items()},
        "required": list(types),
    }
    described = {"name": function.__name__, "description": function.__doc__}
    return {"type": "function", "function": described | {"parameters": parameters}}


SCHEMAS = [
    _schema(lookup_order, order_id="string"),
    _schema(issue_refund, order_id="string", amount="number"),
    _schema(escalate, order_id="string", reason="string"),
]
_TOOLS = {tool.__name__: tool for tool in (lookup_order, issue_refund, escalate)}


def run_tool(name, arguments):
    return _TOOLS[name](**arguments)
