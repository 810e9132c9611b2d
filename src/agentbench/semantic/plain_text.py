"""The text of a reply's Markdown, less its markup, with nothing that it says left out."""

import re
import unicodedata
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from agentbench.semantic.words import words

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("reference")
_MORE_THAN = re.compile(r"^>(?==| ?[\d$€£])", re.MULTILINE)
_TYPOGRAPHY = str.maketrans("‘’“”−‑\u00a0\u202f", "''\"\"--  ", "\ufe0f")
_FRIENDLY_EMOJI = re.compile("[😀-😄😉😊🙂🤗🎉✨👋🙏]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_markdown(text: str) -> tuple[list[SyntaxTreeNode], list[str]]:
    """The blocks, and the words that the parser drops: surplus cells and very deep nesting."""
    text = _SURROGATE.sub(lambda match: ascii(match[0])[1:-1], text)
    tokens = _MARKDOWN.parse(_MORE_THAN.sub(r"\\>", text))
    kept = set(words(" ".join(f"{token.info} {token.content}" for token in tokens)))
    return SyntaxTreeNode(tokens).children, [word for word in words(text) if word not in kept]


def lines(paragraph: SyntaxTreeNode) -> Iterator[tuple[str, bool]]:
    """Each line's text, and whether all of it is bold."""
    found: list[list[SyntaxTreeNode]] = [[]]
    for part in paragraph.children[0].children:
        if part.type.endswith("break"):
            found.append([])
        else:
            found[-1].append(part)
    for parts in found:
        marked = [part.type for part in parts if part.type != "text" or part.content.strip(": ")]
        yield plain(*parts), marked == ["strong"]


def rows(table: SyntaxTreeNode) -> Iterator[str]:
    """Each cell comes after the name of its column."""
    found = (row for part in table.children for row in part.children)
    header, *body = (list(map(plain, row.children)) for row in found)
    for row in body:
        cells = zip(header, row, strict=True)
        yield "; ".join(f"{name}: {cell}" if name else cell for name, cell in cells)
    if not body:
        yield ", ".join(header)


def plain(*nodes: SyntaxTreeNode) -> str:
    return unicodedata.normalize("NFC", "".join(map(_text, nodes))).strip()


def _text(node: SyntaxTreeNode) -> str:
    if node.type == "code_inline":
        return f"`{node.content}`"
    if node.type.endswith("break"):
        return " "
    if node.type == "text":
        return _FRIENDLY_EMOJI.sub("", node.content.translate(_TYPOGRAPHY))
    text = "".join(map(_text, node.children))
    target = " ".join(str(node.attrs[key]) for key in ("href", "src", "title") if key in node.attrs)
    return f"{text} ({target})" if target and target != text else text
