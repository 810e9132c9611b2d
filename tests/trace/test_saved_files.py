"""Files as people, editors and PowerShell save them."""

import codecs
import gzip
import json
import re

import pytest

from agentbench.errors import InvalidFileError
from agentbench.files import dump_json, parse_toml
from agentbench.registry.bench import load_bench
from agentbench.runner.configuration import load_registry
from agentbench.trace.load import load_trace, trace_files, trace_from_bytes
from agentbench.trace.model import parse_trace
from tests.support.dialects import CHAT
from tests.support.toolbox import KEY, ferry, save

WORDS = "Fähre 渡船 مركب ⛴"
SAVERS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "powershell": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-without-bom": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
}
each_saver = pytest.mark.parametrize("saver", SAVERS.values(), ids=SAVERS)


def with_argument(literal):
    return json.dumps(ferry(route="?"), indent=1).replace('"?"', literal).encode()


def nested(depth):
    return "[" * depth + "]" * depth


@each_saver
@pytest.mark.parametrize("document", [ferry(reply=WORDS), CHAT], ids=["ours", "chat"])
def test_a_trace_reads_the_same_however_it_was_saved(saver, document, tmp_path):
    text = json.dumps(document, indent=2, ensure_ascii=False)
    clean = load_trace(save(tmp_path / "a/t.json", text.encode()))
    assert load_trace(save(tmp_path / "b/t.json", saver(text))) == clean


@each_saver
def test_a_registry_its_manifest_and_its_cases_read_the_same(saver, project):
    project.agent("clerk", manifest={"runtime": {"env": {"PORT": WORDS}}}, path="agents\\clerk")
    project.write("agents/clerk/cases.toml", f'[[cases]]\nid = "a"\ninputs = ["""{WORDS}\nend"""]')
    for path in project.root.rglob("*.toml"):
        path.write_bytes(saver(path.read_text(encoding="utf-8")))
    (agent,) = load_registry(project.root / "registry.toml").agents
    assert agent.manifest.runtime.env == {"PORT": WORDS}
    assert agent.cases[0].inputs == (f"{WORDS}\nend",)


@each_saver
def test_a_bench_reads_the_same_with_windows_paths(saver, tmp_path):
    settings = {"name": WORDS, "baselineDir": ".\\golden\\traces\\"}
    save(tmp_path / "bench.json", saver(json.dumps(settings, indent=2, ensure_ascii=False)))
    bench = load_bench(tmp_path)
    assert (bench.file.name, bench.file.baseline_dir) == (WORDS, "golden/traces")


@pytest.mark.parametrize("literal", [r'"\ud83d"', str(10**400), "-0.0", "1e-320", r'"\u0000"'])
def test_an_unusual_value_survives_a_round_trip(literal):
    stored = parse_trace(with_argument(literal), "t.json").to_bytes()
    route = next(parse_trace(stored, "t.json").calls()).arguments["route"]
    assert repr(route) == repr(json.loads(literal))


@pytest.mark.parametrize("text", [WORDS, '\x00\x1f\x7f\n"/', "NaN", "\ud83d"], ids=ascii)
def test_a_stored_file_is_two_space_json(text):
    value = {"b": [], "a": [{}, (1, 2.0, None, True)], text: text}
    expected = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    assert dump_json(value) == expected.encode(errors="backslashreplace")


@pytest.mark.parametrize("number", ["nan", "-inf"])
def test_a_number_that_json_lacks_is_never_stored(number):
    with pytest.raises(ValueError, match="not JSON compliant"):
        dump_json({"a": [float(number)]})


def test_a_lone_surrogate_survives_in_any_text():
    call = {"name": "\ud83d", "arguments": {"\ud83d": 1}, "result": "\ud83d"}
    step = {"kind": "assistant", "content": "\ud83d", "toolCalls": [call]}
    data = {"name": "\ud83d", "model": "\ud83d", "steps": [step], "meta": {"\ud83d": 1}}
    assert json.loads(parse_trace(json.dumps(data).encode(), "t.json").to_bytes()) == data


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (with_argument("NaN"), "NaN at line 16, column 16. Write it as a string or null"),
        (with_argument("-Infinity"), "-Infinity at line 16"),
        (with_argument("1e999"), "1e999, which is too large"),
        (with_argument("9" * 5000), "an integer of over 4,300 digits"),
        (with_argument('1, "route": 2'), "the key 'route' twice"),
        (with_argument(nested(200)), "deeper than the limit of 100"),
        (with_argument(nested(200_000)), "deeper than the limit of 100"),
        (with_argument('"hoy",'), "Remove the comma after the last item"),
        (with_argument('"hoy" // the island'), "Remove the comment"),
        (with_argument("“hoy”"), "Replace the curly quotes"),
        (with_argument('\xa0"hoy"'), "Retype the NO-BREAK SPACE (U+00A0)"),
        (with_argument(r'"C:\Users"'), "write each backslash twice"),
        (with_argument('"hoy"')[:-40], "cut short"),
        (with_argument('"Fähre"').decode().encode("cp1252"), "line 16 is not valid UTF-8"),
        (repr(ferry()).encode(), "Python's own notation"),
        (b"```json\n{}\n```", "Remove the Markdown code fence"),
        (b"<<<<<<< ours\n{}\n=======\n{}\n>>>>>>> theirs\n", "merge-conflict markers"),
        (b"version https://git-lfs.example/spec\n", "git lfs pull"),
        (gzip.compress(b"{}", mtime=0), "is a gzip file"),
        (b" \r\n", "is empty"),
        (b'{"name": "t", "steps": ["@{kind=user}"]}', "ConvertTo-Json -Depth 100"),
        (json.dumps(ferry(steps=KEY)).encode(), 'got "<REDACTED:api-key-1>"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_in_a_trace_is_named(data, message):
    with pytest.raises(InvalidFileError, match=rf"^t\.json.*{re.escape(message)}"):
        trace_from_bytes(data, "t.json", "t")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a = 1\npath = "C:\\Users"', "line 2, column 13. In double quotes write each backslash"),
        ('path = "agents\\support"', "write each backslash twice"),
        ("a =\xa01", "NO-BREAK SPACE"),
        ("a = “x”", "curly quotes"),
        ("```toml\na = 1\n```", "code fence"),
        ('a = ["x",', "cut short"),
        (f"a = {'9' * 5000}", "an integer of over"),
    ],
    ids=range(7),
)
def test_a_fault_in_toml_is_named(text, message):
    with pytest.raises(InvalidFileError, match=re.escape(message)):
        parse_toml(text, "agent.toml")


def test_arguments_too_deep_to_load_again_are_not_written():
    call = {"name": "dig", "arguments": f'{{"a": {nested(98)}}}'}
    trace = trace_from_bytes(json.dumps([CHAT[2] | {"tool_calls": [call]}]).encode(), "t", "t")
    with pytest.raises(InvalidFileError, match="deeper than the limit"):
        trace.to_bytes()


def test_a_folders_traces_leave_out_what_is_not_one(tmp_path):
    traces = ["B.JSON", "a.agentbench", "cassettes/c.json", "clerk/baselines/d.json"]
    others = ["bench.json", ".x.json", ".git/x.json", "notes.md", "agentbench-report/result.json"]
    for name in (*traces, *others, "clerk/agent.toml", "clerk/cassettes/d.json"):
        save(tmp_path / name, {})
    assert trace_files(tmp_path) == [tmp_path / name for name in traces]
