import signal

import pytest
from support.project import Project

from context_harness.base import git, state

# A background job ignores Ctrl-C, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def forget_the_deadline():
    """A hook's deadline for git lasts as long as its process, which here goes on to other tests."""
    yield
    git.share_deadline(None)


@pytest.fixture(autouse=True)
def list_no_project_for_the_developer(monkeypatch, tmp_path):
    """A record that a test makes in its own process must not be listed in the real home folder."""
    monkeypatch.setattr(state, "user_folder", lambda: str(tmp_path / "user"))


@pytest.fixture
def folder(tmp_path):
    """An empty project without git, with a throw-away HOME."""
    return Project(tmp_path)


@pytest.fixture
def project(folder):
    """An empty git repository on `main`, with a throw-away HOME."""
    folder.git("init", "-q", "-b", "main")
    return folder


@pytest.fixture
def shop(project):
    project.commit(
        {
            "src/cart.py": "def total(items):\n    return sum(items)\n\n\n"
            "def average_price(prices):\n    return sum(prices) / len(prices)\n",
            "src/rates.py": "".join(f"RATE_{number} = {number}\n" for number in range(1, 101)),
            "README.md": "# Shop\n",
        }
    )
    return project
