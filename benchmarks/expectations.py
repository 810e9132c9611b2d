"""`run` with 20 expectations on each case, against the same cases with none."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.table import Row, time_command
from tests.support.project import COMMAND, Project

CASES = 1000
ROUNDS = 5
AGENT = """
def respond(message):
    order = message.split()[-1]
    look = {"name": "lookup_order", "arguments": {"id": order}, "result": {"total": 50}}
    refund = {"name": "issue_refund", "arguments": {"id": order, "amount": 50}, "result": "ok"}
    text = f"Refund RF-{order} of $50 is on its way to your card. It takes 5 to 7 business days."
    return [{"toolCalls": [look]}, {"toolCalls": [refund]}, {"content": text}]
"""
# Five of each kind, in every form. Six of them differ from case to case.
EXPECT = """
[cases.expect]
calls = [
  {{ name = "lookup_order", arguments = {{ id = "{n}" }} }},
  {{ name = "issue_*", arguments = {{ id = "{n}", amount = 50 }}, times = 1 }},
  {{ name = "send_gift", times = 0 }},
  {{ name = "escalate", times = 0 }},
  {{ name = "charge_*", times = 0 }},
]
never_calls = [
  "delete_*",
  "cancel_order",
  "*_admin",
  "transfer_to_human",
  {{ name = "issue_refund", arguments = {{ amount = {wrong} }} }},
]
says = ["RF-{n}", "$50", "business days", {{ regex = 'RF-\\d+' }}, {{ text = "card", turn = 1 }}]
never_says = ["RF-{wrong} ", "${wrong}", "sorry", "tomorrow", {{ regex = "(?i)guarantee" }}]
"""


def measure(cases: int = CASES) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        project = Project(Path(name) / "project")
        project.agent("shop", AGENT, case=cases)
        suites = [_cases(cases, ""), _cases(cases, EXPECT)]
        project.write("agents/shop/cases.toml", suites[0])
        project.accept()
        # In turns, so that a change in the machine's load falls on both.
        rounds = [[_seconds(project, suite) for suite in suites] for _ in range(ROUNDS)]
    plain, expecting = map(statistics.median, zip(*rounds, strict=True))
    return [
        Row(
            f"`run`, {cases:,} cases with 20 expectations each, against none",
            f"{expecting:.1f} s against {plain:.1f} s",
            f"{expecting / plain - 1:.0%} longer",
            "at most 20%",
            expecting <= 1.2 * plain,
        )
    ]


def _cases(count: int, expect: str) -> bytes:
    table = '[[cases]]\nid = "case-{n}"\ninputs = ["Refund order {n}"]\n' + expect
    return "\n".join(table.format(n=n, wrong=n + 100) for n in range(count)).encode()


def _seconds(project: Project, cases: bytes) -> float:
    project.write("agents/shop/cases.toml", cases)
    return time_command([*COMMAND, "run"], runs=1, cwd=project.root, env=project.env)
