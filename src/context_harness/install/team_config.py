"""The team's config.json: written once, tightened by --strict, and the source of the features that need hooks."""

import os

from context_harness.assistants.setup import Feature
from context_harness.config import read_config
from context_harness.config.validate import ConfigFile
from context_harness.files import read_bytes
from context_harness.install import jsonc
from context_harness.install.fitted_config import GUARDS, fitted_config
from context_harness.install.plan import Plan
from context_harness.install.receipt import Receipt
from context_harness.workspace import FOLDER, Workspace

PATH = f"{FOLDER}/config.json"
_LOCAL = f"{FOLDER}/config.local.json"


def sync(plan: Plan, receipt: Receipt, strict: bool) -> None:
    """Write a config if there is none. In the user's own, change nothing but the guards that --strict asks for."""
    plan.notes += read_config(plan.workspace).warnings
    if not strict and os.path.lexists(plan.workspace.path(PATH)):
        return
    text = plan.read(PATH)
    new = fitted_config(plan.workspace, strict) if text is None else _tightened(text)
    if new != text:
        before = _before(plan, receipt)
        plan.write(PATH, new)
        receipt.files[PATH] = {"before": before, "after": new}
    local = _settings(plan.workspace, _LOCAL)
    if strict and (loose := [guard for guard in GUARDS if local.get(f"guards.{guard}", "block") != "block"]):
        plan.notes.append(f"{_LOCAL} overrides --strict for: {', '.join(loose)}.")


def remove(plan: Plan, receipt: Receipt) -> None:
    if not plan.workspace.contains(PATH):
        return
    before = _before(plan, receipt)
    if before is not None:
        plan.notes.append(f"Kept {PATH}, which may hold your own settings.")
    plan.write(PATH, before)


def features(workspace: Workspace, strict: bool = False) -> set[Feature]:
    """Return what needs hooks. The hooks are the team's, so a local setting can add one but never takes one away."""
    config, team = read_config(workspace), _settings(workspace, PATH)
    needed: dict[Feature, bool] = {
        "prompt": True,
        "journal": True,
        "commands": strict or {config.guards.commands, team.get("guards.commands")} != {"off"},
        "edits": strict or {config.guards.unread_edits, team.get("guards.unread_edits")} != {"off"},
        "warm-up": "ollama" in (config.orchestrator, team.get("orchestrator")),
    }
    return {feature for feature, is_needed in needed.items() if is_needed}


def _settings(workspace: Workspace, name: str) -> dict[str, object]:
    path = workspace.path(name)
    return ConfigFile(name, read_bytes(path)).values if os.path.exists(path) else {}


def _before(plan: Plan, receipt: Receipt) -> str | None:
    """Return the config as it would be without us: as it is, unless it is just as we left it."""
    text, noted = plan.read(PATH), receipt.files.get(PATH)
    if text is None:
        return None
    if isinstance(noted, dict):
        return noted.get("before") if _words(text) == _words(str(noted.get("after"))) else text
    fitted = (_words(fitted_config(plan.workspace, strict)) for strict in (False, True))
    return None if _words(text) in fitted else text


def _words(text: str) -> str:
    return "".join(text.split())


def _tightened(text: str) -> str:
    text = "{}\n" if jsonc.is_blank(text) else text
    for guard in GUARDS:
        text = jsonc.put(text, _as_written(jsonc.loads(text), guard), "block")
    return text


def _as_written(document: dict[str, object], guard: str) -> jsonc.Path:
    """Return the path of a guard's setting, in the user's letter case and nesting."""
    keys = {key.strip().lower(): key for key in document}
    if dotted := keys.get(f"guards.{guard}"):
        return (dotted,)
    section = document.get(keys.get("guards", ""))
    inner = {key.strip().lower(): key for key in section} if isinstance(section, dict) else {}
    return keys.get("guards", "guards"), inner.get(guard, guard)
