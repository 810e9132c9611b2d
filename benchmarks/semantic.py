"""How often the `semantic` policy is wrong, and what it costs.

    python -m benchmarks.semantic [FILE [MODEL]]

lists every mistake. A file in replies/ holds `[[replies]]`, each with a `baseline`, a `reworded`
text that means the same, and changes as `[kind, old, new]`. Those in `edits` are made to the
baseline, and those in `hidden` to the rewording. Each result is compared with the baseline.

A .jsonl file holds one pair a line, as do the two outside sets in the folder that
AGENTBENCH_TEST_DATA names.
"""

import json
import os
import resource
import statistics
import sys
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from agentbench.semantic.meaning import load_model, meaning_check
from benchmarks.table import Row

HELD_OUT = Path(__file__).parent / "replies" / "held-out.toml"
OUTSIDE_SETS = {"reply-pairs.jsonl": "other model-written replies", "paws-dev.jsonl": "PAWS"}
FACT_KINDS = ("amount", "currency", "unit", "date", "id")


class Pair(NamedTuple):
    form: str
    change: str | None  # None for a rewording
    baseline: str
    recording: str


class Outcome(NamedTuple):
    pair: Pair
    reason: str | None
    seconds: float  # of CPU time

    @property
    def wrong(self) -> bool:
        return bool(self.pair.change) != bool(self.reason)


def pairs(path: Path) -> Iterator[Pair]:
    if path.suffix == ".jsonl":
        for pair in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            form = "not English" if "non_english" in pair.get("tags", ()) else "English"
            change = None if pair["equivalent"] else pair.get("kind", "changed")
            yield Pair(form, change, pair["baseline"], pair["current"])
        return
    for reply in tomllib.loads(path.read_text(encoding="utf-8"))["replies"]:
        form, baseline = reply["form"], reply["baseline"]
        yield Pair(form, None, baseline, reply["reworded"])
        for key, text in (("edits", baseline), ("hidden", reply["reworded"])):
            for kind, old, new in reply[key]:
                if old not in text:
                    raise ValueError(f"{path}: {old!r} is not in {text!r}")
                yield Pair(form, kind, baseline, text.replace(old, new, 1))


def judge_pairs(path: Path, model: str | None) -> tuple[list[Outcome], float]:
    """The outcomes, and this process's peak memory in GB."""
    check, entailment = meaning_check(model, Path.cwd()), load_model(model, Path.cwd())
    outcomes = []
    for pair in pairs(path):
        entailment.probability.cache_clear()  # pairs share sentences
        start = time.process_time()
        reason = check(pair.baseline, pair.recording)
        outcomes.append(Outcome(pair, reason, time.process_time() - start))
    unit = 1 if sys.platform == "darwin" else 1024
    return outcomes, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def rows(outcomes: list[Outcome], memory: float) -> list[Row]:
    changed = [outcome for outcome in outcomes if outcome.pair.change]
    facts = [outcome for outcome in changed if outcome.pair.change in FACT_KINDS]
    reworded = [outcome for outcome in outcomes if not outcome.pair.change]

    def rate(work: str, group: list[Outcome], most: float) -> Row:
        wrong = sum(outcome.wrong for outcome in group)
        share, target = wrong / len(group), f"at most {most:.0%}"
        return Row(work, f"{wrong} of {len(group)}", f"{share:.1%}", target, share <= most)

    def median(work: str, group: list[Outcome]) -> Row:
        ms = 1000 * statistics.median(outcome.seconds for outcome in group)
        return Row(work, f"{len(group)} pairs, one core", f"{ms:.0f} ms", "250 ms", ms <= 250)

    return [
        rate("`semantic`, changed replies that pass", changed, 0.02),
        rate("`semantic`, changed amounts, currencies, units, dates or ids that pass", facts, 0),
        rate("`semantic`, rewordings that fail", reworded, 0.2),
        median("`semantic`, median CPU time of a pair", outcomes),
        median("`semantic`, median CPU time of a rewording", reworded),
        Row(
            "`semantic`, peak memory", "whole process", f"{memory:.2f} GB", "1.3 GB", memory <= 1.3
        ),
    ]


def outside_rows(label: str, outcomes: list[Outcome]) -> list[Row]:
    """The targets were set for our own pairs, so these have none."""
    measured = []
    for work, changed in (("changed replies that pass", True), ("rewordings that fail", False)):
        group = [outcome for outcome in outcomes if bool(outcome.pair.change) == changed]
        wrong, name = sum(outcome.wrong for outcome in group), f"`semantic`, {label}, {work}"
        measured.append(
            Row(name, f"{wrong} of {len(group)}", f"{wrong / len(group):.1%}", "", None)
        )
    return measured


def measure() -> list[Row]:
    # In a new process, so that the memory is the policy's alone.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        measured = rows(*pool.submit(judge_pairs, HELD_OUT, None).result())
        data = os.environ.get("AGENTBENCH_TEST_DATA")
        for name, label in OUTSIDE_SETS.items() if data else ():
            outcomes, _ = pool.submit(judge_pairs, Path(data, "corpus", name), None).result()
            measured += outside_rows(label, outcomes)
    return measured


def main(path: str | Path = HELD_OUT, model: str | None = None) -> None:
    outcomes, memory = judge_pairs(Path(path), model)
    groups = Counter(o.pair.change or f"reworded {o.pair.form}" for o in outcomes)
    mistakes: Counter[str] = Counter()
    for pair, reason, _ in (outcome for outcome in outcomes if outcome.wrong):
        group = pair.change or f"reworded {pair.form}"
        mistakes[group] += 1
        print(f"{group}: {reason or 'passed'}\n  - {pair.baseline!r}\n  + {pair.recording!r}")
    for group, size in sorted(groups.items()):
        print(f"{group}: {mistakes[group]} of {size} wrong")
    outside = Path(path).suffix == ".jsonl"
    for row in outside_rows(Path(path).name, outcomes) if outside else rows(outcomes, memory):
        print(f"{row.work}: {row.figure} ({row.measured})")


if __name__ == "__main__":
    main(*sys.argv[1:])
