import pytest
from support.project import Project


@pytest.fixture
def folder(tmp_path):
    """An empty project without git, with a throw-away HOME."""
    return Project(tmp_path)


@pytest.fixture
def project(folder):
    """An empty git repository on `main`, with a throw-away HOME."""
    folder.git("init", "-q", "-b", "main")
    return folder
