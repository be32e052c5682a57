"""Our entries in an assistant's JSON file of hooks: compare them, put them in and take them out. Text to text."""

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import Any, NamedTuple

from context_harness.assistants.setup import Feature, Hook, HookFile, Setup
from context_harness.base.errors import HarnessError
from context_harness.install import jsonc
from context_harness.install.jsonc import is_blank, loads
from context_harness.install.lines import Program, mentions_us, portable, program_of
from context_harness.install.plan import State

_SECONDS = 10
_PROMPT_SECONDS = 60  # for a model to answer in; without one, the hook stops itself far sooner

# The keys that a file had before us, such as "hooks" and "hooks/Stop", with "" for its braces. None: there was no file.
Outline = list[str] | None


class InstalledEntry(NamedTuple):
    event: str
    path: jsonc.Path
    entry: Any


class HookEntries(NamedTuple):
    assistant: str
    setup: Setup
    file: HookFile
    program: Program

    def wanted(self, event: str, features: Collection[Feature]) -> dict[str, Any] | None:
        matcher = self.file.matcher(event, features)
        if matcher is None:
            return None
        line = self.program.line(self.assistant, self.setup, event if self.file.names_event else "")
        seconds = _PROMPT_SECONDS if "prompt" in self.file.events[event] else _SECONDS
        return self.file.entry(Hook(event, matcher, line, seconds))

    def found(self, text: str) -> list[InstalledEntry]:
        """Return the entries that run our hook."""
        if self.file.event_key:
            every = _in_one_list(document(text).get("hooks", []), self.file.event_key)
        else:
            every = _in_a_list_each(document(text).get("hooks", {}), self.file.events)
        return [found for found in every if lines_in(found.entry)]

    def states(self, text: str, features: Collection[Feature]) -> dict[str, State]:
        """Return the state of each event that has, or should have, our hook."""
        found = self.found(text)
        states: dict[str, State] = {event: "missing" for event in self.file.events if self.wanted(event, features)}
        for event in dict.fromkeys(one.event for one in found):
            entries = [one.entry for one in found if one.event == event]
            wanted = self.wanted(event, features)
            if not all(self._is_as_written(event, entry) for entry in entries):
                states[event] = "changed"
            elif not wanted:
                states[event] = "unneeded"
            elif entries == [wanted]:
                states[event] = "current"
            else:
                states[event] = "outdated"
        return states

    def _is_as_written(self, event: str, entry: object) -> bool:
        """Tell whether `init` writes such an entry, under any settings and on any machine."""
        choices = _subsets(list(self.file.events.get(event, ())))
        return any(_portable(entry) == _portable(self.wanted(event, features)) for features in choices)


def document(text: str) -> dict[str, Any]:
    if is_blank(text):
        return {}
    value = loads(text)
    if not isinstance(value, dict):
        raise HarnessError("it must hold a JSON object")
    return value


def lines_in(value: Any) -> list[str]:
    """Return the commands in a JSON value that run our hook."""
    return [line for line in _strings(value) if mentions_us(line)]


def _in_one_list(hooks: object, event_key: str) -> Iterator[InstalledEntry]:
    if not isinstance(hooks, list):
        raise HarnessError('its "hooks" must be a list')
    for index, entry in enumerate(hooks):
        if isinstance(entry, dict):
            yield InstalledEntry(str(entry.get(event_key)), ("hooks", index), entry)


def _in_a_list_each(hooks: object, our_events: Collection[str]) -> Iterator[InstalledEntry]:
    if not isinstance(hooks, dict):
        raise HarnessError('its "hooks" must be an object')
    for event, entries in hooks.items():
        if isinstance(entries, list):
            yield from (InstalledEntry(event, ("hooks", event, index), entry) for index, entry in enumerate(entries))
        elif event in our_events:
            raise HarnessError(f'its "{event}" must be a list')


def _subsets(features: list[Feature]) -> Iterator[tuple[Feature, ...]]:
    for size in range(1, len(features) + 1):
        yield from combinations(features, size)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner)


def _portable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _portable(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_portable(inner) for inner in value]
    if isinstance(value, str):
        return portable(value)
    return value


def outline(text: str | None) -> Outline:
    if text is None:
        return None
    if is_blank(text):
        return []
    members = document(text)
    keys = ["", *(key for key in members if "/" not in key)]
    if isinstance(members.get("hooks"), dict):
        keys += [f"hooks/{event}" for event in members["hooks"]]
    return keys


def synced(entries: HookEntries, text: str, features: Collection[Feature], before: Outline) -> str:
    """Add, update and drop entries to suit the features, but leave those that the user changed."""
    states = entries.states(text, features)
    if not entries.found(text):
        text = _with_outer_keys(entries.file, text, before)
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
    text = _without_outer_keys(entries.file, _pruned(text, ("hooks",), before), before)
    if before is None and not text.strip():
        return None
    return text


def _outer_keys(file: HookFile, before: Outline) -> dict[str, Any]:
    """Return the keys that we add beside "hooks"."""
    if not before:
        return {**file.required, **file.defaults}
    return {key: value for key, value in file.required.items() if key not in before}


def _with_outer_keys(file: HookFile, text: str, before: Outline) -> str:
    if is_blank(text):
        newline = jsonc.newline_of(text)
        if text:
            text += newline
        text += "{}" + newline
    for key, value in _outer_keys(file, before).items():
        if key not in document(text):
            text = jsonc.put(text, (key,), value)
    return text


def _without_outer_keys(file: HookFile, text: str, before: Outline) -> str:
    """Undo `_with_outer_keys`, unless the user has since added something that needs those keys."""
    members = document(text)
    ours: list[jsonc.Path] = [(key,) for key, value in _outer_keys(file, before).items() if members.get(key) == value]
    has_new_hooks = "hooks" in members and "hooks" not in (before or ())
    has_new_settings = not before and len(ours) < len(members)
    if has_new_hooks or has_new_settings:
        return text
    text = _without(text, ours)
    newline = jsonc.newline_of(text)
    if not before and text.endswith("{}" + newline):  # The braces are ours too.
        return text.removesuffix("{}" + newline).removesuffix(newline)
    return text


def _next_place(file: HookFile, text: str, event: str) -> jsonc.Path:
    hooks = document(text).get("hooks", {})
    if file.event_key:
        return "hooks", len(hooks)
    return "hooks", event, len(hooks.get(event, []))


def _our_handlers(found: InstalledEntry) -> list[jsonc.Path]:
    """Return the whole entry or, where the user added handlers to its group, only ours."""

    def is_ours(value: object) -> bool:
        return bool(lines_in(value)) and all(map(program_of, lines_in(value)))

    match found.entry:
        case {"hooks": list(group)} if not all(map(is_ours, group)):
            return [(*found.path, "hooks", index) for index, handler in enumerate(group) if is_ours(handler)]
        case entry if is_ours(entry):
            return [found.path]
    return []


def _without(text: str, paths: list[jsonc.Path]) -> str:
    for path in reversed(paths):
        text = jsonc.remove(text, path)
    return text


def _pruned(text: str, path: jsonc.Path, before: Outline) -> str:
    """Remove a list or object that we added, if it is now empty and holds no comment."""
    if "/".join(map(str, path)) not in (before or ()) and jsonc.is_empty(text, path):
        return jsonc.remove(text, path)
    return text
