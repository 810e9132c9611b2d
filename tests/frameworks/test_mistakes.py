"""What a user is told when an agent cannot run."""

import pytest

from tests.support.frameworks import add_agent, error_of
from tests.support.project import Project
from tests.support.provider import Provider

AGENT = """
    import os
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    def agent(context):
        if "module" in context:
            __import__(context["module"])
        if "secret" in context:
            os.environ[context["secret"]]
        return create_agent(ChatOpenAI(base_url=context.get("url"), max_retries=0))
"""


@pytest.mark.parametrize("framework", ["langgraph", "crewai", "openai-agents"])
def test_a_missing_framework_is_named(project, framework):
    project.agent("bot", "", manifest={"adapter": {"type": framework, "binding": "agent.py:a"}})
    message = error_of(project.run(), "bot/hello")
    assert f"Add {framework} to the agent's requirements.txt" in message


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("mistakes") / "project")
    with Provider() as stopped:
        pass
    with Provider() as provider, Provider() as other:
        contexts = {
            "import": {"module": "langchain_anthropic"},
            "secret": {"secret": "SEARCH_API_KEY"},
            "around": {"url": f"{other.url}/v1"},
            "unreachable": {"url": f"{stopped.url}/v1"},
        }
        cases = {name: {"inputs": ["Hi"], "context": c} for name, c in contexts.items()}
        add_agent(project, "bot", "langgraph", AGENT, cases=cases)
        add_agent(project, "typo", "langgraph", AGENT, adapter={"binding": "agent.py:agnet"})
        secrets = {"secret_env_keys": ["SEARCH_API_KEY"]}
        add_agent(project, "keyless", "langgraph", AGENT, runtime=secrets)
        return project.run(env=provider.env)


@pytest.mark.frameworks
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("typo/hello", ["has no 'agnet'", "Did you mean 'agent'?"]),
        ("bot/import", ["'langchain_anthropic'", "requirements.txt"]),
        ("bot/secret", ["SEARCH_API_KEY", "secret_env_keys"]),
        ("keyless/hello", ["SEARCH_API_KEY", "--env-file"]),
        ("bot/around", ["gateway", "base_url"]),
        ("bot/unreachable", ["gateway", "base_url"]),
    ],
)
def test_the_error_says_what_to_fix(ran, case, words):
    message = error_of(ran, case)
    assert [word for word in words if word not in message] == [], message
