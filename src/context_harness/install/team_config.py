"""The team's config.json: written once, tightened by --strict, and the source of the features that need hooks."""

import os
from typing import get_args

from context_harness.assistants.setup import Feature
from context_harness.config import LOCAL_FILE, TEAM_FILE, read_config, settings_in
from context_harness.config.rules import with_rules
from context_harness.config.settings import GUARDS
from context_harness.install import jsonc
from context_harness.install.first_config import first_config
from context_harness.install.plan import InstallPlan
from context_harness.orchestrators import warms_up


def sync(plan: InstallPlan, strict: bool) -> None:
    """Write a config if there is none. In the user's own, change nothing but the guards that --strict asks for."""
    plan.notes += read_config(plan.workspace).warnings
    if not strict and os.path.lexists(plan.workspace.path(TEAM_FILE)):
        return
    text = plan.read(TEAM_FILE)
    if text is None:
        new = first_config(plan.workspace, strict)
    else:
        new = _tightened(text)
    if new != text:
        before = _before(plan)
        plan.write(TEAM_FILE, new)
        plan.receipt[TEAM_FILE] = {"before": before, "after": new}
    local = settings_in(plan.workspace, LOCAL_FILE)
    if strict and (loose := [guard for guard in GUARDS if local.get(f"guards.{guard}", "block") != "block"]):
        plan.notes.append(f"{LOCAL_FILE} overrides --strict for: {', '.join(loose)}.")


def remove(plan: InstallPlan) -> None:
    if plan.workspace.relative(TEAM_FILE) != TEAM_FILE:  # We write no config through a link.
        return
    before = _before(plan)
    if before is not None:
        plan.notes.append(f"Kept {TEAM_FILE}, which may hold your own settings.")
    plan.write(TEAM_FILE, before)


def features(plan: InstallPlan, minimal: bool, strict: bool = False) -> set[Feature]:
    """Return what needs hooks. The hooks are the team's, so a local setting can add one but never takes one away."""
    if minimal:
        return {"prompt"}
    if plan.is_for_user:  # Any project may switch any of them on.
        return set(get_args(Feature))
    config, team = with_rules(read_config(plan.workspace)), settings_in(plan.workspace, TEAM_FILE)

    def is_on(guard: str) -> bool:
        return strict or getattr(config.guards, guard) != "off" or team.get(f"guards.{guard}") != "off"

    denies = bool(config.guards.deny or team.get("guards.deny"))
    protects = bool(config.guards.protected or team.get("guards.protected"))
    watches_others = team.get("guards.collisions", "off") != "off"  # Unless it is asked for, it adds no hook.
    needed: dict[Feature, bool] = {
        "prompt": True,
        "journal": True,
        "commands": is_on("commands") or is_on("data") or denies or protects or watches_others,
        "edits": is_on("unread_edits") or protects or watches_others,
        "protected": protects,
        "warm-up": warms_up(config.orchestrator) or warms_up(team.get("orchestrator", "")),
    }
    return {feature for feature, is_needed in needed.items() if is_needed}


def _before(plan: InstallPlan) -> str | None:
    """Return what `uninstall` leaves: the config from before `init`, or the present one if the user has edited it."""
    text, noted = plan.read(TEAM_FILE), plan.receipt.get(TEAM_FILE)
    if text is None:
        return None
    if isinstance(noted, dict):
        if _words(text) == _words(str(noted.get("after"))):
            return noted.get("before")
    elif any(_words(text) == _words(first_config(plan.workspace, strict)) for strict in (False, True)):
        return None
    return text


def _words(text: str) -> str:
    return "".join(text.split())


def _tightened(text: str) -> str:
    if jsonc.is_blank(text):
        text = "{}\n"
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
