"""The manual's code and the example scripts run. Select these slow tests with ``-m manual``."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from skjam.datasets import make_emitters

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
CODE = {
    page.name: "\n".join(BLOCK.findall(page.read_text(encoding="utf-8")))
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
SCRIPTS = {script.name: script for script in sorted(ROOT.glob("examples/**/[!_]*.py"))}
ARGUMENTS = {"cross_validate_npz.py": ["set.npz", "--epochs", "1"], "quickstart.py": []}

pytestmark = pytest.mark.manual


def run(folder, *arguments):
    command = [sys.executable, *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("page", [page for page, code in CODE.items() if code])
def test_page(page, tmp_path):
    (tmp_path / "page.py").write_text(CODE[page], encoding="utf-8")
    run(tmp_path, "page.py")


@pytest.mark.parametrize("script", SCRIPTS)
def test_example(script, tmp_path):
    X, y = make_emitters(5, random_state=0)
    np.savez(tmp_path / "set.npz", X=X, y=y)
    assert run(tmp_path, SCRIPTS[script], *ARGUMENTS.get(script, ["--quick"]))
