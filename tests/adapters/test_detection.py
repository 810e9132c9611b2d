from pathlib import Path

import pytest

from agentbench.adapters.detection import needs
from agentbench.adapters.detection.search import detect
from agentbench.errors import InvalidFileError
from agentbench.runner.configuration import load_registry
from tests.support.frameworks import EXAMPLES, ROOT


def best(project, files):
    for name, source in files.items():
        project.write(name, source)
    return detect(project.root)[0]


@pytest.mark.parametrize("name", EXAMPLES.values())
def test_each_example_is_detected_as_its_manifest_says(name):
    agent = load_registry(ROOT / "registry.toml").agent(name)
    finding = detect(agent.folder)[0]
    adapter = agent.manifest.adapter.model_dump(mode="json")
    assert finding.adapter(finding.file.name).items() <= adapter.items()


@pytest.mark.parametrize(
    ("framework", "name", "source"),
    [
        ("langgraph", "app", "import langgraph, re\napp = b.compile()\nWORD = re.compile('a')"),
        ("langgraph", "app", "import langgraph\napp: G = b.compile().with_config(tags=[])"),
        (
            "langgraph",
            "make",
            "import langgraph\nasync def make(a=1):\n g = b.compile()\n return g",
        ),
        ("langgraph", "g", "import langgraph\ndef make():\n return b.compile()\ng = make()"),
        ("langgraph", "flow", "import langgraph\n@entrypoint()\ndef flow(text): ..."),
        ("crewai", "Team", "import crewai\n@CrewBase\nclass Team: ...\none = Agent()"),
        ("crewai", "Post", "import crewai\nclass Post(Flow[State]): ..."),
        ("openai-agents", "top", "import agents\ntop = Agent(handoffs=[z])\nz = Agent()"),
        (
            "python",
            "respond",
            "def run(x): ...\ndef respond(message, history): ...\ndef ask(): ...",
        ),
    ],
)
def test_the_likeliest_name_in_a_file_is_chosen(project, framework, name, source):
    finding = best(project, {"main.py": source})
    assert (finding.framework, finding.name) == (framework, name)


def test_langgraph_json_outranks_the_source(project):
    graphs = {"web": "./web.ts:graph", "chat": "./main.py:graph"}
    files = {"main.py": "import langgraph\ng = b.compile()", "langgraph.json": {"graphs": graphs}}
    assert best(project, files).adapter("langgraph.json") == {
        "type": "langgraph",
        "config": "langgraph.json",
        "graph_id": "chat",
    }


def test_tests_environments_other_agents_and_broken_files_are_passed_over(project):
    graph = "import langgraph\ng = b.compile()"
    elsewhere = ("tests/a.py", "test_a.py", ".venv/a.py", "env/a.py", "other/a.py")
    files = dict.fromkeys(elsewhere, graph) | {"env/pyvenv.cfg": "", "other/agent.toml": ""}
    files |= {"old.py": "print 'hello'", "odd.py": b"\xff\xff\xff", "bot.py": "def chat(m): ..."}
    assert best(project, files).name == "chat"
    with pytest.raises(InvalidFileError, match=r"old\.py: line 1 is not valid Python"):
        detect(project.root / "old.py")


@pytest.mark.parametrize(
    ("code", "example", "line"),
    [
        ("g.invoke({'messages': [{'role': 'user', 'content': 'Hi'}]})", "Hi", 3),
        ("m = [HumanMessage(content='Hi')]\nm = g.invoke({'messages': m})", "Hi", 4),
        ("if __name__ == '__main__':\n g.stream({'messages': [('user', 'Hi')]})", "Hi", None),
        ("def main():\n Runner.run(g, 'Hi')", "Hi", None),
        ("print(g.invoke({'topic': 'cats'}))", {"topic": "cats"}, 3),
        ("while True:\n g.invoke({'messages': input()})", None, 4),
    ],
)
def test_the_source_s_own_trial_run_gives_the_first_input(project, code, example, line):
    finding = best(project, {"main.py": f"import langgraph\ng = b.compile()\n{code}"})
    assert (finding.example, finding.runs_on_import) == (example, line)


def test_variables_are_passed_on_unless_agentbench_supplies_them():
    source = """
        os.environ["TAVILY_API_KEY"], os.getenv("REGION"), os.environ.get('CRM_TOKEN')
        os.environ["OPENAI_API_KEY"], os.getenv("GITHUB_TOKEN"), os.getenv("LANGSMITH_TRACING")
        os.environ["OWN_KEY"] = "set here"
        process.env.MODEL
    """
    assert needs.variables([source]) == {
        "secret_env_keys": ["TAVILY_API_KEY"],
        "optional_secret_env_keys": ["CRM_TOKEN"],
        "env_keys": ["MODEL", "REGION"],
    }


def test_a_setting_is_not_taken_for_a_secret_nor_a_login_for_a_setting():
    settings = ["KEYWORDS", "LLM_MAX_OUTPUT_TOKENS", "MAX_TOKENS", "PASS_MARK", "TOKEN_LIMIT"]
    secrets = ["API_TOKENS", "DB_PASS", "MINIMAX_TOKEN", "REDIS_URL", "TOKENIZER_KEY", "WEBHOOK"]
    found = needs.variables(f"os.environ['{name}']" for name in settings + secrets)
    assert found == {"env_keys": settings, "secret_env_keys": secrets}


def test_requirements_are_pinned_from_the_environment_and_never_guessed(project):
    site = ".venv/lib/python3.12/site-packages"
    for name, top in [("langgraph-prebuilt", "langgraph"), ("langgraph",) * 2, ("PyYAML", "yaml")]:
        project.write(f"{site}/{name}-1.2.dist-info/METADATA", f"Name: {name}\nVersion: 1.2\n")
        project.write(f"{site}/{name}-1.2.dist-info/RECORD", f"{top}/__init__.py,,\n")
        project.write(f"{site}/{top}/__init__.py", "")
    sources = {
        Path("main.py"): "import os, yaml, tools, acme, langgraph\nmodel = 'claude-sonnet-4-5'",
        Path("tools.py"): "from dotenv import load_dotenv",
    }
    assert needs.requirements(sources, [project.root / ".venv"]) == (
        ["PyYAML==1.2", "langchain-anthropic", "langgraph==1.2", "python-dotenv"],
        ["acme"],
    )
