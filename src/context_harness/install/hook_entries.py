"""Our entries in an assistant's JSON file of hooks: compare them, put them in and take them out."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

from context_harness.assistants.setup import Feature, Hook, HookFile
from context_harness.base.errors import HarnessError
from context_harness.install import jsonc
from context_harness.install.lines import Program, lines_in, portable, program_of
from context_harness.install.parts import Part, State

_SECONDS = 10
_PROMPT_SECONDS = 60  # for a model to answer in; without one, the hook stops itself far sooner

# The keys that a file had before us, such as "hooks" and "hooks/Stop", with "" for its braces. None: there was no file.
Outline = list[str] | None


class InstalledEntry(NamedTuple):
    event: str
    path: jsonc.Path
    entry: Any


@dataclass
class Hooks(Part):
    file: HookFile
    assistant: str
    program: Program

    def states(self, features: Collection[Feature]) -> dict[str, State]:
        found = self._found(self.text)
        states: dict[str, State] = {event: "missing" for event in self.file.events if self._wanted(event, features)}
        for event in dict.fromkeys(one.event for one in found):
            entries = [one.entry for one in found if one.event == event]
            wanted = self._wanted(event, features)
            if not all(self._is_as_written(event, entry) for entry in entries):
                states[event] = "changed"
            elif not wanted:
                states[event] = "unneeded"
            elif entries == [wanted]:
                states[event] = "current"
            else:
                states[event] = "outdated"
        return states

    def sync(self, features: Collection[Feature]) -> None:
        states = self.states(features)
        if set(states.values()) <= {"current", "changed"}:
            return
        if self.lines():
            text, before = self.text, self._outline_before()
        else:
            before = _outline(self.plan.read(self.path))
            text = self._with_outer_keys(self.text, before)
        for event, state in states.items():
            paths = [found.path for found in self._found(text) if found.event == event]
            if state == "missing":
                text = jsonc.put(text, self._next_place(text, event), self._wanted(event, features))
            elif state == "outdated":  # In place: Codex remembers approvals by position.
                text = _without(jsonc.put(text, paths[0], self._wanted(event, features)), paths[1:])
            elif state == "unneeded":
                text = _pruned(_without(text, paths), paths[0][:-1], before)
        self.plan.write(self.path, text)
        self.plan.receipt[self.path] = before

    def remove(self) -> None:
        """Take out our entries, even retuned ones, and whatever was only there to hold them."""
        if not self.lines():
            return
        text, before = self.text, self._outline_before()
        for found in reversed(self._found(text)):
            text = _pruned(_without(text, _our_handlers(found)), found.path[:-1], before)
        text = self._without_outer_keys(_pruned(text, ("hooks",), before), before)
        if before is None and not text.strip():
            self.plan.write(self.path, None)
        else:
            self.plan.write(self.path, text)

    def lines(self) -> list[str]:
        return lines_in([found.entry for found in self._found(self.text)])

    def _wanted(self, event: str, features: Collection[Feature]) -> dict[str, Any] | None:
        matcher = self.file.matcher(event, features)
        if matcher is None:
            return None
        named_event = event if self.file.names_event else ""
        line = self.program.line(self.assistant, self.plan.setup(self.assistant), named_event)
        seconds = _PROMPT_SECONDS if "prompt" in self.file.events[event] else _SECONDS
        return self.file.entry(Hook(event, matcher, line, seconds))

    def _is_as_written(self, event: str, entry: object) -> bool:
        """Tell whether `init` writes such an entry, under any settings and on any machine."""
        every = list(self.file.events.get(event, ()))
        choices = [features for size in range(len(every)) for features in combinations(every, size + 1)]
        return any(_portable(entry) == _portable(self._wanted(event, features)) for features in choices)

    def _found(self, text: str) -> list[InstalledEntry]:
        """Return the entries that run our hook."""
        every = []
        if key := self.file.event_key:
            entries = _document(text).get("hooks", [])
            if not isinstance(entries, list):
                raise HarnessError('its "hooks" must be a list')
            objects = [(at, one) for at, one in enumerate(entries) if isinstance(one, dict)]
            every = [InstalledEntry(str(one.get(key)), ("hooks", at), one) for at, one in objects]
        else:
            hooks = _document(text).get("hooks", {})
            if not isinstance(hooks, dict):
                raise HarnessError('its "hooks" must be an object')
            for event, entries in hooks.items():
                if isinstance(entries, list):
                    every += [InstalledEntry(event, ("hooks", event, at), one) for at, one in enumerate(entries)]
                elif event in self.file.events:
                    raise HarnessError(f'its "{event}" must be a list')
        return [found for found in every if lines_in(found.entry)]

    def _next_place(self, text: str, event: str) -> jsonc.Path:
        hooks = _document(text).get("hooks", {})
        if self.file.event_key:
            return "hooks", len(hooks)
        return "hooks", event, len(hooks.get(event, []))

    def _outline_before(self) -> Outline:
        noted = self.plan.receipt.get(self.path, "not noted")
        if isinstance(noted, list | None):
            return noted
        with suppress(HarnessError):
            return _outline(self.plan.committed_without(self.path, " hook --assistant "))
        return None

    def _outer_keys(self, before: Outline) -> dict[str, Any]:
        """Return the keys that we add beside "hooks"."""
        if not before:
            return {**self.file.required, **self.file.defaults}
        return {key: value for key, value in self.file.required.items() if key not in before}

    def _with_outer_keys(self, text: str, before: Outline) -> str:
        if jsonc.is_blank(text):
            newline = jsonc.newline_of(text)
            if text:
                text += newline
            text += "{}" + newline
        for key, value in self._outer_keys(before).items():
            text = jsonc.put(text, (key,), value)
        return text

    def _without_outer_keys(self, text: str, before: Outline) -> str:
        """Undo `_with_outer_keys`, unless the user has since added something that needs those keys."""
        members = _document(text)
        ours = [key for key, value in self._outer_keys(before).items() if members.get(key) == value]
        has_new_hooks = "hooks" in members and "hooks" not in (before or ())
        has_new_settings = not before and len(ours) < len(members)
        if has_new_hooks or has_new_settings:
            return text
        text = _without(text, [(key,) for key in ours])
        newline = jsonc.newline_of(text)
        if not before and text.endswith("{}" + newline):  # The braces are ours too.
            return text.removesuffix("{}" + newline).removesuffix(newline)
        return text


def _document(text: str) -> dict[str, Any]:
    if jsonc.is_blank(text):
        return {}
    value = jsonc.loads(text)
    if not isinstance(value, dict):
        raise HarnessError("it must hold a JSON object")
    return value


def _outline(text: str | None) -> Outline:
    if text is None:
        return None
    if jsonc.is_blank(text):
        return []
    members = _document(text)
    keys = ["", *(key for key in members if "/" not in key)]
    if isinstance(members.get("hooks"), dict):
        keys += [f"hooks/{event}" for event in members["hooks"]]
    return keys


def _portable(entry: object) -> str:
    """Return an entry as text that is the same on every machine."""
    text = json.dumps(entry, sort_keys=True)
    for line in lines_in(entry):
        text = text.replace(json.dumps(line), portable(line))
    return text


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
