"""Finds a secret however a URL, JSON, XML or HTML has escaped its punctuation."""

import re

_WORD = re.compile(r"[A-Za-z0-9]+")
_OTHERS = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;", " ": "[+]"}


def longest_word(secret: str) -> str:
    """The longest part that every spelling has, by which most texts are quickly passed over."""
    return max(_WORD.findall(secret), key=len, default=secret)


def replace(text: str, secret: str, placeholder: str) -> str:
    text = text.replace(secret, placeholder)
    if longest_word(secret) not in text:
        return text
    return re.sub("".join(map(_spellings, secret)), lambda _: placeholder, text)


def _spellings(character: str) -> str:
    if _WORD.fullmatch(character):
        return character
    code = ord(character)
    # Either kind of text may be quoted within another, which escapes the escape.
    in_url = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
    in_json = rf"\\{{0,3}}{re.escape(character)}|\\{{1,2}}u{code:04x}"
    in_html = f"&#0*{code};|&#x0*{code:x};"
    return f"(?i:{'|'.join(filter(None, (in_url, in_json, in_html, _OTHERS.get(character))))})"
