"""Keep the text of the files that `.harnessignore` names out of the record. Their names stay, to show what changed."""

import os
import re
from collections.abc import Callable
from glob import iglob

from context_harness.base.text import shorten_middle
from context_harness.base.workspace import Workspace
from context_harness.collect.files import ignore_filter
from context_harness.events import Command, Edit, Event, Outcome
from context_harness.record.checks import line_steps
from context_harness.shell.steps import UNKNOWN, steps_of

_WITHHELD = "[… left out: it shows a file that .harnessignore names …]"
_SEARCHED_BYTES = 200_000
_MOST_WORDS = 50
IsPrivate = Callable[[str], bool]


def without_private_text(workspace: Workspace, event: Event, is_private: IsPrivate | None = None) -> Event:
    """`is_private` tells by a project path; by default it asks `.harnessignore`."""
    is_private = is_private or ignore_filter(workspace)
    if isinstance(event, Edit) and is_private(event.path):
        return event.replace(old="", new="")
    if isinstance(event, Command):
        steps = [*steps_of(event.text), *line_steps(event.text)]
        # A `cd` may have failed, or the host may report the folder after it, so a name is tried in each folder.
        folders = {"", *(step.folder for step in steps)}
        start = workspace.path(event.cwd)
        written = [target for step in steps for sign, target in step.redirects.items() if sign in (">", ">>")]
        if any(_names_private(workspace, start, folders, word, is_private) for word in written):
            return event.replace(text="(a command that wrote a private file)", output="", core="", error="")
        named = {word for step in steps for word in [*step.words[1:_MOST_WORDS], step.redirects.get("<", "")]}
        if event.output and any(_names_private(workspace, start, folders, word, is_private) for word in named):
            return event.replace(output=_WITHHELD, error="")
        places = [workspace.relative(folder, start) or "." for folder in folders]
        return event.replace(output=_without_private_lines(event.output, places, is_private))
    if isinstance(event, Outcome):
        return event.replace(output=_without_private_lines(event.output, ["."], is_private))
    return event


def _names_private(workspace: Workspace, start: str, folders: set[str], word: str, is_private: IsPrivate) -> bool:
    name = word.rpartition(":")[2]  # as in `git show HEAD:notes.txt`
    if not name or name.startswith("-"):
        return False
    for folder in folders:
        # Where only the shell knew a part of the path, it may have been any folder or name.
        pattern = os.path.join(os.path.expanduser(folder), name).replace(UNKNOWN, "*")
        is_pattern = any(sign in pattern for sign in "*?[") and "**" not in pattern
        found = [pattern, *iglob(pattern, root_dir=start)] if is_pattern else [pattern]
        paths = (workspace.relative(path, start) for path in found)
        if any(path and path != "." and (is_private(path) or is_private(f"{path}/")) for path in paths):
            return True
    return False


def _without_private_lines(output: str, folders: list[str], is_private: IsPrivate) -> str:
    """Drop the hits of a search, and the parts of a diff, that come from private files."""
    kept, in_private_diff, under_private_heading = [], False, False

    def names_private(name: str) -> bool:
        return any(is_private(f"{folder}/{name}".removeprefix("./").removeprefix("./")) for folder in {".", *folders})

    for line in shorten_middle(output, _SEARCHED_BYTES).split("\n"):
        if line.startswith("diff --git "):
            in_private_diff = is_private(line.rpartition(" b/")[2])
        #   plan.txt:2:text      plan.txt-3-text      or the name alone, above its lines
        labelled = re.match(r"(.{1,300}?)(?::|-\d+-)", line)
        is_hit = labelled and names_private(labelled[1])
        is_numbered = re.match(r"\d+[:-]|--$", line)
        if not is_numbered:
            under_private_heading = 0 < len(line) < 300 and names_private(line)
        if not (in_private_diff or is_hit or (under_private_heading and is_numbered)):
            kept.append(line)
        elif kept[-1:] != [_WITHHELD]:
            kept.append(_WITHHELD)
    return "\n".join(kept)
