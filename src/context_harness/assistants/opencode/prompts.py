"""What the person typed in OpenCode, which replaces a custom command by its template."""

import os
import re
from collections.abc import Iterator

from context_harness.assistants.values import Json, as_object, as_string, contents, dig, loose_object, text_at, text_of
from context_harness.base.text import decode

_PLACEHOLDER = r"(\$ARGUMENTS|\$[1-9]\d*|!`[^`]+`)"  # the last stands for a shell command's output
_SHORTEST_TEMPLATE = 25  # fixed characters. A person could well type a shorter one, such as "Fix $ARGUMENTS".
# OpenCode's own commands: how each template opens, and what stands before and after its arguments.
_BUILT_IN = {
    "init": ("Create or update `AGENTS.md` for this repository.\n\nThe goal", "(honor these):\n", "\n\n## "),
    "review": ("You are a code reviewer. Your job is to review code changes and provide", "\nInput: ", "\n\n---"),
}


def typed_message(parts: list[Json], folder: str) -> tuple[str, str]:
    """Return a user message as it was typed, and the name of the custom command that it ran, if any."""
    text = _unquoted(text_of([part for part in parts if part.get("type") == "text" and not part.get("synthetic")]))
    # In version 1, our plug-in marks a command's template.
    marks = (as_object(dig(part, "metadata", "harness")) for part in parts)
    if mark := next(filter(None, marks), None):
        command, words = text_at(mark, "command"), text_at(mark, "words")
    else:
        command, words = _command_behind(text, folder)
    if command:
        text = f"/{command} {_unquoted(words)}".strip()
    return text, command


def _command_behind(text: str, folder: str) -> tuple[str, str]:
    """Version 2 tells no plug-in of a command. Return the one whose template this text fills in, and its arguments."""
    if len(text) < _SHORTEST_TEMPLATE:
        return "", ""
    for command, (opening, before, after) in _BUILT_IN.items():
        if text.startswith(opening) and before in text:
            return command, text.partition(before)[2].partition(after)[0]
    for command, template in _templates(folder):
        pieces = re.split(_PLACEHOLDER, template)
        fixed = [piece.strip() for piece in pieces[::2]]
        if len("".join(fixed)) < _SHORTEST_TEMPLATE or not all(piece in text for piece in fixed):
            continue
        pattern = "(.*?)".join(map(re.escape, fixed))
        placeholders = pieces[1::2]
        if not any(name.startswith("$") for name in placeholders):  # The arguments then follow the template.
            pattern, placeholders = pattern + r"(\n\n.*|)", [*placeholders, "$ARGUMENTS"]
        if filled := re.fullmatch(pattern, text, re.DOTALL):
            values = sorted(dict(zip(placeholders, filled.groups(), strict=True)).items())
            words = {name: value.strip() for name, value in values if name.startswith("$")}
            return command, words.get("$ARGUMENTS", " ".join(filter(None, words.values())))
    return "", ""


def _templates(folder: str) -> Iterator[tuple[str, str]]:
    """Return the name and template of each custom command but ours, from the project's settings and the user's."""
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    folders = [os.environ.get("OPENCODE_CONFIG_DIR") or os.path.join(config, "opencode")]
    while folder not in folders:
        folders += [folder, os.path.join(folder, ".opencode")]
        folder = os.path.dirname(folder)
    for base in filter(os.path.isdir, folders):
        for name in ("opencode.json", "opencode.jsonc"):
            if b'"template"' in (data := contents(os.path.join(base, name))):
                settings = loose_object(data)
                commands = as_object(settings.get("command")) | as_object(settings.get("commands"))
                yield from ((command, as_string(dig(about, "template"))) for command, about in commands.items())
        if base == folders[0] or base.endswith(".opencode"):
            yield from _command_files(os.path.join(base, "command"))
            yield from _command_files(os.path.join(base, "commands"))


def _command_files(top: str) -> Iterator[tuple[str, str]]:
    for folder, _, names in os.walk(top):
        for path in (os.path.join(folder, name) for name in names if name.endswith(".md") and name != "harness.md"):
            template = decode(contents(path))
            if template.startswith("---"):  # front matter
                template = template.partition("\n---")[2]
            yield os.path.relpath(path, top).removesuffix(".md").replace(os.sep, "/"), template


def _unquoted(text: str) -> str:
    """`opencode run` quotes an argument with a space in it."""
    if text.startswith('"') and (quoted := re.fullmatch(r'(?s)"((?:[^"\\]|\\.)*+)"', text)):
        return quoted[1].replace('\\"', '"')
    return text
