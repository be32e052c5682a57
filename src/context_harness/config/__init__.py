"""Load the team's settings and the user's overrides, less what is not trusted."""

import json
import os
from typing import Any

from context_harness import git
from context_harness.config.settings import Config
from context_harness.config.trust import is_loopback, is_trusted, ollama_host, risky_settings
from context_harness.config.validate import ConfigFile
from context_harness.errors import HarnessError
from context_harness.files import read_bytes
from context_harness.workspace import FOLDER, Workspace, find_workspace

__all__ = ["Config", "load_config", "read_config", "settings_that_need_trust"]

_TEAM = f"{FOLDER}/config.json"
_LOCAL = f"{FOLDER}/config.local.json"
_MAX_BYTES = 1_000_000


def load_config(start: "str | os.PathLike[str] | None" = None) -> Config:
    """Return the settings of the project around `start`, by default the current folder."""
    return read_config(find_workspace(os.fspath(start) if start else None))


def read_config(workspace: Workspace) -> Config:
    values: dict[str, Any] = {}
    warnings: list[str] = []
    for file in _files(workspace):
        warnings += file.warnings
        for key, risky in _needing_trust(workspace, file).items():
            if is_trusted(workspace, key, risky):
                continue
            warnings.append(
                f"Ignored {key} = {json.dumps(risky)[:120]} in {file.name}: it reaches outside the project. "
                "To allow it, run `harness-cli trust`."
            )
            asked = file.values.pop(key)
            if isinstance(asked, tuple):
                file.values[key] = tuple(item for item in asked if item not in risky)
        values |= file.values

    config = Config(workspace, warnings=tuple(warnings))
    for key, value in values.items():
        name, _, member = key.partition(".")
        change: dict[str, Any] = {name: getattr(config, name)._replace(**{member: value}) if member else value}
        config = config._replace(**change)
    return config


def settings_that_need_trust(workspace: Workspace) -> list[tuple[str, Any]]:
    """Return each such setting with its value, whether trusted yet or not."""
    settings = [setting for file in _files(workspace) for setting in _needing_trust(workspace, file).items()]
    return settings if is_loopback(host := ollama_host()) else [*settings, ("OLLAMA_HOST", host)]


def _files(workspace: Workspace) -> list[ConfigFile]:
    files = []
    for name in (_TEAM, _LOCAL):
        if not os.path.lexists(workspace.path(name)):
            continue
        if not workspace.contains(name):
            raise HarnessError(f"{name} is a link out of the project. Replace it with a copy.")
        try:
            data = read_bytes(workspace.path(name), _MAX_BYTES + 1)
        except OSError as error:
            raise HarnessError(f"{name} cannot be read: {error.strerror}. Repair or remove it.") from error
        if len(data) > _MAX_BYTES:
            raise HarnessError(f"{name} is larger than 1 MB, so it is not a config. Repair or remove it.")
        files.append(ConfigFile(name, data))
    return files


def _needing_trust(workspace: Workspace, file: ConfigFile) -> dict[str, Any]:
    risky = risky_settings(file.values)
    return {} if risky and file.name == _LOCAL and _is_users_own(workspace) else risky


def _is_users_own(workspace: Workspace) -> bool:
    """A clone can also deliver the local file through a link or a submodule in our folder's place."""
    plain = workspace.relative(_LOCAL) == _LOCAL and not os.path.lexists(workspace.state(".git"))
    try:
        return plain and workspace.has_git and not git.is_tracked(workspace, _LOCAL)
    except git.GitError:
        return False
