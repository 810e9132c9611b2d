"""Names the likely cause of a syntax error, since a parser only says what it expected."""

import re
import unicodedata

_BACKSLASH = "In double quotes write each backslash twice; in a path, use / instead."
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*+"|(NaN|-?Infinity)')


def remedy_for(text: str, position: int, problem: str, language: str) -> str:
    """What to do about the parser's `problem` at `position`."""
    before, rest = text[:position].rstrip(), text[position:]
    here = rest[:1]
    if rest.startswith("```"):
        return "Remove the Markdown code fence around it."
    if re.search(r"escape|Unescaped '\\'|hex value", problem):
        return _BACKSLASH
    if here and here in "“”‘’„":
        return "Replace the curly quotes with straight ones."
    if here and not here.isascii() and not here.isalnum():
        return f"Retype the {unicodedata.name(here, 'character')} (U+{ord(here):04X}) there."
    if not rest.strip() or (problem.startswith("Unterminated") and "\n" not in rest.rstrip()):
        return "The file seems to be cut short. Save or export it again."
    if language == "JSON":
        if rest.startswith(("//", "/*", "#")):
            return "Remove the comment, which JSON does not allow."
        if "trailing comma" in problem or (before.endswith(",") and here in "]}"):
            return "Remove the comma after the last item."
        if rest.startswith(("'", "None", "True", "False")):
            return "This looks like Python's own notation. Write the file with json.dump."
    return "Correct the file."


def position_of(text: str, line: int, column: int) -> int:
    return sum(len(earlier) + 1 for earlier in text.split("\n", line - 1)[:-1]) + column - 1


def first_constant(text: str) -> int:
    """Where NaN or Infinity first stands outside a string."""
    return next((found.start() for found in _STRING_OR_CONSTANT.finditer(text) if found[1]), 0)
