"""Untrusted text in GitHub's Markdown. It goes in code spans and fences, and nowhere else."""

import re

from agentbench.report.text import one_line, visible


def _ticks(text: str, fewest: int) -> str:
    return "`" * max(fewest, 1 + max(map(len, re.findall("`+", text)), default=0))


def _tamed(text: str) -> str:
    # GitHub's parser gives up on a code span or fence past a certain number of backticks. The
    # comment's hidden marker must not be found in a search of its source either.
    text = re.sub("`{20}(?=`)", lambda run: run[0] + " ", text)
    return text.replace("<!--", "<!\u2011\u2011")


def code(text: str, limit: int = 200) -> str:
    """A code span on one line."""
    text = _tamed(one_line(text, limit)) or " "
    ticks, padding = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{padding}{text}{padding}{ticks}"


def cell(text: str, limit: int = 200) -> str:
    """A code span for a table, where a pipe ends the cell even inside backticks."""
    return code(text.replace("\\|", "\\ |"), limit).replace("|", "\\|")


def fence(text: str, language: str = "text") -> str:
    """A block. Cut `text` first, since cutting afterwards would leave the fence open."""
    text = _tamed(visible(text))
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def folded(title: str, body: str, *, unfolded: bool = False) -> str:
    """Markdown is not parsed within `title`, which must be safe HTML."""
    return f"<details{' open' * unfolded}><summary>{title}</summary>\n\n{body}\n\n</details>"


def literal(text: str) -> str:
    """Our own text about money. GitHub reads what stands between dollar signs as mathematics."""
    return text.replace("<", "&lt;").replace("$", "<span>$</span>")
