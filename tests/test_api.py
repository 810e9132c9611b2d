import subprocess
import sys
from datetime import date

import pytest
from openai.types.chat import ChatCompletionMessage

import agentbench
from agentbench import AgentbenchError, Policy, Trace, compare_traces, format_report, load_trace
from tests.support.dialects import CHAT, STEPS
from tests.support.entailment import default_model
from tests.support.toolbox import KEY, ferry, save


def test_the_public_names_are_few_and_all_load():
    public = ["AgentbenchError", "Comparison", "Policy", "Trace"]
    public += ["check_trace", "compare_traces", "format_report", "load_trace"]
    assert dir(agentbench) == [getattr(agentbench, name).__name__ for name in public] == public


def test_importing_the_package_and_its_plugin_loads_nothing_heavy():
    script = "import sys, agentbench.pytest_plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pydantic" not in loaded
    assert {name for name in loaded if "agentbench." in name} == {"agentbench.pytest_plugin"}


def test_drift_is_found_and_reported_as_plain_text(tmp_path):
    baseline = load_trace(str(save(tmp_path / "ferry.json", ferry())))
    assert compare_traces(baseline, Trace(**ferry(model="other"))).identical
    comparison = compare_traces(baseline, ferry(route="eday"))
    (difference,) = comparison.differences
    assert (difference.kind, difference.tool) == ("argument_changed", "sailings")
    assert (difference.baseline.value, difference.recording.value) == ("hoy", "eday")
    report = format_report(comparison)
    assert ("hoy" in report, "eday" in report, "\x1b" in report) == (True, True, False)


def test_a_policy_is_a_name_or_has_adjustments():
    assert compare_traces(ferry(), ferry(reply="At nine forty."), "actions").identical
    loose = Policy(ignore_arguments={"sailings": ["$.route"]})
    assert compare_traces(ferry(), ferry(route="eday"), loose).identical


@pytest.mark.semantic
def test_the_semantic_policy_passes_a_rewording_but_not_another_meaning():
    default_model()

    def same(reply):
        return compare_traces(ferry(), ferry(reply=reply), "semantic").identical

    assert same("The next sailing leaves at 09:40.")
    assert not same("The next sailing is at 11:15.")
    assert not same("There is no sailing at 09:40.")


def test_an_sdks_own_message_objects_are_a_trace():
    messages = [ChatCompletionMessage(**m) if m["role"] == "assistant" else m for m in CHAT]
    assert compare_traces({"name": "ferry", "steps": STEPS}, messages, "standard").identical


def test_python_values_compare_as_they_would_be_stored():
    held = Trace(**ferry(route=(date(2026, 3, 4), {"b", "a"})))
    assert compare_traces(ferry(route=["2026-03-04", ["a", "b"]]), held).identical


def test_a_report_shows_no_credential():
    report = format_report(compare_traces(ferry(), ferry(route=KEY)))
    assert (KEY in report, "REDACTED" in report) == (False, True)


@pytest.mark.parametrize(
    ("recording", "policy", "message"),
    [
        (ferry(), "loose", "policy must be 'strict'"),
        ("ferry.json", "strict", "Use load_trace"),
        (ferry(route=float("nan")), "strict", "recording cannot be stored as JSON"),
        (ferry(route=object()), "strict", "recording cannot be stored as JSON"),
        ({"name": "ferry"}, "strict", "recording: steps is missing"),
    ],
)
def test_bad_input_raises_our_error(recording, policy, message):
    with pytest.raises(AgentbenchError, match=message):
        compare_traces(ferry(), recording, policy)
