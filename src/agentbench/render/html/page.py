"""Writes the page: the shell, an index of the cases, and then each case's data."""

import json
from typing import TYPE_CHECKING, Any, BinaryIO

from agentbench.render.html.shell import head

if TYPE_CHECKING:
    from agentbench.review.report import Report


def write_html(report: "Report", out: BinaryIO) -> None:
    out.write(head())
    _write_block(out, "index", {"reviewId": report.review_id})


def _write_block(out: BinaryIO, name: str, value: Any) -> None:
    data = json.dumps(value).encode().replace(b"<", rb"\u003c")
    out.write(b'<script type="application/json" id="%b">%b</script>\n' % (name.encode(), data))
