import pytest

from tests.support.frameworks import Recorded, add_agent, error_of
from tests.support.project import Project
from tests.support.provider import Provider, call

pytestmark = [pytest.mark.frameworks, pytest.mark.timeout(900)]

AGENTS = """
    from agents import Agent, RunContextWrapper, Runner, function_tool

    @function_tool(needs_approval=True)
    def pay(context: RunContextWrapper) -> str:
        return f"{context.context.user} paid"

    @function_tool
    async def consult() -> str:
        return (await Runner.run(Agent("inner", tools=[note]), "note")).final_output

    @function_tool
    def note() -> str:
        return "noted"

    async def agent():
        billing = Agent("billing", instructions="billing", tools=[pay, note, consult])
        return Agent("triage", instructions="triage", handoffs=[billing])
"""
CASES = {
    "handed-off": ["hello", "hello"],
    "approved": {"inputs": ["note pay", {"resume": True}, "hello"], "context": {"user": "Ada"}},
    "rejected": ["pay", {"resume": False}],
    "nested": ["consult"],
    "unasked": ["hello", {"resume": True}],
}


def script(request):
    if request.system == "triage":
        return call("transfer_to_billing")
    results = [result for result in request.results if "assistant" not in result]
    if results or request.user == "hello":
        return " and ".join(sorted(results)) or f"This is {request.system}."
    return [call(name) for name in request.user.split()]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("openai-agents") / "project")
    add_agent(project, "desk", "openai-agents", AGENTS, cases=CASES)
    with Provider(script) as provider:
        return Recorded(project, project.run(env=provider.env))


def test_the_agent_that_was_handed_the_conversation_keeps_it(run):
    expected = [["transfer_to_billing()"], "This is billing.", "This is billing."]
    assert run.outline("desk/handed-off") == expected


def test_an_approved_call_is_shown_once_it_is_made_and_sees_the_context(run):
    assert run.outline("desk/approved")[1:] == [
        ["note()"],
        ["interrupt([{'name': 'pay', 'arguments': {}}])"],
        ["pay()"],
        "Ada paid and noted",
        "This is billing.",
    ]


def test_a_rejected_call_is_a_failed_one(run):
    assert run.outline("desk/rejected")[2] == ["pay()!"]


def test_an_agent_that_a_tool_runs_by_hand_shows_its_calls(run):
    assert run.outline("desk/nested")[1:] == [["consult()"], ["note()"], "noted"]


def test_an_answer_with_no_question_is_an_error(run):
    assert "did not stop to ask" in error_of(run.ran, "desk/unasked")


GUARDED = """
    from agents import Agent, GuardrailFunctionOutput, InputGuardrailTripwireTriggered, Runner
    from agents import input_guardrail

    @input_guardrail(run_in_parallel=False)
    def polite(context, agent, message):
        return GuardrailFunctionOutput(None, tripwire_triggered="fool" in message)

    async def agent(message):
        try:
            result = await Runner.run(Agent("desk", input_guardrails=[polite]), message)
            return result.final_output
        except InputGuardrailTripwireTriggered:
            return "Refused."
"""


def test_a_tripped_guardrail_that_a_function_catches_is_a_baseline(project):
    cases = {"rude": ["You fool"], "kind": ["Good day"]}
    add_agent(project, "desk", "openai-agents", GUARDED, cases=cases, adapter={"type": "python"})
    with Provider(lambda request: "Welcome.") as provider:
        project.accept(env=provider.env)
    assert [request.user for request in provider.requests] == ["Good day"]
    assert "Refused." in project.read("agents/desk/baselines/rude.json")
    assert project.run().verdicts == {"desk/rude": "passed", "desk/kind": "passed"}
