import re
import unicodedata

import pytest

from agentbench.errors import InvalidFileError
from agentbench.registry.bench import load_bench, parse_bench
from tests.support.toolbox import save


def bench_with(folder, *names):
    save(folder / "bench.json", {"name": "harbour"})
    for name in names:
        save(folder / name, {})
    return load_bench(folder)


def test_cases_are_named_by_their_paths_without_the_ending(tmp_path):
    decomposed = unicodedata.normalize("NFD", "recordings/fähre.json")
    bench = bench_with(
        tmp_path, "recordings/v1.2.agentbench", "recordings/north/hoy.json", decomposed
    )
    assert list(bench.recordings()) == ["fähre", "v1.2", "north/hoy"]
    assert bench.baselines() == {}


def test_a_copy_made_for_sharing_is_not_a_case(tmp_path):
    names = ("a.json", "a.redacted.json", "a.export.json", "b.redacted.json")
    bench = bench_with(tmp_path, *(f"recordings/{name}" for name in names))
    assert list(bench.recordings()) == ["a", "b.redacted"]


def test_two_files_of_one_case_are_refused(tmp_path):
    bench = bench_with(tmp_path, "baselines/hoy.json", "baselines/Hoy.agentbench")
    with pytest.raises(InvalidFileError, match="name the same case"):
        bench.baselines()


@pytest.mark.parametrize(
    ("target", "message"), [("..", "leads outside the bench"), ("baselines", "are one folder")]
)
def test_a_linked_folder_that_would_mislead_is_refused(target, message, tmp_path):
    (tmp_path / "recordings").symlink_to(target)
    with pytest.raises(InvalidFileError, match=message):
        bench_with(tmp_path, "baselines/hoy.json")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ('"baselineDir": "../x"', "baselineDir must be a folder inside the bench"),
        ('"baselineDir": "/x"', "baselineDir must be a folder inside the bench"),
        (r'"baselineDir": "C:\\x"', "baselineDir must be a folder inside the bench"),
        (r'"baselineDir": "golden\traces"', "a backslash that was read as an escape"),
        ('"baselineDir": "Recordings/"', "overlap"),
        ('"baselineDir": "recordings/old"', "overlap"),
        ('"baselinesDir": "x"', "Did you mean 'baselineDir'?"),
        ('"tolerances": {"extraFrames": -1}', "tolerances.extraFrames must be"),
        ('"compare": {"policy": "loose"}', "compare.policy must be"),
    ],
)
def test_a_wrong_setting_is_named(fields, message):
    with pytest.raises(InvalidFileError, match=re.escape(message)):
        parse_bench(f'{{"name": "harbour", {fields}}}', "bench.json")
