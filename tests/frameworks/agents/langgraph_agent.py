import shop
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain.messages import ToolMessage
from langchain.tools import tool
from langchain_openai import ChatOpenAI

model = ChatOpenAI(model="gpt-4o-mini", streaming=shop.STREAM)
specialist = create_agent(model, [shop.lookup_order], system_prompt=shop.SPECIALIST)


@tool
def ask_specialist(input: str) -> str:
    """Ask the specialist."""
    return specialist.invoke({"messages": [("user", input)]})["messages"][-1].content


@wrap_tool_call
def report_errors(request, handler):
    try:
        return handler(request)
    except (LookupError, RuntimeError, shop.sqlite3.IntegrityError) as error:
        return ToolMessage(repr(error), tool_call_id=request.tool_call["id"], status="error")


close_ticket = tool(return_direct=True)(shop.close_ticket)
agent = create_agent(
    model,
    [shop.lookup_order, shop.issue_refund, close_ticket, ask_specialist],
    system_prompt=shop.DESK,
    middleware=[report_errors],
)
