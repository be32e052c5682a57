"""Put our entries into a JSON file of hooks, and take them out again. Functions from text to text."""

from collections.abc import Collection
from typing import Any

from context_harness.assistants.setup import Feature, HookFile
from context_harness.install import jsonc
from context_harness.install.hook_entries import Found, HookEntries, document, lines_in
from context_harness.install.json_tree import is_blank
from context_harness.install.lines import program_of

# The keys that a file had before us, such as "hooks" and "hooks/Stop", with "" for its braces. None: there was no file.
Outline = list[str] | None


def outline(text: str | None) -> Outline:
    if text is None:
        return None
    if is_blank(text):
        return []
    members = document(text)
    events = members["hooks"] if isinstance(members.get("hooks"), dict) else ()
    return ["", *(key for key in members if "/" not in key), *(f"hooks/{event}" for event in events)]


def synced(entries: HookEntries, text: str, features: Collection[Feature], before: Outline) -> str:
    """Add, update and drop entries to suit the features, but leave those that the user changed."""
    states = entries.states(text, features)
    if not entries.found(text):
        text = _framed(entries.file, text, before)
    for event, state in states.items():
        paths = [found.path for found in entries.found(text) if found.event == event]
        if state == "missing":
            text = jsonc.put(text, _next_place(entries.file, text, event), entries.wanted(event, features))
        elif state == "outdated":  # In place: Codex remembers approvals by position.
            text = _without(jsonc.put(text, paths[0], entries.wanted(event, features)), paths[1:])
        elif state == "unneeded":
            text = _pruned(_without(text, paths), paths[0][:-1], before)
    return text


def removed(entries: HookEntries, text: str, before: Outline) -> str | None:
    """Take out our entries, and whatever was only there to hold them. Return None if that is the whole file."""
    for found in reversed(entries.found(text)):
        text = _pruned(_without(text, _our_handlers(found)), found.path[:-1], before)
    text = _unframed(entries.file, _pruned(text, ("hooks",), before), before)
    return None if before is None and not text.strip() else text


def _frame(file: HookFile, before: Outline) -> dict[str, Any]:
    """Return the keys that we add beside "hooks"."""
    if not before:
        return {**file.required, **file.defaults}
    return {key: value for key, value in file.required.items() if key not in before}


def _framed(file: HookFile, text: str, before: Outline) -> str:
    if is_blank(text):
        newline = jsonc.newline_of(text)
        text += (newline if text else "") + "{}" + newline
    for key, value in _frame(file, before).items():
        if key not in document(text):
            text = jsonc.put(text, (key,), value)
    return text


def _unframed(file: HookFile, text: str, before: Outline) -> str:
    """Undo `_framed`, unless the user has since added something that needs the frame."""
    members = document(text)
    ours: list[jsonc.Path] = [(key,) for key, value in _frame(file, before).items() if members.get(key) == value]
    if before:
        has_new_hooks = "hooks" in members and "hooks" not in before
        return text if has_new_hooks else _without(text, ours)
    if len(ours) < len(members):
        return text
    text, newline = _without(text, ours), jsonc.newline_of(text)
    return text.removesuffix("{}" + newline).removesuffix(newline) if text.endswith("{}" + newline) else text


def _next_place(file: HookFile, text: str, event: str) -> jsonc.Path:
    hooks = document(text).get("hooks", {})
    return ("hooks", len(hooks)) if file.event_key else ("hooks", event, len(hooks.get(event, [])))


def _our_handlers(found: Found) -> list[jsonc.Path]:
    """Return the whole entry or, where the user added handlers to its group, only ours."""

    def is_ours(value: object) -> bool:
        return bool(lines_in(value)) and all(map(program_of, lines_in(value)))

    group = found.entry.get("hooks") if isinstance(found.entry, dict) else None
    if isinstance(group, list) and not all(map(is_ours, group)):
        return [(*found.path, "hooks", index) for index, handler in enumerate(group) if is_ours(handler)]
    return [found.path] if is_ours(found.entry) else []


def _without(text: str, paths: list[jsonc.Path]) -> str:
    for path in reversed(paths):
        text = jsonc.remove(text, path)
    return text


def _pruned(text: str, path: jsonc.Path, before: Outline) -> str:
    """Remove a list or object that we added, if it is now empty and holds no comment."""
    if "/".join(map(str, path)) not in (before or ()) and jsonc.is_empty(text, path):
        return jsonc.remove(text, path)
    return text
