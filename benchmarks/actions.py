"""How well the `actions` policy tells a good trial of a task from a bad one.

The trials are tau-bench's, in the folder that AGENTBENCH_TEST_DATA names. Each rewarded trial is
taken as the baseline for every other trial of its task.
"""

import csv
import os
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from agentbench.compare.policy import Policy
from agentbench.compare.traces import compare
from agentbench.files import read_json
from agentbench.trace.load import load_trace
from agentbench.trace.model import Trace
from benchmarks.table import Row

IGNORED = ("get_*", "search_*", "list_*", "calculate", "think", "transfer_to_human_agents")
ACTIONS = Policy(policy="actions", ignore_tools=IGNORED)
LESS_FAILURES = Policy(policy="actions", ignore_tools=IGNORED, ignore_failed_calls=True)
POLICIES = {
    "`actions`, failed calls ignored": LESS_FAILURES,
    "`actions`": ACTIONS,
    "`actions`, no tool ignored": Policy(policy="actions"),
    "`strict`": Policy(policy="strict", ignore_tools=IGNORED),
}


class Pair(NamedTuple):
    baseline: Trace
    recording: Trace
    rewarded: bool  # the recording was
    writes: bool  # the task's reference solution changes something


def pairs(corpus: Path) -> Iterator[Pair]:
    tasks = read_json(corpus / "trajectory-tasks.json")
    trials = defaultdict(list)
    with open(corpus / "trajectories" / "index.csv", encoding="utf-8", newline="") as index:
        for row in csv.DictReader(index):
            trace = load_trace(corpus / "trajectories" / row["file"])
            trials[row["task"]].append((trace, float(row["reward"]) == 1))
    for task, runs in trials.items():
        reference = tasks[task].get("evaluation_criteria", tasks[task])["actions"]
        tools = [action["name"] for action in reference]
        writes = any(not any(fnmatchcase(tool, glob) for glob in IGNORED) for tool in tools)
        for (baseline, good), (recording, rewarded) in permutations(runs, 2):
            if good:
                yield Pair(baseline, recording, rewarded, writes)


def correct(group: list[Pair], policy: Policy) -> int:
    """How many rewarded trials pass, plus how many others are flagged."""
    return sum(compare(p.baseline, p.recording, policy).identical == p.rewarded for p in group)


def rows(corpus: Path) -> Iterator[Row]:
    every = list(pairs(corpus))
    scopes = {"all tasks": every, "tasks that write": [pair for pair in every if pair.writes]}
    for name, policy in POLICIES.items():
        for scope, scoped in scopes.items():
            for rewarded, work in ((False, "unrewarded flagged"), (True, "rewarded passed")):
                group = [pair for pair in scoped if pair.rewarded == rewarded]
                right = correct(group, policy)
                share, judged = right / len(group), policy in (ACTIONS, LESS_FAILURES)
                yield Row(
                    f"{name}, {scope}: {work}",
                    f"{right} of {len(group)}",
                    f"{share:.1%}",
                    "at least 90%" if judged else "",
                    share >= 0.9 if judged else None,
                )


def measure() -> list[Row]:
    data = os.environ.get("AGENTBENCH_TEST_DATA")
    if not data:
        return [Row("`actions` on tau-bench", "AGENTBENCH_TEST_DATA is not set", "", "", None)]
    return list(rows(Path(data) / "corpus"))
