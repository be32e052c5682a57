"""Check a project's set-up. Nothing is changed, and each problem comes with its fix."""

from context_harness.base.errors import HarnessError
from context_harness.base.findings import Finding
from context_harness.base.workspace import Workspace
from context_harness.config import Config, read_config
from context_harness.install.doctor import assistants, project


def examine(workspace: Workspace) -> list[Finding]:
    if workspace.is_home:
        return [Finding("project", "warn", "This folder is not a project.", "Run this in your project's folder.")]
    try:
        config = read_config(workspace)
        settings = [*project.check_config(config), *project.check_model(config)]
    except HarnessError as error:
        config = Config(workspace)
        fix = "Correct the file. Until then, hooks use the default settings and most commands refuse to run."
        settings = [Finding("config", "fail", str(error), fix)]
    return [
        *settings,
        *project.check_git(workspace),
        *project.check_index(workspace),
        *project.check_sessions(workspace),
        *assistants.check_assistants(config),
        *project.check_faults(workspace),
    ]
