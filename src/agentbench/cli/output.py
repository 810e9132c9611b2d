"""Data goes to stdout, and everything else to stderr."""

import json
import os
import sys
from contextlib import suppress
from typing import Any

import click

from agentbench.report.text import visible


def print_json(data: Any) -> None:
    # Escapes keep the output valid JSON whatever the encoding of the pipe.
    utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    click.echo(json.dumps(data, indent=2, ensure_ascii=not utf8, allow_nan=False))


def note(text: str) -> None:
    # A reader that leaves early must not change the exit code.
    with suppress(BrokenPipeError):
        click.echo(visible(text), err=True)


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")
