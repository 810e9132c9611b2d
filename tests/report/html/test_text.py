"""The script's pure functions, called in the browser and held against references."""

import random
import sys

import pytest
from markdown_it import MarkdownIt
from rapidfuzz.distance import LCSseq

from agentbench.report.text import visible
from tests.support.browser import real_conversations

REFERENCE = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
# Each letter of a reply, with the markup around it. Paragraphs and list numbers are layout.
OUTLINE = """texts => texts.map(text => {
    const letters = [];
    const walk = (node, tags) => {
        if (node.nodeType === Node.TEXT_NODE) {
            for (const c of node.data.replace(/\\s/g, "")) letters.push(`${tags.join(" ")}:${c}`);
        } else if (!node.matches(".marker, .markup, .language")) {
            const tag = node.matches(".heading") ? `h${node.className.at(-1)}` : node.localName;
            const kept = ["div", "p", "span"].includes(tag) ? tags : [...tags, tag];
            for (const child of node.childNodes) walk(child, kept);
        }
    };
    walk(markdown(text), []);
    return letters.join("|");
})"""
SAMPLES = [
    "# Title\n\nSome *light* and **heavy** and ***both*** and ~~gone~~ text.",
    "Title\n===\nand\n\nAnother\n---",
    "snake_case_name, 2 * 3 * 4, a*b*c, **unclosed, _under_ and \\*escaped\\*",
    "*a**b**c* and **Total:**5 and **a *b* c**",
    "`a*b*` and `` a`b `` and `unclosed",
    "```python\nif a < b:\n    print('*')\n```\nafter",
    "~~~\nnever closed\n# not a heading",
    "1. One\n   - inner\n   - **inner**\n\n     more\n2. Two\nlazy\n\n- other\n+ kind",
    "It was in\n2024. Then\n1. a list",
    "> quoted\n> - item\n>> deeper\n\n***",
    "| a | b |\n|:-:|--:|\n| `x\\|y` | **2** |\n\nnot | a table",
    "<b>html</b> is <!-- text -->",
]


@pytest.fixture
def script(reports, show):
    return show().evaluate


def reference_outline(text):
    letters, tags = [], []

    def write(content, *inner):
        letters.extend(f"{' '.join([*tags, *inner])}:{c}" for c in content if not c.isspace())

    for block in REFERENCE.parse(text):
        for token in block.children or [block]:
            if token.nesting and token.tag != "p":
                tags[:] = [*tags, token.tag] if token.nesting > 0 else tags[:-1]
            inner = {"fence": ("pre", "code"), "code_inline": ("code",)}.get(token.type, ())
            write(token.content, *inner)
    return "|".join(letters)


def test_markdown_agrees_with_commonmark(script):
    assert script(OUTLINE, SAMPLES) == [reference_outline(text) for text in SAMPLES]


@pytest.mark.corpus
def test_markdown_agrees_with_commonmark_on_real_replies(script, shared):
    steps = (step for trace in real_conversations(shared).values() for step in trace["steps"])
    replies = {step["content"] for step in steps if step["kind"] == "assistant"}
    # Links are shown with their address, on purpose.
    replies = sorted(reply for reply in replies if "](" not in reply)
    outlines = script(OUTLINE, replies)
    unlike = [r for r, ours in zip(replies, outlines, strict=True) if ours != reference_outline(r)]
    assert len(replies) > 1000
    assert unlike == []


def test_markdown_loses_no_word_and_survives_any_nesting(script):
    rng = random.Random(8)
    pieces = [*"*_`~[]()!|#>-+\\ \n\n", "1. ", "```", "\n  ", "|-|", "](", "===", "**"]
    texts = [
        "".join(rng.choice([*pieces, "word", "word", "word"]) for _ in range(60))
        for _ in range(500)
    ]
    texts += [piece * 4000 + "word" + piece * 4000 for piece in [*pieces, "- ", "*a ", "[a]("]]
    shown = script("texts => texts.map(text => markdown(text).textContent)", texts)
    assert [text.count("word") for text in shown] == [text.count("word") for text in texts]


def test_the_diff_keeps_a_longest_common_subsequence(script):
    rng = random.Random(8)
    pairs = [
        ["".join(rng.choices("abc", k=rng.randrange(25))) for _ in range(2)] for _ in range(500)
    ]
    found = script("pairs => pairs.map(([a, b]) => matchedPairs([...a], [...b]))", pairs)
    for (before, after), kept in zip(pairs, found, strict=True):
        assert len(kept) == LCSseq.similarity(before, after)
        assert all(before[i] == after[j] for i, j in kept)
        assert all(sorted(set(side)) == list(side) for side in zip(*kept, strict=True))


def test_the_page_reveals_the_same_characters_as_the_terminal(script):
    revealed = script(
        """() => Array.from({length: 0x110000}, (_, code) => String.fromCodePoint(code))
            .filter(character => visible(character) !== character).map(visible)"""
    )
    characters = map(chr, range(sys.maxunicode + 1))
    assert revealed == [shown for c in characters if (shown := visible(c)) != c]
