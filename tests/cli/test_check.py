import json
import os
from pathlib import Path

import pytest

from tests.support.toolbox import KEY, ferry, save, saved


@pytest.fixture
def check(cli):
    """Checks a bench in the current folder, given each case's baseline and recording."""
    cli("init", "harbour", "--out", ".")

    def check(**cases):
        for name, sides in cases.items():
            for folder, content in zip(("baselines", "recordings"), sides, strict=True):
                if content is not None:
                    save(f"{folder}/{name}.json", content)
        return cli("check", "--json")

    return check


def test_each_pair_gets_its_verdict(check):
    ran = check(
        same=(ferry(), ferry()),
        later=(ferry(), ferry(meta={"run": 2}, model="harbour-2")),
        changed=(ferry(route=1), ferry(route=True)),
        fresh=(None, ferry()),
        gone=(ferry(), None),
        torn=(ferry(), b"{"),
        both_torn=(b"{", b"{"),
    )
    assert (ran.code, ran.json["ok"], ran.json["complete"]) == (1, False, True)
    assert {case["case"]: case["verdict"] for case in ran.json["cases"]} == {
        "same": "passed",
        "later": "passed",
        "changed": "drifted",
        "fresh": "new",
        "gone": "removed",
        "torn": "error",
        "both_torn": "error",
    }
    assert "recordings/torn.json is not valid JSON" in ran.cases["harbour/torn"]["problems"][0]


def test_a_change_to_any_part_of_a_call_is_drift_but_its_latency_is_not(check):
    def calling(**change):
        call = {"name": "fare", "arguments": {}, "result": [1], "latencyMs": 5} | change
        return ferry(steps=[{"kind": "assistant", "toolCalls": [call]}])

    changes = {"name": "other", "arguments": {"a": 1}, "result": [True], "error": True}
    pairs = {key: (calling(), calling(**{key: value})) for key, value in changes.items()}
    ran = check(**pairs, slower=(calling(), calling(latencyMs=9)))
    assert [name for name, verdict in ran.verdicts.items() if verdict != "drifted"] == [
        "harbour/slower"
    ]


def test_blessing_the_report_turns_the_check_green(check, cli):
    check(changed=(ferry(), ferry("eday")), fresh=(None, ferry()), gone=(ferry(), None))
    assert cli("bless", "--all", "--force").code == 0
    assert sorted(os.listdir("baselines")) == [".gitkeep", "changed.json", "fresh.json"]
    assert saved("baselines/changed.json") == ferry("eday")
    assert check().code == 0


def test_a_bench_with_no_recordings_cannot_pass(check):
    ran = check(gone=(ferry(), None))
    assert (ran.code, "holds no recording" in ran.err) == (2, True)


def test_the_benchs_own_policy_is_used(check):
    save("bench.json", {"name": "harbour", "compare": {"policy": "actions"}})
    assert check(reworded=(ferry(), ferry(reply="Nine forty."))).code == 0


def test_no_file_of_the_report_holds_a_credential(check):
    keyed = ferry(route=KEY)
    escaped = json.dumps(keyed).replace("sk-", r"\u0073k-").encode()
    wide = json.dumps(keyed).encode("utf-16-le")
    check(escaped=(escaped, escaped), wide=(wide, wide))
    check(
        same=(keyed | {"model": KEY}, keyed), changed=(keyed, ferry(reply=KEY)), fresh=(None, keyed)
    )
    written = [path for path in Path("agentbench-report").rglob("*") if path.is_file()]
    assert len(written) > 6
    assert [
        path for path in written if KEY[3:].encode() in path.read_bytes().replace(b"\0", b"")
    ] == []


def test_what_the_tolerances_let_through_is_named(check):
    bench = saved("bench.json") | {"tolerances": {"extraFrames": 1}}
    save("bench.json", bench)
    longer = ferry()
    longer["steps"].append({"kind": "assistant", "toolCalls": [{"name": "delete_account"}]})
    ran = check(hoy=(ferry(), longer))
    warning = "hoy passes within bench.json's tolerances: step added (delete_account)."
    assert (ran.code, ran.json["warnings"], warning in ran.err) == (0, [warning], True)
