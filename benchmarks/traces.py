"""Start-up, `check` beside deepdiff, and `compare` on long traces."""

import json
import os
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import PIPE, run
from typing import Any
from unittest.mock import patch

from agentbench.files import dump_json
from agentbench.trace.load import load_trace
from benchmarks.table import Row, time_command

Data = dict[str, Any]

AGENTBENCH = Path(sys.executable).with_name("agentbench")
PAIRS, STEPS, EDITS = 1000, 10_000, 100
_PARSE = "import json, sys\nfor path in sys.argv[1:]: json.load(open(path, encoding='utf-8'))"
_DEEPDIFF = """
import json, pathlib
from deepdiff import DeepDiff
for old in pathlib.Path("baselines").iterdir():
    new = pathlib.Path("recordings", old.name)
    print(DeepDiff(*(json.loads(path.read_bytes())["steps"] for path in (old, new))).pretty())
"""
_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ):
        # An installed package has its bytecode. A checkout and its environment may not.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{scratch}/bytecode"
        return [_start_up(), *_check(Path(scratch)), *_compare(Path(scratch))]


def _start_up() -> Row:
    ours = time_command([AGENTBENCH, "--help"], runs=15)
    python = time_command([sys.executable, "-c", "import json"], runs=15)
    measured = f"{ours * 1000:.0f} ms; importing json {python * 1000:.0f} ms"
    return Row("`--help`", measured, f"{ours / python:.1f} times", "at most 4", ours <= 4 * python)


def _check(scratch: Path) -> Iterator[Row]:
    folder = os.environ.get("AGENTBENCH_TEST_DATA")
    if not folder:
        yield Row("`check`", "not measured: AGENTBENCH_TEST_DATA is unset", "", "", None)
        return
    real = [
        load_trace(p).to_dict() for p in sorted(Path(folder).glob("corpus/trajectories/*.json"))
    ]
    changes: list[tuple[str, Callable[[Data], Data], int, int]] = [
        ("identical", lambda trace: trace, 0, 5),
        ("identical but for `meta`", _recorded_later, 0, 5),
        ("drifted", _drifted, 1, 2),
    ]
    run([sys.executable, "-c", "import deepdiff"], check=True)  # writes its bytecode
    command = [AGENTBENCH, "check", "--no-view"]
    for number, (kind, change, code, target) in enumerate(changes):
        bench = _bench(scratch / f"bench-{number}", real, change, PAIRS)
        ours = time_command(command, cwd=bench, code=code)
        theirs = time_command([sys.executable, "-c", _DEEPDIFF], cwd=bench, runs=1)
        yield Row(
            f"`check`, {PAIRS:,} pairs of real conversations, {kind}",
            f"{ours:.2f} s with reports; deepdiff {theirs:.2f} s",
            f"{theirs / ours:.1f} times faster",
            f"at least {target}",
            theirs >= target * ours,
        )
    benches = [_bench(scratch / f"{n}", real, _recorded_later, n) for n in (PAIRS, 10 * PAIRS)]
    few, many = (time_command(command, cwd=bench, runs=1) for bench in benches)
    yield _tenfold("`check`, ten times the pairs", few, many)
    low, high = (_peak_megabytes(command, bench) for bench in benches)
    sizes = [sum(p.stat().st_size for p in b.glob("*s/*.json")) / 1e6 for b in benches]
    growth = (high - low) / (sizes[1] - sizes[0])
    yield Row(
        "`check`, memory for ten times the pairs",
        f"{low:.0f} MB for {sizes[0]:.0f} MB of traces; {high:.0f} MB for {sizes[1]:.0f} MB",
        f"{growth:.2f} MB for each further MB",
        "under 1",
        growth < 1,
    )


def _recorded_later(trace: Data) -> Data:
    return trace | {"meta": {"recordedAt": "2026-03-04T09:40:00Z"}}


