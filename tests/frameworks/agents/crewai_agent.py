import shop
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool

llm = LLM("gpt-4o-mini", stream=shop.STREAM)
lookup_order = tool("Lookup order")(shop.lookup_order)
specialist = Agent(
    role="specialist", goal="Help", backstory=shop.SPECIALIST, tools=[lookup_order], llm=llm
)
desk = Agent(
    role="desk",
    goal="Help",
    backstory=shop.DESK,
    tools=[lookup_order, tool(shop.issue_refund), tool(result_as_answer=True)(shop.close_ticket)],
    allow_delegation=True,
    llm=llm,
)
task = Task(description="Answer <<{message}>>", expected_output="An answer", agent=desk)
agent = Crew(agents=[desk, specialist], tasks=[task], stream=shop.STREAM)
