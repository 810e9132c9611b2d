import shutil
import tomllib

import pytest

from agentbench.runner.configuration import load_registry

GRAPH = """
    import os
    from langchain.agents import create_agent

    os.environ["SEARCH_API_KEY"]
    graph = create_agent("openai:gpt-4o-mini")
    graph.invoke({"messages": [{"role": "user", "content": "What is new?"}]})
"""


def agents(project, registry="registry.toml"):
    return {agent.id: agent for agent in load_registry(project.root / registry).agents}


def test_a_new_repository_gets_all_that_a_first_run_needs(project):
    project.write("main.py", GRAPH)
    project.write(".env", "")
    project.write("../registry.toml", "# Another project's")
    ran = project.cli("agent", "add", ".", env={"VIRTUAL_ENV": ""})
    assert ran.code == 0, ran.err
    agent = agents(project)["project"]
    assert (agent.adapter, agent.entry.status, agent.entry.case) == ("langgraph", "adapting", 1)
    assert agent.manifest.adapter.binding == "main.py:graph"
    assert agent.manifest.runtime.secret_env_keys == ("SEARCH_API_KEY",)
    assert agent.cases[0].inputs == ("What is new?",)
    assert project.read("requirements.txt") == "langchain\nlangchain-openai\n"
    assert "main.py:7 runs the agent on import" in ran.err
    assert "agentbench certify project --env-file .env" in ran.err


def test_the_printed_commands_lead_to_a_passing_check(project):
    project.write("bots/my bot/bot.py", "def chat(message):\n    return message.upper()")
    added = project.cli("agent", "add", "bots/my bot", "--json").json
    assert added["agent"]["agent_id"] == "my-bot"
    for step in added["next"]:
        ran = project.cli(*step.split()[1:])
        assert ran.code == 0, ran.out + ran.err
    assert project.run().verdicts == {"my-bot/first": "passed"}


def test_a_file_s_agent_lives_in_its_project_and_a_second_gets_its_own_folder(project):
    project.write("app/pyproject.toml", "[project]\nname = 'app'")
    project.write("app/src/app/bots.py", "def respond(m): ...\ndef other(m): ...")
    project.write("app/requirement.md", "Ours.")
    registry = '# Ours\nschema_version = "defuzex-bench.registry.v1"\n'
    project.write("resources/registry.toml", registry)
    assert project.cli("agent", "add", "app/src/app/bots.py").code == 0
    assert project.cli("agent", "add", "app/src/app/bots.py:other", "--id", "second").code == 0
    found = agents(project, "resources/registry.toml").values()
    assert [(agent.entry.path, agent.manifest.adapter.binding) for agent in found] == [
        ("app", "src/app/bots.py:respond"),
        ("agents/second", "../../app/src/app/bots.py:other"),
    ]
    assert project.read("app/requirement.md") == "Ours."
    assert project.read("resources/registry.toml").startswith(registry)


def test_a_program_is_added_by_naming_its_framework(project):
    project.write("bot/main.js", "")
    assert project.cli("agent", "add", "bot/main.js", "--framework", "command").code == 0
    assert agents(project)["bot"].manifest.adapter.command == ("node", "main.js")


@pytest.mark.corpus
def test_a_folder_with_abb_s_manifest_is_registered_as_it_is(project, shared):
    folder = shutil.copytree(shared / "corpus/registry/agents/minimax-code", project.root / "01")
    (folder / "Dockerfile").touch()
    before = project.snapshot()
    assert project.cli("agent", "add", "01").code == 0
    (entry,) = tomllib.loads(project.read("registry.toml"))["agents"]
    assert (entry["agent_id"], entry["framework"]) == ("minimax-code", "acp")
    assert before.items() <= project.snapshot().items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "missing: no such file or folder"),
        (["empty"], "found no agent in empty. Name the graph"),
        (["agents/bot"], "is already registered, as 'bot'"),
        (["new", "--id", "BOT"], "already has an agent 'bot'. Choose another name with --id"),
        (["new", "--id", "../up"], "agent_id must be at most 100 ASCII letters"),
        ([".."], "is outside the repository"),
        (["broken"], "cases.toml is not valid TOML"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(project, arguments, message):
    project.agent("bot", "def respond(message): ...")
    project.write("empty/notes.py", "")
    project.write("new/agent.py", "def respond(message): ...")
    project.write("broken/agent.py", "def respond(message): ...")
    project.write("broken/cases.toml", "[[")
    before = project.snapshot()
    ran = project.cli("agent", "add", *arguments)
    assert (ran.code, message in ran.err) == (2, True), ran.err
    assert project.snapshot() == before
