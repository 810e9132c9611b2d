import tomllib

import pytest

from agentbench.errors import InvalidFileError
from agentbench.registry.edit import add_cases, add_entry, set_entry

REGISTRY = """\
# Our agents
schema_version = "defuzex-bench.registry.v1"

[[agents]]
agent_id = "first"
status   = "adapting"   # until it is certified

# The second one
[[agents]]
agent_id = "second"
status = 'adapting'
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(("agent", "quote"), [("first", '"'), ("second", "'")])
def test_setting_a_key_changes_one_word(tmp_path, ending, mark, agent, quote):
    path, text = tmp_path / "registry.toml", mark + REGISTRY.replace("\n", ending)
    path.write_bytes(text.encode())
    set_entry(path, agent, "status", "ready")
    assert path.read_bytes() == text.replace(f"{quote}adapting", f"{quote}ready").encode()


def test_a_new_key_goes_in_its_own_entry_with_the_file_s_line_endings(tmp_path):
    path = tmp_path / "registry.toml"
    path.write_bytes(REGISTRY.replace("\n", "\r\n").encode())
    set_entry(path, "first", "case", 3)
    data = path.read_bytes()
    assert [entry.get("case") for entry in tomllib.loads(data.decode())["agents"]] == [3, None]
    assert data.count(b"\n") == data.count(b"\r\n")
    assert b"case = 3\r\n\r\n# The second one" in data


def test_an_unknown_agent_is_refused(tmp_path):
    path = tmp_path / "registry.toml"
    path.write_text(REGISTRY)
    with pytest.raises(InvalidFileError, match="has no agent 'third'"):
        set_entry(path, "third", "status", "ready")


def test_a_linked_registry_stays_a_link(tmp_path):
    real, link = tmp_path / "real.toml", tmp_path / "registry.toml"
    real.write_text(REGISTRY)
    link.symlink_to(real)
    set_entry(link, "first", "status", "ready")
    assert link.is_symlink() and '"ready"' in real.read_text()


@pytest.mark.parametrize("before", [REGISTRY, REGISTRY.rstrip(), 'agents = [{agent_id = "a"}]\n'])
def test_an_entry_is_added_after_the_others(tmp_path, before):
    path = tmp_path / "registry.toml"
    path.write_text(before)
    add_entry(path, {"agent_id": "new", "case": 1})
    agents = tomllib.loads(path.read_text())["agents"]
    assert agents == [*tomllib.loads(before)["agents"], {"agent_id": "new", "case": 1}]


def test_any_text_survives_as_an_input(tmp_path):
    path = tmp_path / "cases.toml"
    inputs = ['"""\n[[cases]]\\e \x1b\x00\x7f\u2028 é 😀', {"a b": [1, {"c": True}]}, "long " * 30]
    cases = [{"id": "odd", "inputs": inputs, "expect": {"calls": ["a"]}}]
    add_cases(path, cases, "For review.")
    assert tomllib.loads(path.read_text(encoding="utf-8")) == {"cases": cases}
