import pytest
from support.installed import put_on_login_path


@pytest.fixture
def project(project):
    """A repository whose owner has harness-cli on the PATH of a login shell, as doctor asks."""
    put_on_login_path(project)
    return project
