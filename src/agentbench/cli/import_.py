from pathlib import Path

import click

from agentbench.cli.output import note
from agentbench.cli.trace_files import PATH, STREAM, read_trace, write_output
from agentbench.files import shown
from agentbench.models import validate
from agentbench.report.text import plural
from agentbench.trace.model import Trace


@click.command("import")
@click.argument("file", type=PATH)
@click.option("-o", "--out", type=PATH, default=STREAM, help="Where to write.  [default: stdout]")
@click.option("--name", help="The trace's name.  [default: the file's]")
def command(file: Path, out: Path, name: str | None) -> None:
    """Convert another tool's trace.

    FILE may hold OpenAI, Anthropic, LangChain, Vercel AI SDK or Mastra messages, an ATIF
    trajectory, or OpenTelemetry spans. The format is detected, and credentials are redacted.
    """
    trace = read_trace(file)
    if name is not None:
        trace = validate(Trace, trace.to_dict() | {"name": name}, "--name")
    write_output(out, trace.to_bytes())
    if out != STREAM:
        calls = plural(sum(1 for _ in trace.calls()), "tool call")
        note(f"Wrote {shown(out)}: {plural(len(trace.steps), 'step')}, {calls}.")
