"""examples/prompt-change, from its first recording to both comments."""

import subprocess
import sys
from pathlib import Path

from agentbench.report.markdown import render_comment
from agentbench.report.review import build_review
from agentbench.report.review_context import WorkflowRun
from agentbench.review.report import open_report

DEMO = Path(__file__).parents[2] / "examples/prompt-change/demo.py"


def test_the_two_comments_say_which_edit_is_harmful_and_what_broke(tmp_path):
    folder = tmp_path / "demo"
    done = subprocess.run([sys.executable, DEMO, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    harmless, harmful = (
        render_comment(build_review(report.result, WorkflowRun("pull request", "1")), 64_000)
        for report in (open_report(folder / "harmless"), open_report(folder / "harmful"))
    )
    assert harmless.startswith("## 🟡 agentbench: no change found") and "🔴" not in harmless
    assert harmful.startswith("## ❌ agentbench: 4 cases changed")
    for planted in ("amount=400", "«24 hours»", "«5 to 7 business days»", "not eligible"):
        assert planted in harmful[:2300]
        assert planted in done.stdout
