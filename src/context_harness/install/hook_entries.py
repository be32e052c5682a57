"""Our entries in an assistant's JSON file of hooks: which are wanted, which are there, and how they compare."""

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import Any, NamedTuple

from context_harness.assistants.setup import Feature, Hook, HookFile, Setup, Shell
from context_harness.base.errors import HarnessError
from context_harness.install import jsonc
from context_harness.install.json_tree import is_blank, loads
from context_harness.install.lines import Program, mentions_us, portable
from context_harness.install.stamps import State

_SECONDS = 10
_PROMPT_SECONDS = 60  # for a model to answer in; without one, the hook stops itself far sooner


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
        hooks, key = document(text).get("hooks", [] if self.file.event_key else {}), self.file.event_key
        every = _in_one_list(hooks, key) if key else _in_a_list_each(hooks, self.file.events)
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

    def _is_as_written(self, event: str, entry: object) -> bool:
        """Tell whether `init` writes such an entry, or did in an earlier release, under any settings and anywhere."""
        forms = [self.file, *(file for file in self.setup.earlier_hook_files if file.path == self.file.path)]
        return any(
            _portable(entry) == _portable(self._replace(file=file).wanted(event, features))
            for file in forms
            for features in _subsets(list(file.events.get(event, ())))
        )


def document(text: str) -> dict[str, Any]:
    value = {} if is_blank(text) else loads(text)
    if not isinstance(value, dict):
        raise HarnessError("it must hold a JSON object")
    return value


def lines_in(value: Any) -> list[str]:
    """Return the commands in a JSON value that run our hook."""
    return [line for line in _strings(value) if mentions_us(line)]


def _in_one_list(hooks: object, event_key: str) -> Iterator[Found]:
    if not isinstance(hooks, list):
        raise HarnessError('its "hooks" must be a list')
    for index, entry in enumerate(hooks):
        if isinstance(entry, dict):
            yield Found(str(entry.get(event_key)), ("hooks", index), entry)


def _in_a_list_each(hooks: object, our_events: Collection[str]) -> Iterator[Found]:
    if not isinstance(hooks, dict):
        raise HarnessError('its "hooks" must be an object')
    for event, entries in hooks.items():
        if isinstance(entries, list):
            yield from (Found(event, ("hooks", event, index), entry) for index, entry in enumerate(entries))
        elif event in our_events:
            raise HarnessError(f'its "{event}" must be a list')


def _subsets(features: list[Feature]) -> Iterator[tuple[Feature, ...]]:
    for size in range(1, len(features) + 1):
        yield from combinations(features, size)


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
