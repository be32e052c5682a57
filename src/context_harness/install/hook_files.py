"""Our entries in an assistant's JSON file of hooks. Functions from text to text."""

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import Any, NamedTuple

from context_harness.assistants.setup import Feature, Hook, HookFile, Setup, Shell
from context_harness.errors import HarnessError
from context_harness.install import jsonc
from context_harness.install.lines import Program, mentions_us, portable, program_of
from context_harness.install.stamps import State

_SECONDS = 10
_PROMPT_SECONDS = 60  # for a model to answer in; without one, the hook stops itself far sooner
# The keys that a file had, such as "hooks" and "hooks/Stop", with "" for its braces. None: there was no file.
Outline = list[str] | None


class Found(NamedTuple):
    event: str
    path: jsonc.Path
    entry: Any


class HookEntries(NamedTuple):
    assistant: str
    setup: Setup
    file: HookFile
    program: Program

    def wanted(self, event: str, features: Collection[Feature], shell: Shell | None = None) -> dict[str, Any] | None:
        matcher = self.file.matcher(event, features)
        if matcher is None:
            return None
        named = event if self.file.names_event else ""
        line = self.program.line(self.assistant, self.setup, named, shell)
        powershell_line = self.program.line(self.assistant, self.setup, named, "powershell")
        seconds = _PROMPT_SECONDS if "prompt" in self.file.events[event] else _SECONDS
        return self.file.entry(Hook(event, matcher, line, powershell_line, seconds))

    def found(self, text: str) -> list[Found]:
        """Return the entries that run our hook."""
        hooks = _document(text).get("hooks", [] if self.file.event_key else {})
        if not isinstance(hooks, list if self.file.event_key else dict):
            raise HarnessError(f'its "hooks" must be {"a list" if self.file.event_key else "an object"}')
        if isinstance(hooks, list):
            entries = [(index, entry) for index, entry in enumerate(hooks) if isinstance(entry, dict)]
            every = [Found(str(entry.get(self.file.event_key)), ("hooks", index), entry) for index, entry in entries]
        else:
            if wrong := [event for event in self.file.events if not isinstance(hooks.get(event, []), list)]:
                raise HarnessError(f'its "{wrong[0]}" must be a list')
            lists = [(event, entries) for event, entries in hooks.items() if isinstance(entries, list)]
            every = [Found(event, ("hooks", event, n), entry) for event, all_ in lists for n, entry in enumerate(all_)]
        return [found for found in every if lines_in(found.entry)]

    def states(self, text: str, features: Collection[Feature]) -> dict[str, State]:
        """Return the state of each event that has, or should have, our hook."""
        found = self.found(text)
        states: dict[str, State] = {event: "missing" for event in self.file.events if self.wanted(event, features)}
        for event in dict.fromkeys(one.event for one in found):
            entries, wanted = [one.entry for one in found if one.event == event], self.wanted(event, features)
            if not all(self._is_as_written(event, entry) for entry in entries):
                states[event] = "changed"
            elif not wanted:
                states[event] = "unneeded"
            else:  # A line from Windows suits every shell, so a mixed team need not rewrite it back and forth.
                from_windows = self.wanted(event, features, self.setup.windows_shell)
                states[event] = "current" if entries in ([wanted], [from_windows]) else "outdated"
        return states

    def synced(self, text: str, features: Collection[Feature], before: Outline) -> str:
        """Add, update and drop entries to suit the features, but leave those that the user changed."""
        states = self.states(text, features)
        if jsonc.is_blank(text):
            text += _braces(text)
        if not self.found(text):
            for key, value in self._frame(before).items():
                text = text if key in _document(text) else jsonc.put(text, (key,), value)
        for event, state in states.items():
            paths = [found.path for found in self.found(text) if found.event == event]
            if state == "missing":
                text = self._added(text, event, self.wanted(event, features))
            elif state == "outdated":  # In place: Codex remembers approvals by position.
                text = _without(jsonc.put(text, paths[0], self.wanted(event, features)), paths[1:])
            elif state == "unneeded":
                text = _pruned(_without(text, paths), paths[0][:-1], before)
        return text

    def removed(self, text: str, before: Outline) -> str | None:
        """Take out our entries, and whatever was only there to hold them. Return None if that is the whole file."""
        for found in reversed(self.found(text)):
            text = _pruned(_without(text, _our_handlers(found)), found.path[:-1], before)
        text = _pruned(text, ("hooks",), before)
        if "hooks" not in _document(text) or "hooks" in (before or ()):
            added = [key for key, value in self._frame(before).items() if _document(text).get(key) == value]
            if before or len(added) == len(_document(text)):  # In a file of ours, the user's additions need them.
                text = _without(text, [(key,) for key in added])
        if not before and not _document(text):
            text = _without_braces(text)
        return None if before is None and not text.strip() else text

    def _frame(self, before: Outline) -> dict[str, Any]:
        """Return the keys that we add beside "hooks"."""
        if not before:
            return {**self.file.required, **self.file.defaults}
        return {key: value for key, value in self.file.required.items() if key not in before}

    def _added(self, text: str, event: str, entry: object) -> str:
        hooks = _document(text).get("hooks", {})
        if self.file.event_key:
            return jsonc.put(text, ("hooks", len(hooks)), entry)
        return jsonc.put(text, ("hooks", event, len(hooks.get(event, []))), entry)

    def _is_as_written(self, event: str, entry: object) -> bool:
        """Tell whether `init` writes such an entry, under any settings and on any machine."""
        needs = list(self.file.events.get(event, ()))
        choices = (chosen for size in range(len(needs)) for chosen in combinations(needs, size + 1))
        return _portable(entry) in [_portable(self.wanted(event, chosen)) for chosen in choices]


