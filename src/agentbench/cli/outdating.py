"""A command that writes a report. If it fails to, the earlier report must not pass for its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from agentbench.review.report import DEFAULT_FOLDER, ReportFolder, last_report


class ReportCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _outdating(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _outdating(ctx):
            return super().invoke(ctx)


@contextmanager
def _outdating(context: click.Context) -> Iterator[None]:
    try:
        yield
    except click.exceptions.Exit:
        raise
    except BaseException:
        if context.params.get("debug") is True:  # it was not going to write one
            raise
        out = context.params.get("out")
        named = isinstance(out, Path) and out != Path(DEFAULT_FOLDER)
        ReportFolder(context.params["out"] if named else last_report()).mark_outdated()
        raise
