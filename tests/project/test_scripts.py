"""The README's two commands, on the Python that macOS ships."""

import os
import shutil
import subprocess

import pytest
from support.project import CHECKOUT


@pytest.mark.real
@pytest.mark.parametrize("script", ["demo.py", "test.py"])
def test_an_old_python_is_refused_and_leaves_nothing_behind(tmp_path, script):
    shutil.copytree(CHECKOUT / "scripts", tmp_path / "scripts")
    python = os.environ.get("OLD_PYTHON", "python3.9")

    done = subprocess.run([python, f"scripts/{script}"], cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 1
    assert "needs Python 3.11 or later, and this is 3.9" in done.stderr
    assert os.listdir(tmp_path) == ["scripts"]
