"""A project blessed with a released agentbench stays green after an upgrade, with no key.

084646b/ was recorded and blessed by that commit, against a scripted provider and with the clock
set back 45 days. 084646b-report/ is the report that it wrote after the edits in `EDITS`.
Neither is ever edited or recorded again.
"""

import json
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CASES = [
    "streams/chat",
    "streams/responses",
    "streams/anthropic",
    "refunds/refund",
    "shop/order",
    "lookalikes/stock",
    "tickets/ticket",
]
EDITS = [
    ("refunds/agent.py", "AMOUNT = 50", "AMOUNT = 45"),
    ("streams/agent.py", "You report the weather.", "You report the weather briefly."),
    ("tickets/cases.toml", '"ticket"', '"late-parcel"'),
]


@pytest.fixture
def old(project):
    shutil.copytree(HERE / "084646b", project.root, dirs_exist_ok=True)
    return project


def test_every_case_passes_with_no_key_and_no_file_changes(old):
    before = old.snapshot()
    ran = old.run()
    assert ran.verdicts == dict.fromkeys(CASES, "passed"), [
        (case.get("problems"), case.get("miss"), case["differences"]) for case in ran.cases.values()
    ]
    assert ran.code == 0
    assert not any(case.get("spentUsd") for case in ran.cases.values())
    judged = {name for name, case in ran.cases.items() if "judgement" in case}
    assert judged == {"refunds/refund", "shop/order", "lookalikes/stock"}
    assert old.snapshot() == before


def test_a_change_is_still_caught(old):
    for edit in EDITS[:2]:
        old.edit(*edit)
    old.edit("shop/agent.py", '"price": price}, renewed', '"price": 1}, renewed')
    old.edit("lookalikes/agent.py", "db.shop.test", "copy.shop.test")
    old.edit("tickets/agent.py", "Opened ticket", "Closed ticket")
    assert old.run().verdicts == dict.fromkeys(CASES, "stale") | {"tickets/ticket": "drifted"}


def test_an_old_report_is_shown_and_blessed_and_the_result_is_green(old):
    shutil.copytree(HERE / "084646b-report", old.root / "agentbench-report")
    for edit in EDITS:
        old.edit(*edit)
    shown = old.cli("view", "--no-view", "--out", "page.html")
    assert shown.code == 0, shown.err
    assert "late-parcel" in old.read("page.html")

    blessed = old.cli("bless", "--all", "--force")
    assert blessed.code == 0, blessed.err
    for case in json.loads(old.read("agentbench-report/result.json"))["cases"]:
        for file in case.get("files", ()):
            folder = {"baseline": "baselines", "cassette": "cassettes", "judge": "cassettes/judge"}
            path = old.root / case["agent"] / folder[file["kind"]] / file["name"]
            if file.get("source"):
                assert path.read_text() == old.read(f"agentbench-report/{file['source']}")
            else:
                assert not path.exists()

    shutil.rmtree(old.root / "agentbench-report")
    assert old.run().verdicts == dict.fromkeys([*CASES[:-1], "tickets/late-parcel"], "passed")


def test_cassettes_that_an_old_run_paid_for_are_still_used(old):
    shutil.copytree(HERE / "084646b-report", old.root / "agentbench-report")
    old.edit(*EDITS[1])
    assert old.run("streams").verdicts == dict.fromkeys(CASES[:3], "rerecorded")


def test_the_report_says_once_how_to_record_again_and_that_gives_every_feature(old):
    assert old.cli("run").out.count("--mode record") == 1
    assert old.accept("tickets", "--mode", "record").verdicts == {"tickets/ticket": "rerecorded"}
    [case] = old.run("tickets").cases.values()
    assert (case["verdict"], case.get("missingFeatures")) == ("passed", None)
