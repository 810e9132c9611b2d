"""How soon report.html is usable with 1,000 cases of real conversations, every one drifted."""

import itertools
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from agentbench.report.html.page import write_html
from benchmarks.table import Row, median_seconds
from tests.support.browser import Reports, chromium, real_conversations

_CASES = 1000
_RUNS = 3
_TARGET_SECONDS = 2


def measure() -> list[Row]:
    report = _drifted_cases().report()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder, "report.html")

        def write() -> None:
            with open(path, "wb") as out:
                write_html(report, out)

        writing, size = median_seconds(write), path.stat().st_size
        visits = [_visit(browser, path) for _ in range(_RUNS)]
    listed, first, last, search = map(statistics.median, zip(*visits, strict=True))
    work, target = f"report.html, {_CASES:,} drifted cases", f"within {_TARGET_SECONDS} s"
    return [
        Row(
            f"{work}: write",
            f"{writing:.2f} s, {size / 1e6:.0f} MB",
            f"{writing / _CASES * 1000:.2f} ms a case",
            "",
            None,
        ),
        Row(
            f"{work}: list, then open the first",
            f"listed at {listed:.2f} s",
            f"{first:.2f} s",
            target,
            first <= _TARGET_SECONDS,
        ),
        Row(
            f"{work}: then find and open the last",
            "from the start of loading",
            f"{last:.2f} s",
            target,
            last <= _TARGET_SECONDS,
        ),
        Row(
            f"{work}: search every conversation",
            "for a word that none holds",
            f"{search:.2f} s",
            "",
            None,
        ),
    ]


def _drifted_cases() -> Reports:
    """Each case holds two trials of one task, which differ in nearly every turn."""
    traces = real_conversations(Path(os.environ["AGENTBENCH_TEST_DATA"]))
    tasks = itertools.groupby(traces, key=lambda name: name.rpartition("-")[0])
    pairs = [pair for _, trials in tasks for pair in itertools.permutations(trials, 2)]
    reports = Reports()
    for number, (old, new) in zip(range(_CASES), itertools.cycle(pairs)):
        reports.case(f"airline/case-{number:04}", traces[old], traces[new])
    return reports


def _visit(browser: Any, path: Path) -> tuple[float, float, float, float]:
    """Seconds, by the page's own clock, until each thing that a reviewer does has been painted."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})

    def painted(selector: str) -> float:
        wait = """async (selector) => {
            const pause = () => new Promise(resume => setTimeout(resume, 20));
            while (!document.querySelector(selector)) await pause();
            await new Promise(resume => requestAnimationFrame(() => setTimeout(resume)));
            return performance.now() / 1000;
        }"""
        return float(page.evaluate(wait, selector))

    # A new window keeps Chromium busy for a while, which is no cost of the page's.
    page.wait_for_timeout(2000)
    page.goto(path.as_uri(), wait_until="commit")
    listed = painted("nav .entry")
    page.keyboard.press("j")
    first = painted(".step")
    name = page.evaluate("loadIndex().then(index => index.cases.at(-1).name)")
    page.keyboard.press("/")
    page.keyboard.insert_text(name)
    page.keyboard.press("Enter")
    page.keyboard.press("j")
    last = painted(f'article:has(h1 [title="{name}"]) .step')

    page.get_by_label("Also in conversations and logs").check()
    start = time.perf_counter()
    page.get_by_role("searchbox").fill("zeppelin")
    painted("nav .absent")
    searched = time.perf_counter() - start
    page.close()
    return listed, first, last, searched
