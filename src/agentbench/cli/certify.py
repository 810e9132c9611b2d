from pathlib import Path
from typing import Any

import click

from agentbench.cli import running
from agentbench.cli.ending import end_with
from agentbench.cli.output import note, print_json
from agentbench.errors import AgentbenchError
from agentbench.files import shown
from agentbench.registry.edit import set_entry
from agentbench.review.verdict import Verdict
from agentbench.runner.selection import enabled_agent, require_case_budget

_NO_MODEL = (
    "The gateway saw no model call. If the agent does call a model, have its client take the base "
    "URL from the environment, or those calls are neither replayed nor checked."
)


@click.command("certify")
@click.argument("name", metavar="AGENT")
@running.agent_options
@running.report_options
def command(
    name: str, registry_path: Path | None, out: Path, as_json: bool, no_view: bool, **given: Any
) -> None:
    """Run every case of an adapting agent, and mark it ready if they all complete.

    Ready means that the agent runs, not that it behaves well: review the recordings and bless them.
    """
    registry = running.registry_at(registry_path)
    agent = enabled_agent(registry, name)
    if agent.entry.status == "ready":
        note(f"{name} is ready already.")
        if as_json:
            print_json({"agent": name, "status": "ready"})
        return
    if agent.entry.status != "adapting":
        raise AgentbenchError(
            f"{name} has the status {agent.entry.status!r}, and only an adapting agent can be "
            f'certified. Set status = "adapting" in {shown(registry.path)}.'
        )
    require_case_budget(registry, agent)
    options = running.options_from(
        out, names=(name,), any_status=True, case_budget=len(agent.cases), **given
    )
    report = running.run_and_publish(registry, options)
    counts = report.result.counts()
    complete = bool(agent.cases) and not (counts[Verdict.ERROR] or counts[Verdict.STALE])
    if complete:
        set_entry(registry.path, name, "status", "ready")
        outcome = f"✓ Every case completed, so {name} is now ready in {shown(registry.path)}."
        if not any(case.usage and case.usage.model_calls for case in report.result.cases):
            outcome += f"\n{_NO_MODEL}"
    else:
        outcome = f"✗ Not every case completed, so {name} stays adapting."
    try:
        end_with(report, out, as_json=as_json, no_view=no_view, ok=complete, registry=registry_path)
    finally:
        note(f"\n{outcome}")
