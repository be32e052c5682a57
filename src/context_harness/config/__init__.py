"""Load the team's settings and the user's overrides, less what is not trusted."""

import json
import os

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.hints import Any
from context_harness.base.text import decode
from context_harness.base.workspace import FOLDER, Workspace, find_workspace
from context_harness.config.settings import LOCAL_ORCHESTRATORS, Config
from context_harness.config.trust import is_loopback, is_trusted, ollama_host, risky_settings
from context_harness.config.validate import ConfigFile, safeguards_in

__all__ = [
    "LOCAL_FILE",
    "TEAM_FILE",
    "Config",
    "config_despite_mistakes",
    "load_config",
    "read_config",
    "settings_in",
    "settings_that_need_trust",
]

TEAM_FILE = f"{FOLDER}/config.json"
LOCAL_FILE = f"{FOLDER}/config.local.json"
_MAX_BYTES = 1_000_000


def load_config(start: "str | os.PathLike[str] | None" = None) -> Config:
    """Return the settings of the project around `start`, by default the current folder."""
    return read_config(find_workspace(os.fspath(start or "")))


def read_config(workspace: Workspace) -> Config:
    values: dict[str, Any] = {}
    warnings: list[str] = []
    for file in _files(workspace):
        warnings += file.warnings + _drop_untrusted(workspace, file)
        values |= file.values
    return _config_with(workspace, values, warnings)


def config_despite_mistakes(workspace: Workspace) -> tuple[Config, HarnessError | None]:
    """Return the settings and what is wrong with them. Of broken settings, the guards and off switches still hold."""
    try:
        return read_config(workspace), None
    except HarnessError as error:
        mistake = error
    values: dict[str, Any] = {}
    for name in (TEAM_FILE, LOCAL_FILE):
        try:
            values |= safeguards_in(_read(workspace, name))
        except HarnessError:  # It is missing or cannot be read.
            pass
    warning = f"{mistake} Until then, hooks keep its guards and off switches, and otherwise use the default settings."
    return _config_with(workspace, values, [warning]), mistake


def is_opted_out(workspace: Workspace) -> bool:
    """Tell whether a project is to be recorded only by hooks of its own."""
    return not config_despite_mistakes(workspace)[0].user_hooks


def _config_with(workspace: Workspace, values: dict[str, Any], warnings: list[str]) -> Config:
    config = Config(workspace, warnings=tuple(warnings))
    for key, value in values.items():
        name, _, member = key.partition(".")
        if member:
            value = getattr(config, name)._replace(**{member: value})
        config = config._replace(**{name: value})
    return config


def settings_that_need_trust(workspace: Workspace) -> list[tuple[str, Any]]:
    """Return each such setting with its value, whether trusted yet or not."""
    settings = [setting for file in _files(workspace) for setting in _needing_trust(workspace, file).items()]
    if not is_loopback(ollama_host()):
        settings.append(("OLLAMA_HOST", ollama_host()))
    return settings


def settings_in(workspace: Workspace, name: str) -> dict[str, Any]:
    """Return what one of the two files says, trusted or not."""
    return next((file.values for file in _files(workspace) if file.name == name), {})


def _files(workspace: Workspace) -> list[ConfigFile]:
    present = [name for name in (TEAM_FILE, LOCAL_FILE) if os.path.lexists(workspace.path(name))]
    return [ConfigFile(name, _read(workspace, name)) for name in present]


def _read(workspace: Workspace, name: str) -> str:
    if not workspace.contains(name):
        raise HarnessError(f"{name} is a link out of the project. Replace it with a copy.")
    try:
        data = read_bytes(workspace.path(name), _MAX_BYTES + 1)
    except OSError as error:
        raise HarnessError(f"{name} cannot be read: {error.strerror}. Repair or remove it.") from error
    if len(data) > _MAX_BYTES:
        raise HarnessError(f"{name} is larger than 1 MB, so it is not a config. Repair or remove it.")
    return decode(data)


def _drop_untrusted(workspace: Workspace, file: ConfigFile) -> list[str]:
    """Take out of a file's values those that need trust and lack it. Return a warning for each."""
    warnings = []
    for key, risky in _needing_trust(workspace, file).items():
        if is_trusted(workspace, key, risky):
            continue
        asked = file.values.pop(key)
        if isinstance(asked, tuple):
            file.values[key] = tuple(item for item in asked if item not in risky)
        warnings.append(
            f"Ignored {key} = {json.dumps(risky)[:120]} in {file.name}: it reaches outside the project. "
            f"To allow it, run `harness-cli trust`.{_spelling_hint(key, risky)}"
        )
    return warnings


def _spelling_hint(key: str, value: Any) -> str:
    """An unknown orchestrator is taken for a plug-in, which needs trust. Say so if it looks like a typing error."""
    from difflib import get_close_matches

    if key != "orchestrator":
        return ""
    matches = get_close_matches(value, (*LOCAL_ORCHESTRATORS, "bedrock"), n=1, cutoff=0.72)
    if not matches or matches[0] == value:
        return ""
    return f' Or did you mean "{matches[0]}"?'


def _needing_trust(workspace: Workspace, file: ConfigFile) -> dict[str, Any]:
    risky = risky_settings(file.values)
    if risky and file.name == LOCAL_FILE and _is_users_own(workspace):
        return {}
    return risky


def _is_users_own(workspace: Workspace) -> bool:
    """A clone can also deliver the local file through a link or a submodule in our folder's place."""
    plain = workspace.relative(LOCAL_FILE) == LOCAL_FILE and not os.path.lexists(workspace.path(f"{FOLDER}/.git"))
    try:
        return plain and workspace.has_git and not git.is_tracked(workspace, LOCAL_FILE)
    except git.GitError:
        return False
