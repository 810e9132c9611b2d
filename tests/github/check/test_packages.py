import subprocess
import sys
import zipfile

import pytest

from agentbench.errors import AgentbenchError
from agentbench.github.check.packages import install_requirements


@pytest.fixture
def python(tmp_path, monkeypatch):
    """An empty environment, and a folder with one wheel in place of an index."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    with zipfile.ZipFile(tmp_path / "needed-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("needed.py", "")
        wheel.writestr(
            "needed-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: needed\nVersion: 1"
        )
        wheel.writestr("needed-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("needed-1.dist-info/RECORD", "")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    return str(tmp_path / "env/bin/python")


def pins(tmp_path, requirement):
    (tmp_path / "pins.txt").write_text(f"--no-index\n--find-links {tmp_path}\n{requirement}\n")
    return tmp_path / "pins.txt"


def test_the_pins_are_installed_whatever_the_checkout_configures(python, tmp_path, monkeypatch):
    (tmp_path / "uv.toml").write_text("required-version = '==0.0.1'")
    monkeypatch.chdir(tmp_path)
    install_requirements(pins(tmp_path, "needed==1"), python)
    assert subprocess.run([python, "-I", "-c", "import needed"]).returncode == 0


def test_a_failed_install_says_what_to_do(python, tmp_path):
    with pytest.raises(AgentbenchError, match=r"(?s)UV_DEFAULT_INDEX.*needed==2"):
        install_requirements(pins(tmp_path, "needed==2"), python)
