import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentbench.errors import AgentbenchError
from agentbench.semantic import meaning
from agentbench.semantic.meaning import meaning_check
from tests.support.entailment import default_model

REWORDING = ("The order has shipped.", "The order was shipped.")


def test_identical_text_and_a_changed_fact_load_nothing_heavy():
    script = """
import pathlib, sys
from agentbench.semantic.meaning import meaning_check
check = meaning_check("nowhere", pathlib.Path())
print(check("Pay $5.", "Pay $5."), "markdown_it" in sys.modules)
heavy = {"numpy", "onnxruntime", "huggingface_hub"}
print(bool(check("Pay $5.", "Pay $6.")), heavy & {*sys.modules})
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "None False\nTrue set()\n", done.stderr


@pytest.mark.parametrize("model", ["models/nli", "someone/model@main", "someone/model@abc123"])
def test_a_model_that_is_no_folder_must_be_pinned(tmp_path, model):
    check = meaning_check(model, tmp_path)
    for _ in range(2):
        with pytest.raises(AgentbenchError, match=r"neither a folder .* nor pinned to a revision"):
            check(*REWORDING)


def test_a_folder_says_which_files_it_lacks(tmp_path):
    (tmp_path / "nli").mkdir()
    (tmp_path / "nli" / "config.json").write_text("{}")
    with pytest.raises(AgentbenchError, match=r"has no tokenizer\.json or model\.safetensors"):
        meaning_check("nli", tmp_path)(*REWORDING)


def test_a_missing_extra_is_an_error_that_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(AgentbenchError, match=r"needs onnxruntime\. .*agentbench-ci\[semantic\]"):
        meaning_check(None, tmp_path)(*REWORDING)


def test_an_installer_runs_only_once_the_model_is_needed(tmp_path, monkeypatch, request):
    installed = []

    def install():
        installed.append(True)
        monkeypatch.undo()

    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    meaning.use_installer(install)
    request.addfinalizer(lambda: meaning.use_installer(None))
    check = meaning_check("nowhere", tmp_path)
    assert check("Pay $5.", "Pay $6.")
    assert not installed
    with pytest.raises(AgentbenchError, match="neither a folder"):
        check(*REWORDING)
    assert installed == [True]


@pytest.mark.semantic
def test_threads_share_one_model_and_get_their_own_answers(tmp_path):
    model = default_model()
    check = meaning_check(None, tmp_path)
    recordings = [f"The {thing} was shipped." for thing in ("order", "piano", "order", "horse")]
    with ThreadPoolExecutor(4) as pool:
        reasons = list(pool.map(check, [REWORDING[0]] * 4, recordings))
    assert [reason is None for reason in reasons] == [True, False, True, False]
    assert meaning.load_model(None, tmp_path) is model
