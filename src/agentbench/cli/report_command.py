from pathlib import Path

import click

from agentbench.cli.ending import end_with
from agentbench.cli.options import json_option, no_view_option, out_option
from agentbench.errors import AgentbenchError
from agentbench.files import is_inside, shown
from agentbench.report.pages import publish
from agentbench.review.merge_reports import merge_reports
from agentbench.review.report import ReportFolder, open_report


@click.command("report")
@click.argument("paths", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@out_option
@json_option
@no_view_option
def command(paths: tuple[Path, ...], out: Path, as_json: bool, no_view: bool) -> None:
    """Merge the report folders or zips of a run's shards into one. A missing shard fails."""
    for path in paths:
        if is_inside(path, out):
            raise AgentbenchError(
                f"writing {shown(out)} would delete {shown(path)}. Name another folder with --out."
            )
    reports = [open_report(path) for path in paths]
    with ReportFolder(out) as into:
        report = publish(merge_reports(reports, into), into)
    end_with(report, out, as_json=as_json, no_view=no_view)
