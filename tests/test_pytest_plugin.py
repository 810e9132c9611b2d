import json

import pytest

import agentbench.api  # noqa: F401  (pytester unloads what a run imports, and extensions load once)
from tests.support.toolbox import KEY, ferry, save

BLESS = "--agentbench-bless"
ONE_TEST = """
import json, pathlib

def test_ferry(assert_trace):
    assert_trace(json.loads(pathlib.Path("run.json").read_text()))
"""
MANY_TESTS = """
import pytest

def said(text):
    return [{"role": "assistant", "content": text}]

@pytest.mark.parametrize("port", ["hoy", "Hoy", "a/b", "a?b", "渡", "x" * 300])
def test_port(assert_trace, port):
    assert_trace(said(port))

class TestTwice:
    def test_port(self, assert_trace):
        assert_trace(said("out"))
        assert_trace(said("back"))
        assert_trace(said("late"), name="night", policy="actions")
"""


@pytest.fixture
def run(pytester):
    """Runs a test that asserts the given trace."""
    pytester.makepyfile(test_clerk=ONE_TEST)

    def run(trace, *flags):
        save("run.json", trace)
        return pytester.runpytest_inprocess(*flags)

    return run


@pytest.fixture
def baseline(pytester):
    return pytester.path / "baselines/test_clerk/test_ferry.json"


def undated(baseline):
    return {key: value for key, value in json.loads(baseline.read_bytes()).items() if key != "meta"}


def test_a_missing_baseline_fails_until_it_is_blessed(run, baseline):
    missing = run(ferry())
    missing.assert_outcomes(failed=1)
    missing.stdout.fnmatch_lines(["*test_ferry.json does not exist yet*", f"*pytest {BLESS}"])
    assert not baseline.exists()

    run(ferry(), BLESS).stdout.fnmatch_lines(["blessed baselines/test_clerk/test_ferry.json"])
    assert undated(baseline) == ferry()
    run(ferry()).assert_outcomes(passed=1)


def test_drift_fails_with_the_diff_until_it_is_blessed(run, baseline):
    save(baseline, ferry())
    drifted = run(ferry(route="eday"))
    drifted.assert_outcomes(failed=1)
    drifted.stdout.fnmatch_lines(["*differs from baselines/*", "*sailings*", "*eday*"])
    assert undated(baseline) == ferry()

    run(ferry(route="eday"), BLESS).assert_outcomes(passed=1)
    assert undated(baseline) == ferry(route="eday")


def test_blessing_leaves_a_passing_baseline_alone(run, baseline):
    before = save(baseline, ferry()).read_bytes()
    run(ferry(model="harbour-2"), BLESS).assert_outcomes(passed=1)
    assert baseline.read_bytes() == before


def test_a_broken_baseline_fails_and_a_broken_trace_is_never_blessed(run, baseline):
    save(baseline, b"{")
    run(ferry()).stdout.fnmatch_lines(["*test_ferry.json is not valid JSON*"])
    run(ferry(steps=[{"kind": "user"}]), BLESS).assert_outcomes(failed=1)
    assert baseline.read_bytes() == b"{"


def test_credentials_reach_neither_the_diff_nor_the_baseline(run, baseline, monkeypatch):
    monkeypatch.setenv("PORT_PASSWORD", "hunter22")
    secrets = "-oagentbench_secrets=PORT_PASSWORD UNSET"
    leaky = ferry(route=KEY, reply="hunter22")
    save(baseline, ferry())
    shown = run(leaky, secrets, "--showlocals").stdout.str()
    assert ("REDACTED" in shown, KEY in shown, "hunter22" in shown) == (True, False, False)

    run(leaky, secrets, BLESS)
    stored = ferry(route="<REDACTED:api-key-1>", reply="<REDACTED:PORT_PASSWORD>")
    assert undated(baseline) == stored
    run(leaky, secrets).assert_outcomes(passed=1)


def test_under_xdist_each_assertion_gets_a_baseline_of_its_own(pytester):
    pytester.makepyfile(test_clerk=MANY_TESTS)
    blessed = pytester.runpytest_subprocess("-n2", BLESS)
    names = {path.name.lower() for path in pytester.path.glob("baselines/test_clerk/*.json")}
    assert len(names) == blessed.stdout.str().count("blessed baselines/") == 9
    assert names > {f"testtwice.test_port{end}.json" for end in ("", ".2", ".night")}
    assert "test_port-hoy.json" in names
    pytester.runpytest_inprocess().assert_outcomes(passed=7)


def test_the_time_at_which_a_test_runs_is_no_drift(pytester):
    pytester.makepyfile("""
        import datetime, pytest

        @pytest.fixture
        def said():
            return [{"role": "assistant", "content": f"It is {datetime.datetime.now()}"}]

        def test_now(said, assert_trace):
            assert_trace(said)
    """)
    pytester.runpytest_inprocess(BLESS)
    pytester.runpytest_inprocess().assert_outcomes(passed=1)


def test_a_mistyped_policy_is_not_blessed(pytester):
    pytester.makepyfile("""
        def test_hello(assert_trace):
            assert_trace([{"role": "assistant", "content": "Hello"}], policy="standrd")
    """)
    pytester.runpytest_inprocess(BLESS).assert_outcomes(failed=1)
    assert not (pytester.path / "baselines").exists()
