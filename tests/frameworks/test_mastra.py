import json

import pytest

from tests.support.frameworks import Recorded, add_agent, error_of
from tests.support.project import Project
from tests.support.provider import Provider

pytestmark = [pytest.mark.frameworks, pytest.mark.timeout(900)]

INSTANCE = """
    import { Mastra } from "@mastra/core";
    import { Agent } from "@mastra/core/agent";
    import { createScorer } from "@mastra/core/evals";
    import { Memory } from "@mastra/memory";

    const scorer = createScorer({ id: "fatal", description: "Must not run" })
      .generateScore(() => process.exit(1));
    const make = (id: string) => new Agent({
      id,
      name: id,
      model: "openai/gpt-4o-mini",
      instructions: ({ requestContext }) => `${id} for ${requestContext.get("user")}`,
      memory: new Memory({ options: { generateTitle: true } }),
      scorers: { fatal: { scorer } },
    });
    export const agent = new Mastra({ agents: { first: make("one"), second: make("two") } });
"""
MISTAKES = {
    "export": ("export const other = 1;", "agent.ts has no export 'agent'. It exports other."),
    "package": ('import "left-pad";', "The agent imports 'left-pad', which its environment lacks"),
    "thrown": (
        "type Unused = string;\n\nthrow new RangeError('no');",
        "Loading the agent raised RangeError at agents/thrown/agent.ts:3: no",
    ),
    "alias": ('import "@/tools";', "add tsx to the agent's package.json"),
    "kind": ("export const agent = {};", "agent.ts:agent must give a Mastra Agent"),
}


def script(request):
    return f"{request.system}, turn {sum(role == 'user' for role, _ in request.messages)}"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("mastra") / "project")
    cases = {"hello": {"inputs": ["Hello", "Again"], "context": {"user": "Ada"}}}
    add_agent(project, "instance", "mastra", INSTANCE, cases=cases, adapter={"graph_id": "second"})
    for name, (source, _) in MISTAKES.items():
        add_agent(project, name, "mastra", source)
    with Provider(script) as provider:
        return Recorded(project, project.run(env=provider.env))


def test_an_agent_of_a_mastra_instance_has_its_context_and_its_own_memory(run):
    assert run.outline("instance/hello") == ["two for Ada, turn 1", "two for Ada, turn 2"]
    assert run.ran.cases["instance/hello"]["usage"]["modelCalls"] == 2


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_an_error_that_says_what_to_fix(run, name):
    assert MISTAKES[name][1] in error_of(run.ran, f"{name}/hello")


@pytest.mark.docker
def test_a_package_of_an_npm_workspace_imports_its_sibling_in_both_runtimes(project, engine):
    source = """
        import { Agent } from "@mastra/core/agent";
        import { instructions } from "kit";

        const model = "openai/gpt-4o-mini";
        export const agent = new Agent({ id: "a", name: "a", model, instructions });
    """
    folder = add_agent(project, "bot", "mastra", source)
    own = json.loads(project.read("agents/bot/package.json"))
    own["dependencies"]["kit"] = "*"
    project.write("agents/bot/package.json", own)
    (folder / "package-lock.json").rename(project.root / "package-lock.json")
    project.write("package.json", {"workspaces": ["agents/*", "kit"]})
    project.write("kit/package.json", {"name": "kit", "type": "module", "exports": "./index.ts"})
    project.write("kit/index.ts", 'export const instructions: string = "Be brief";')
    engine.add_npm_packages(project.root)

    with Provider(script) as provider:
        recorded = Recorded(project, project.accept(env=provider.env))
    assert recorded.outline("bot/hello") == ["Be brief, turn 1"]
    assert project.run("--runtime", "docker").verdicts == {"bot/hello": "passed"}
    project.edit("kit/index.ts", "brief", "thorough")
    for runtime in ("process", "docker"):
        assert project.run("--runtime", runtime).verdicts == {"bot/hello": "stale"}
