"""What becomes of an event on its way into a journal: it is stamped and capped, and loses what must not be kept."""

import os
import time
from collections.abc import Callable, Iterable

from context_harness.base.files import read_bytes
from context_harness.base.hints import Any
from context_harness.base.text import BUNDLE_TITLE, shorten_middle
from context_harness.base.workspace import Workspace
from context_harness.events import REQUESTS, Event

_CAPS = {"text": 20_000, "output": 8_000, "old": 4_000, "new": 4_000}
_TEXT_CAPS = {"thought": 4_000, "note": 1_000_000}
# Only the ends of a giant text are kept, so only they are searched for secrets, with a wide margin.
_REDACTED_BYTES = 200_000
_FILE_BYTES = 2_000_000
_WITH_BRANCH = (*REQUESTS, "edit", "note")
_WITHHELD = "[… left out: it shows a file that .harnessignore names …]"


def admitted(workspace: Workspace, events: Iterable[Event], branch: str) -> list[Event]:
    """Return events as this project's journal keeps them."""
    events = list(events)
    if not any(event.text or event.output or event.path or event.data for event in events):
        return [event._replace(time=round(event.time or time.time(), 3)) for event in events]
    from context_harness.redact import env_values

    known, is_private = env_values(workspace), _private_filter(workspace)
    kept = []
    for event in events:
        if is_private:
            event = _without_private_text(event, workspace, is_private)
        if event.kind == "edit" and (event.old or event.new):
            event = _judged_in_its_line(event, workspace, known)
        is_from_elsewhere = event.data.get("imported") or event.data.get("adopted")
        if branch and event.kind in _WITH_BRANCH and not is_from_elsewhere:
            event = event._replace(data={**event.data, "branch": branch})
        kept.append(storable(event, known))
    return kept


def storable(event: Event, known: tuple[str, ...] = ()) -> Event:
    """Return an event with a time, within its caps, and without secrets. `known` are values that are secret here."""
    from context_harness.redact import is_secret_file, redact

    if event.path and is_secret_file(event.path):
        event = event._replace(old="", new="", output="")
    if event.kind not in ("edit", "command") and BUNDLE_TITLE in event.text:
        from context_harness.assistants.prompts import without_bundle

        event = event._replace(text=without_bundle(event.text))
    caps = _CAPS | {"text": _TEXT_CAPS.get(event.kind, _CAPS["text"])}
    texts: dict[str, Any] = {}
    for field, cap in caps.items():
        if text := getattr(event, field):
            searched = shorten_middle(text, max(cap, _REDACTED_BYTES))
            texts[field] = shorten_middle(redact(searched, event.path, known), cap)
    data = {key: value if key == "tree" else _redacted(value, known) for key, value in event.data.items()}
    return event._replace(time=round(event.time or time.time(), 3), data=data, **texts)


def _judged_in_its_line(edit: Event, workspace: Workspace, known: tuple[str, ...]) -> Event:
    """An edit of only a value does not show that the value is a password. The rest of its line does."""
    from context_harness.redact import redact_edit

    if edit.data.get("whole") or len(edit.old) + len(edit.new) > _REDACTED_BYTES:
        return edit
    around = read_start(workspace, edit.path).decode("utf-8", "replace")
    old, new = redact_edit(edit.old, edit.new, edit.path, around, known)
    return edit._replace(old=old, new=new)


def read_start(workspace: Workspace, path: str) -> bytes:
    """Return a project file for matching, never for quoting; nothing if it cannot be read."""
    try:
        return read_bytes(workspace.path(path), _FILE_BYTES) if workspace.contains(path) else b""
    except OSError:
        return b""


def _private_filter(workspace: Workspace) -> Callable[[str], bool] | None:
    """Return a test for the paths that `.harnessignore` names. Most projects have none, and are spared the import."""
    if not os.path.isfile(workspace.path(".harnessignore")):
        return None
    from context_harness.collect.files import ignore_filter

    return ignore_filter(workspace)


def _without_private_text(event: Event, workspace: Workspace, is_private: Callable[[str], bool]) -> Event:
    """A private file's name is kept, so that the next assistant knows that it changed. Its text is not."""
    if event.path:
        return event._replace(old="", new="", output="") if is_private(event.path) else event
    if event.kind != "command":
        return event
    from context_harness.shell.steps import steps_of

    folder = workspace.path(str(event.data.get("cwd", "")))

    def names_private(word: str) -> bool:
        from glob import iglob

        name = word.rpartition(":")[2]  # as in `git show HEAD:notes.txt`
        names = iglob(name, root_dir=folder) if "*" in name and "**" not in name else [name]
        paths = (workspace.relative(name, folder) for name in names if name and not name.startswith("-"))
        return any(path and (is_private(path) or is_private(f"{path}/")) for path in paths if path != ".")

    for step in steps_of(event.text):
        if step.words[:1] == ["cd"]:
            folder = os.path.join(folder, step.words[-1])
        if any(names_private(target) for sign, target in step.redirects.items() if sign in (">", ">>")):
            return event._replace(text="(a command that wrote a private file)", output="")
        if any(map(names_private, [*step.words[1:50], step.redirects.get("<", "")])):
            return event._replace(output=_WITHHELD if event.output else "")
    return event._replace(output=_without_private_lines(event.output, is_private))


def _without_private_lines(output: str, is_private: Callable[[str], bool]) -> str:
    """Drop the hits of a search, and the parts of a diff, that come from private files."""
    kept, in_private_diff = [], False
    for line in shorten_middle(output, _REDACTED_BYTES).split("\n"):
        if line.startswith("diff --git "):
            in_private_diff = is_private(line.rpartition(" b/")[2])
        name = line[:300].partition(":")[0].removeprefix("./")
        if not in_private_diff and not (":" in line and is_private(name)):
            kept.append(line)
        elif kept[-1:] != [_WITHHELD]:
            kept.append(_WITHHELD)
    return "\n".join(kept)


def _redacted(value: Any, known: tuple[str, ...]) -> Any:
    from context_harness.redact import redact

    if isinstance(value, dict):
        return {key: _redacted(item, known) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(item, known) for item in value]
    return redact(value, "", known) if isinstance(value, str) else value