def _drifted(trace: Data) -> Data:
    """One call is added halfway, and the last text is changed."""
    *steps, last = trace["steps"]
    steps.insert(len(steps) // 2, _lookup("get_weather", 0))
    return trace | {"steps": [*steps, last | {"content": last["content"] + " Goodbye."}]}


def _bench(folder: Path, traces: list[Data], change: Callable[[Data], Data], pairs: int) -> Path:
    files = [(dump_json(trace), dump_json(change(trace))) for trace in traces]
    for side, name in enumerate(("baselines", "recordings")):
        (folder / name).mkdir(parents=True)
        for number in range(pairs):
            (folder / name / f"{number}.json").write_bytes(files[number % len(files)][side])
    (folder / "bench.json").write_text('{"name": "airline"}')
    return folder


def _compare(scratch: Path) -> Iterator[Row]:
    def command(name: str, *sides: list[Data]) -> list[Any]:
        paths = [scratch / f"{name}-{side}.json" for side in range(2)]
        for path, steps in zip(paths, sides, strict=True):
            path.write_bytes(dump_json({"name": name, "steps": steps}))
        return [AGENTBENCH, "compare", "--json", *paths]

    edited = command("edited", _steps(STEPS, "order"), _edited(_steps(STEPS, "order")))
    found = len(json.loads(run(edited, stdout=PIPE).stdout)["differences"])
    ours = time_command(edited, code=1, runs=5)
    parse = time_command([sys.executable, "-c", _PARSE, *edited[-2:]], runs=5)
    yield Row(
        f"`compare`, {STEPS:,} steps with {EDITS} scattered edits",
        f"{ours:.2f} s; parsing both {parse:.2f} s",
        f"{ours / parse:.1f} times, {found} differences",
        f"under 10, exactly {EDITS}",
        ours < 10 * parse and found == EDITS,
    )
    longer = command("longer", _steps(10 * STEPS, "order"), _edited(_steps(10 * STEPS, "order")))
    yield _tenfold("`compare`, ten times the steps", ours, time_command(longer, code=1, runs=1))
    few, many = (
        time_command(command("unlike", _steps(n, "order"), _steps(n, "parcel")), code=1, runs=1)
        for n in (STEPS // 2, 5 * STEPS)
    )
    yield _tenfold("`compare`, wholly different traces, ten times the steps", few, many)


def _steps(count: int, noun: str) -> list[Data]:
    def step(number: int) -> Data:
        if number % 3 == 0:
            return {"kind": "user", "content": f"Where is my {noun} {number}? It is late."}
        if number % 3 == 1:
            return _lookup(f"find_{noun}", number)
        reply = f"Your {noun} {number - 2} left the depot today, and should arrive by Friday."
        return {"kind": "assistant", "content": reply, "toolCalls": []}

    return [step(number) for number in range(count)]


def _lookup(tool: str, number: int) -> Data:
    result = {"id": number, "status": "shipped", "items": [{"sku": f"A-{number}", "count": 1}]}
    call = {"name": tool, "arguments": {"id": number}, "result": json.dumps(result)}
    return {"kind": "assistant", "content": "", "toolCalls": [call]}


def _edited(steps: list[Data]) -> list[Data]:
    """Insertions, removals and changes in turn, far enough apart to be one difference each."""
    places = sorted(random.Random(0).sample(range(0, len(steps), 10), EDITS), reverse=True)
    for number, place in enumerate(places):
        if number % 3 == 0:
            steps.insert(place, _lookup("audit", place))
        elif number % 3 == 1:
            del steps[place]
        else:
            steps[place] = steps[place] | {"content": steps[place]["content"] + " Thank you."}
    return steps


def _tenfold(work: str, few: float, many: float) -> Row:
    measured = f"{few:.2f} s, then {many:.2f} s"
    return Row(work, measured, f"{many / few:.1f} times", "at most 12", many <= 12 * few)


def _peak_megabytes(command: list[Any], folder: Path) -> float:
    done = run([sys.executable, "-c", _PEAK_MEMORY, *command], cwd=folder, stdout=PIPE, check=True)
    return int(done.stdout) / (1e6 if sys.platform == "darwin" else 1e3)
