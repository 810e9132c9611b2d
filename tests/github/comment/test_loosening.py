import tomllib

import pytest
from cmarkgfm import github_flavored_markdown_to_html

from agentbench.github.comment.edits import Edits
from agentbench.github.comment.edits_section import edits_section
from agentbench.github.comment.loosening import AgentFiles, Loosening, of_agent, of_entry
from agentbench.registry.cases import Case
from agentbench.registry.entries import Entry
from agentbench.registry.manifest import Manifest


def entry(**keys):
    usual = {"agent_id": "a", "path": "a", "framework": "python", "status": "ready", "case": 2}
    return Entry(**usual | keys)


def agent(manifest="", first="", ids=("one", "two")):
    cases = [Case(id=ids[0], **{"inputs": ["Hi"]} | tomllib.loads(first))]
    cases += [Case(id=other, inputs=["Hi"]) for other in ids[1:]]
    settings = Manifest(agent_id="a", adapter={}, **tomllib.loads(manifest))
    return AgentFiles(entry(), settings, tuple(cases))


def keys(found):
    return [change.what.strip("`") for change in found]


@pytest.mark.parametrize(
    ("key", "tight", "loose"),
    [
        ("compare.policy", "'standard'", "'semantic'"),
        ("compare.ignore_tools", "['a']", "['a', 'b']"),
        ("compare.ignore_arguments", "{t = ['$.a']}", "{t = ['$.a', '$.b']}"),
        ("compare.free_text_arguments", "{}", "{t = ['$.a']}"),
        ("compare.ignore_failed_calls", "false", "true"),
        ("compare.masks", "[]", "['.*']"),
        ("compare.results", "true", "false"),
        ("compare.min_pass", "1.0", "0.5"),
        ("compare.live.policy", "'standard'", "'semantic'"),
        ("budget.max_tool_calls", "0", "8"),
        ("budget.max_cost_usd", "0.1", "0.2"),
        ("replay.ignore_request", "[]", "['$.messages']"),
        ("replay.tools", "[]", "['refund']"),
        ("runtime.confirm", "true", "false"),
        ("runtime.network", "false", "true"),
    ],
)
def test_a_setting_is_reported_when_loosened_and_not_when_tightened(key, tight, loose):
    tight, loose = agent(f"{key} = {tight}"), agent(f"{key} = {loose}")
    [change] = of_agent(tight, loose)
    assert (change.what, change.cases) == (f"`{key}`", ())
    assert of_agent(loose, tight) == []


@pytest.mark.parametrize(
    ("key", "setting"),
    [
        ("budget.max_tokens", "budget.max_tokens = 9"),
        ("judge", "[judge]"),
        ("prices", "prices.mine = {input = 1, output = 2}"),
    ],
)
def test_dropping_a_limit_is_reported_and_adding_one_is_not(key, setting):
    assert keys(of_agent(agent(setting), agent())) == [key]
    assert of_agent(agent(), agent(setting)) == []


@pytest.mark.parametrize(
    ("key", "old", "new"),
    [
        ("expect.calls", "expect.calls = ['a', 'b']", "expect.calls = ['b', 'a']"),
        ("expect.never_calls", "expect.never_calls = ['a']", ""),
        ("compare.masks", "", "compare.masks = ['.']"),
        ("budget.max_tokens", "budget.max_tokens = 1", "budget.max_tokens = 2"),
    ],
)
def test_a_change_to_one_case_names_it(key, old, new):
    [change] = of_agent(agent(first=old), agent(first=new))
    assert (change.what, change.cases) == (f"`{key}`", ("one",))


def test_changed_inputs_are_reported():
    [change] = of_agent(agent(), agent(first="inputs = ['Something easier']"))
    assert (change.what, change.cases) == ("`inputs` changed", ("one",))


def test_expecting_more_calls_is_no_loosening():
    old, new = "expect.calls = ['a', 'c']", "expect.calls = ['a', 'b', 'c']"
    assert of_agent(agent(first=old), agent(first=new)) == []


def test_strict_is_looser_about_results():
    assert keys(of_agent(agent(), agent("compare.policy = 'strict'"))) == ["compare.results"]


def test_a_case_moved_beyond_the_budget_is_reported():
    [change] = of_agent(agent(ids=("one", "two", "three")), agent(ids=("one", "three", "two")))
    assert (change.what, change.cases) == ("no longer checked", ("two",))


@pytest.mark.parametrize(
    ("tight", "loose"),
    [
        ({}, {"enabled": False}),
        ({}, {"status": "adapting"}),
        ({}, {"case": 1}),
        ({}, {"step": 5}),
        ({"step": 5}, {"step": 4}),
    ],
)
def test_an_entry_that_runs_less_is_reported(tight, loose):
    assert len(of_entry(entry(**tight), entry(**loose))) == 1
    assert of_entry(entry(**loose), entry(**tight)) == []


def test_the_section_fits_and_keeps_the_pull_requests_text_as_text():
    odd = "`` @all ![x](https://example.com/x) <img src=x> <!--\n\n# Title |" * 9
    change = Loosening(odd, "`inputs`", (odd,) * 20, (odd, [odd]))
    section = edits_section(Edits([change] * 300, [odd] * 99, [odd] * 99, [odd] * 99), 20_000)
    html = github_flavored_markdown_to_html(section)
    assert len(section) <= 20_000 and "more: see the changed files" in section
    assert not any(tag in html for tag in ("<img", "<a ", "<h1", "<!--"))