def outline(text: str | None) -> Outline:
    if text is None:
        return None
    if jsonc.is_blank(text):
        return []
    document = _document(text)
    hooks = document.get("hooks")
    return ["", *document, *(f"hooks/{event}" for event in (hooks if isinstance(hooks, dict) else ()))]


def lines_in(value: Any) -> list[str]:
    """Return the commands in a JSON value that run our hook."""
    return [line for line in _strings(value) if mentions_us(line)]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _portable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _portable(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_portable(inner) for inner in value]
    return portable(value) if isinstance(value, str) else value


def _our_handlers(found: Found) -> list[jsonc.Path]:
    """Return the whole entry or, where the user added handlers to its group, only ours."""

    def is_ours(value: object) -> bool:
        return bool(lines_in(value)) and all(map(program_of, lines_in(value)))

    group = found.entry.get("hooks") if isinstance(found.entry, dict) else None
    if isinstance(group, list) and not all(map(is_ours, group)):
        return [(*found.path, "hooks", index) for index, handler in enumerate(group) if is_ours(handler)]
    return [found.path] if is_ours(found.entry) else []


def _document(text: str) -> dict[str, Any]:
    document = {} if jsonc.is_blank(text) else jsonc.loads(text)
    if not isinstance(document, dict):
        raise HarnessError("it must hold a JSON object")
    return document


def _without(text: str, paths: list[jsonc.Path]) -> str:
    for path in reversed(paths):
        text = jsonc.remove(text, path)
    return text


def _pruned(text: str, path: jsonc.Path, before: Outline) -> str:
    """Remove a list or object that we added, if it is now empty and holds no comment."""
    if "/".join(map(str, path)) not in (before or ()) and jsonc.is_empty(text, path):
        return jsonc.remove(text, path)
    return text


def _braces(text: str) -> str:
    """Return what turns a file of nothing but space and comments into an empty object."""
    newline = jsonc.newline_of(text)
    return (newline if text else "") + "{}" + newline


def _without_braces(text: str) -> str:
    rest = text.removesuffix("{}" + jsonc.newline_of(text))
    return text if rest == text else rest.removesuffix(jsonc.newline_of(text))
