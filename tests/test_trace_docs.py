"""The examples in docs/traces.md and docs/python.md are true."""

import re
import shlex
import shutil
from pathlib import Path

from tests.support.toolbox import ferry, save, saved

DOCS = Path(__file__).parents[1] / "docs"


def examples(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_the_bench_walkthrough_ends_green(cli):
    save("run.json", examples("traces.md", "json")[0].encode())
    for line in examples("traces.md", "sh")[0].splitlines():
        program, *arguments = shlex.split(line)
        if program == "cp":
            shutil.copy(*arguments)
        else:
            assert cli(*arguments).code == 0, line


def test_the_rules_example_redacts(cli):
    save("rules.json", examples("traces.md", "json")[1].encode())
    cli("redact", save("run.json", ferry(route="BK-123456")), "--rules", "rules.json")
    assert saved("run.redacted.json") == ferry(route="<REDACTED:custom-1>")


def test_every_documented_flag_exists(cli):
    section = (DOCS / "traces.md").read_text(encoding="utf-8").split("## Commands")[1]
    rows = re.findall(r"^\| `(\w+) .*", section.split("\n\n")[1], re.MULTILINE)
    assert len(rows) == 13
    for name, row in zip(rows, section.split("\n\n")[1].splitlines()[2:], strict=True):
        known = re.findall(r"--?[a-z-]+", cli(name, "--help").out)
        assert set(re.findall(r"`(--?[a-z-]+)", row)) <= set(known), name


def test_the_pytest_example_passes_once_blessed(pytester):
    pytester.makepyfile(test_clerk=examples("python.md", "python")[0])
    pytester.makepyprojecttoml(examples("python.md", "toml")[0])
    pytester.runpytest_inprocess("--agentbench-bless")
    assert (pytester.path / "baselines/test_clerk/test_next_ferry.json").is_file()
    pytester.runpytest_inprocess("--strict-config").assert_outcomes(passed=1)


def test_the_api_example_runs(capsys):
    exec(examples("python.md", "python")[1], {})
    assert "1 difference found" in capsys.readouterr().out
