"""Which settings a cloned repository may not make by itself, and the user's record of accepting them."""

import json
import os
from collections.abc import Mapping

from context_harness.base.files import write_atomic
from context_harness.base.hints import Any
from context_harness.base.workspace import Workspace, user_folder
from context_harness.config.settings import LOCAL_ORCHESTRATORS


def risky_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that would read outside the project, run others' code or send code off the machine."""
    risky: dict[str, Any] = {}
    for key, value in values.items():
        if key in ("context_sources.error_logs", "context_sources.source_files"):
            if outside := [pattern for pattern in value if leaves_project(pattern)]:
                risky[key] = outside
        elif value and _reaches_outside(key, value):
            risky[key] = value
    return risky


def _reaches_outside(key: str, value: Any) -> bool:
    if key == "orchestrator":
        return value not in LOCAL_ORCHESTRATORS
    if key.endswith(".url"):
        return not is_loopback(value)
    if key == "bedrock.model":
        return bool(value.lower().startswith("arn:"))  # It can name another account.
    return key.endswith((".api_url", ".key_variable"))


def ollama_host() -> str:
    """Return OLLAMA_HOST, without the spaces and quotes that Ollama ignores."""
    return os.environ.get("OLLAMA_HOST", "").strip().strip("\"'").strip()


def leaves_project(pattern: str) -> bool:
    path = pattern.replace("\\", "/")
    has_drive = path[1:2] == ":"
    return path.startswith(("/", "~")) or has_drive or ".." in path.split("/")


def is_loopback(url: str) -> bool:
    """Tell whether an address, with or without a scheme, is this machine."""
    from ipaddress import ip_address
    from urllib.parse import urlsplit

    if "@" in url or "\\" in url:  # URL parsers disagree on which host these name.
        return False
    try:
        host = urlsplit(url if "://" in url else f"//{url}").hostname or "localhost"
        return host == "localhost" or ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return False


def is_trusted(workspace: Workspace, key: str, value: object) -> bool:
    return os.path.exists(os.path.join(_folder(workspace), _digest([key, value])))


def record_trust(workspace: Workspace, settings: list[tuple[str, Any]]) -> None:
    """Accept exactly these values for this project, in place of any accepted before."""
    folder = _folder(workspace)
    os.makedirs(folder, exist_ok=True)
    accepted = {_digest([key, value]) for key, value in settings}
    for name in accepted:
        write_atomic(os.path.join(folder, name), "")
    for name in set(os.listdir(folder)) - accepted:
        os.unlink(os.path.join(folder, name))


def _folder(workspace: Workspace) -> str:
    return os.path.join(user_folder(), "trust", _digest(workspace.root))


def _digest(value: object) -> str:
    from hashlib import sha256

    return sha256(json.dumps(value).encode()).hexdigest()
