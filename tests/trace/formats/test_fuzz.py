"""Damaged files must load whole or be refused. Set AGENTBENCH_FUZZ_ROUNDS for a longer search."""

import json
import os
import random

import pytest

from agentbench.errors import InvalidFileError
from agentbench.trace.load import trace_from_bytes
from agentbench.trace.model import parse_trace
from tests.support.dialects import CHAT, DOCUMENTS
from tests.support.spans import ENVELOPES, MODEL_SPANS, TOOL_SPANS
from tests.support.toolbox import ferry

ROUNDS = int(os.environ.get("AGENTBENCH_FUZZ_ROUNDS", "100"))
SEEDS = {
    "ours": ferry(),
    **DOCUMENTS,
    **{f"spans-{name}": spans + TOOL_SPANS for name, spans in MODEL_SPANS.items()},
    **{name: wrap(MODEL_SPANS["events"] + TOOL_SPANS) for name, wrap in ENVELOPES.items()},
}
ODD = [None, True, 0, -1, 1.5, 1e308, 10**400, "", "x", "²", "\ud800", "[", "[1]", '[{"a": []}]']
ODD += [[], [[]], [None], [{}], ["x"], {}, {"type": []}, {"role": {}}, {"type": "text"}]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def damaged(document, chance):
    document = json.loads(json.dumps(document))
    for _ in range(chance.randint(1, 3)):
        if not (found := list(places(document))):
            break
        (parent, key), (other, other_key) = chance.choices(found, k=2)
        action = chance.random()
        if action < 0.2:
            del parent[key]
        elif action < 0.3 and isinstance(parent[key], str) and parent[key].startswith(("[{", '{"')):
            parent[key] = json.dumps(damaged(json.loads(parent[key]), chance))
        else:
            value = other[other_key] if action < 0.5 else chance.choice(ODD)
            parent[key] = json.loads(json.dumps(value))
    return document


def load(text):
    try:
        return trace_from_bytes(text.encode(), "in.json", "in")
    except InvalidFileError as error:
        assert str(error).count("in.json")
        return None


@pytest.mark.parametrize("form", SEEDS)
def test_a_damaged_file_is_refused_or_survives_a_round_trip(form):
    chance = random.Random(form)
    for _ in range(ROUNDS):
        if trace := load(json.dumps(damaged(SEEDS[form], chance))):
            assert parse_trace(trace.to_bytes(), "copy").to_dict() == trace.to_dict()


@pytest.mark.parametrize("form", [f for f in DOCUMENTS if str(SEEDS[f]).count("scapa") == 1])
def test_damage_to_one_value_never_silently_drops_a_call(form):
    """A call that is still written in the file is in the trace, unless the file is refused."""
    document = json.loads(json.dumps(SEEDS[form]))
    for parent, key in list(places(document)):
        original = parent[key]
        for odd in (None, 0, "x", [], {}):
            parent[key] = odd
            text = json.dumps(document)
            if "scapa" in text and (trace := load(text)):
                assert b"scapa" in trace.to_bytes(), (key, odd)
        parent[key] = original


@pytest.mark.parametrize("form", SEEDS)
def test_a_file_that_was_cut_short_is_refused(form):
    text = json.dumps(SEEDS[form])
    assert not any(load(text[:length]) for length in range(0, len(text), len(text) // 20))


def test_json_lines_that_end_mid_line_are_refused():
    lines = "\n".join(map(json.dumps, CHAT))
    assert len(load(lines).steps) == 3
    assert load(lines[:-5]) is None
