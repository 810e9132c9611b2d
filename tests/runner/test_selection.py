"""Cases that are left out, and cases that are renamed."""

from tests.support.clerk import CLERK, clerk_model
from tests.support.provider import Provider

ECHO = "def respond(message): return message\n"


def test_a_skipped_case_gives_its_reason_keeps_its_baseline_and_runs_when_named(project):
    project.agent("shop", ECHO, cases={"a": ["1"], "b": ["2"]})
    project.accept()
    project.agent("shop", ECHO, cases={"a": ["1"], "b": {"inputs": ["3"], "skip": "API is down"}})
    ran = project.run()
    assert (ran.code, ran.verdicts["shop/b"], ran.json["warnings"]) == (0, "skipped", [])
    assert ran.cases["shop/b"]["skipReason"] == "API is down"
    assert project.run("shop/b").verdicts == {"shop/b": "drifted"}


def test_a_run_in_which_every_case_is_skipped_fails(project):
    project.agent("shop", ECHO, cases={"a": {"inputs": ["1"], "skip": "later"}})
    assert project.run().code == 1


def test_a_blessed_case_that_is_pushed_beyond_the_budget_is_warned_of(project):
    project.agent("shop", ECHO, cases={"old": ["1"]})
    project.accept()
    project.agent("shop", ECHO, cases={"first": ["0"], "old": ["1"], "late": ["2"]}, case=1)
    ran = project.accept()
    [warning] = ran.json["warnings"]
    assert "leaves out shop/old, so its baseline is no longer checked. Set case = 2" in warning
    assert ran.cases["shop/late"]["beyondBudget"] == 3
    green = project.cli("run")
    assert (green.code, (green.out + green.err).count("no longer checked")) == (0, 1)


def test_a_renamed_case_keeps_its_baseline_and_cassette(project):
    folder = project.agent("shop", CLERK, cases={"old": ["My order"], "gone": ["Hello"]})
    with Provider(clerk_model) as provider:
        project.accept(env=provider.env)
    cassette = (folder / "cassettes/old.json").read_bytes()
    project.agent("shop", CLERK, cases={"new": ["My order"]})
    ran = project.accept()
    assert ran.verdicts == {"shop/new": "rerecorded", "shop/gone": "removed"}
    case = ran.cases["shop/new"]
    assert (case["renamedFrom"], case["traffic"]) == ("old", "replayed")
    assert [path.name for path in folder.glob("*/*.json")] == ["new.json"] * 2
    assert (folder / "cassettes/new.json").read_bytes() == cassette
    assert project.run().verdicts == {"shop/new": "passed"}


def test_a_renamed_case_is_still_compared(project):
    project.agent("shop", ECHO, cases={"refund-a": ["1"], "track-a": ["1"]})
    project.accept()
    changed = "def respond(message): return 'No'\n"
    project.agent("shop", changed, cases={"track-b": ["1"], "refund-b": ["1"]})
    found = {name: (c["verdict"], c["renamedFrom"]) for name, c in project.run().cases.items()}
    assert found == {
        "shop/track-b": ("drifted", "track-a"),
        "shop/refund-b": ("drifted", "refund-a"),
    }
