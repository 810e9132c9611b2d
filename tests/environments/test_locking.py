import pytest

from agentbench.environments import find_project
from agentbench.environments.node import node_plan
from agentbench.environments.python_plan import as_buildable
from tests.support.slots import command, load

LOCKS = {
    "package-lock.json": '{{"packages": {{"": {{"dependencies": {{"ms": "{}"}}}}}}}}',
    "pnpm-lock.yaml": "importers:\n  .:\n    dependencies:\n      ms:\n        specifier: {}\n",
    "yarn.lock": 'ms@{}:\n  version "2.1.3"\n',
}


@pytest.mark.parametrize(
    ("ranges", "manager", "used"),
    [
        ({"package-lock.json": "^1.0.0", "pnpm-lock.yaml": "^2.1.0"}, None, "pnpm-lock.yaml"),
        ({"package-lock.json": "^2.1.0", "pnpm-lock.yaml": "^2.1.0"}, None, "pnpm-lock.yaml"),
        ({"package-lock.json": "^2.1.0", "pnpm-lock.yaml": "^1.0.0"}, None, "package-lock.json"),
        ({"package-lock.json": "^1.0.0", "yarn.lock": "^2.1.0"}, None, "yarn.lock"),
        ({"package-lock.json": "^2.1.0", "yarn.lock": "^2.1.0"}, "yarn@1.22.0", "yarn.lock"),
    ],
)
def test_of_two_lock_files_the_one_in_use_is_installed(project, ranges, manager, used):
    project.agent("bot", manifest=command("node", "agent.js"))
    project.write("package.json", {"dependencies": {"ms": "^2.1.0"}, "packageManager": manager})
    for name, locked in ranges.items():
        project.write(name, LOCKS[name].format(locked))
    plan = node_plan(find_project(load(project)))
    assert {path.name for path in plan.files} == {"package.json", used}
    assert plan.install[0][0] == ("pnpm" if used == "pnpm-lock.yaml" else "npm")


@pytest.mark.parametrize(
    "build",
    [
        '[build-system]\nbuild-backend = "poetry.masonry.api"',
        '[build-system]\nbuild-backend = "poetry.core.mason"',
    ],
)
def test_a_poetry_project_is_read_by_poetry_whatever_backend_it_names(project, build):
    project.write("pyproject.toml", f'[tool.poetry.dependencies]\nsix = "*"\n{build}')
    assert b'build-backend = "poetry.core.masonry.api"' in as_buildable(project.root)
