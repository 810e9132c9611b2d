import os
from pathlib import Path

import click

from agentbench.cli.options import json_option, registry_option
from agentbench.cli.output import note, print_json
from agentbench.cli.running import FILE, registry_at
from agentbench.files import shown
from agentbench.registry.agent import Agent
from agentbench.registry.cases import Case, input_text
from agentbench.registry.manifest import Judge
from agentbench.report.text import one_line, plural
from agentbench.runner.generate import DEFAULT_STEPS, case_from_trace, draft_cases, save_cases
from agentbench.runner.variables import read_env_file
from agentbench.trace.load import load_trace

_COUNT = click.IntRange(min=1)


@click.command("generate")
@click.argument("name", metavar="AGENT")
@click.option(
    "--from",
    "traces",
    type=FILE,
    metavar="TRACE",
    multiple=True,
    help="Make a case of this conversation, with no model. May be repeated.",
)
@click.option(
    "--cases",
    "total",
    type=_COUNT,
    metavar="N",
    help="Draft until the agent has N cases. Default: the registry's case.",
)
@click.option(
    "--max-steps",
    type=_COUNT,
    metavar="N",
    help=f"Inputs in a case. Default: the registry's step, or {DEFAULT_STEPS} for a draft.",
)
@click.option("--model", metavar="NAME", help="Default: the agent's [judge] model.")
@click.option("--env-file", type=FILE, metavar="FILE", help="Read variables from this file.")
@registry_option
@json_option
def command(
    name: str,
    traces: tuple[Path, ...],
    total: int | None,
    max_steps: int | None,
    model: str | None,
    env_file: Path | None,
    registry_path: Path | None,
    as_json: bool,
) -> None:
    """Add cases to an agent's cases.toml, for you to review.

    They are drafted from requirement.md by an OpenAI-compatible model, or taken from a real
    conversation in any trace format.
    """
    if traces and (total or model):
        raise click.UsageError("--from uses no model, so takes neither --cases nor --model.")
    registry = registry_at(registry_path)
    agent = registry.agent(name)
    cases: list[Case] = []
    missing = (total or agent.entry.case) - len(agent.cases)
    if traces:
        comment = "From a real conversation."
        for path in traces:
            others = [*agent.cases, *cases]
            cases.append(case_from_trace(load_trace(path), path, others, max_steps))
    elif missing > 0:
        model = model or (agent.manifest.judge or Judge()).model
        comment = f"Drafted by {one_line(model, 80)} from requirement.md."
        environ = dict(os.environ) | (read_env_file(env_file) if env_file else {})
        steps = max_steps or agent.entry.step or DEFAULT_STEPS
        cases = draft_cases(agent, missing, steps, model, environ)
        if len(cases) < missing:
            note(f"{model} came up with only {len(cases)} of {missing} different cases.")
    else:
        have = len(agent.cases)
        note(f"{name} has {plural(have, 'case')} already. For more, add --cases {have + 5}.")
    budget = save_cases(registry, agent, cases, comment) if cases else agent.entry.case
    if as_json:
        added = [case.model_dump(include={"id", "inputs"}) for case in cases]
        print_json({"agent": name, "cases": added, "case": budget})
    elif cases:
        note(_report(agent, cases, budget))


def _report(agent: Agent, cases: list[Case], budget: int) -> str:
    width = max(len(case.id) for case in cases)
    lines = [f"Added {plural(len(cases), 'case')} to {shown(agent.folder / 'cases.toml')}:"]
    for case in cases:
        more = f" (+{len(case.inputs) - 1})" * (len(case.inputs) > 1)
        lines.append(f"  {case.id:{width}}  {one_line(input_text(case.inputs[0]), 70)}{more}")
    if budget < (total := len(agent.cases) + len(cases)):
        lines.append(f"The registry's case = {budget} leaves these out. Set case = {total}.")
    if (step := agent.entry.step) and step < (most := max(len(case.inputs) for case in cases)):
        lines.append(f"The registry's step = {step} cuts a case short. Set step = {most}.")
    verb = "run" if agent.entry.runs_by_default else "evaluate"
    return "\n".join([*lines, f"Review the file, then: agentbench {verb} {agent.id}"])
