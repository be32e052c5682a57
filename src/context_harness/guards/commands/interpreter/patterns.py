"""Wildcards, matched against the real folders, and regular expressions that are sure to match quickly."""

import os
import posixpath
import re
from fnmatch import fnmatchcase

from context_harness.guards.commands.analysis import ENTRIES, MATCH_COST, UNKNOWN, entries, is_vague
from context_harness.guards.commands.interpreter import Shell

_MAX_LISTED = 100
_MAX_PATTERN = 500
_CLASSES = {"[:alpha:]": "a-zA-Z", "[:alnum:]": "a-zA-Z0-9", "[:digit:]": "0-9", "[:lower:]": "a-z", "[:upper:]": "A-Z"}
_ESCAPES = str.maketrans({char: f"[{char}]" for char in "*?[("})
MAX_SUBJECT = 200
_MAX_REGEX = 200
# A repeated group can take for ever, and Python reads the others in another way.
_AVOIDED = (")*", ")+", "){", "[[", "[:", "(?", "\\<", "\\>", "--", "&&", "||", "~~")


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "(" in text or ("[" in text and "]" in text)


def matches(text: str, pattern: str) -> bool:
    if len(pattern) > _MAX_PATTERN or not has_wildcard(pattern):
        return text == pattern
    if pattern[0] in "!@+?*" and pattern[1:2] == "(" and pattern.find(")") == len(pattern) - 1:  # !(a|b)
        return any(matches(text, choice) for choice in pattern[2:-1].split("|")) != (pattern[0] == "!")
    return fnmatchcase(text, without_classes(pattern).replace("[^", "[!"))


def without_classes(pattern: str) -> str:
    for name, members in _CLASSES.items():
        pattern = pattern.replace(name, members)
    return pattern


def glob(shell: Shell, pattern: str) -> list[str]:
    """Return the paths that match. Where all of a folder does, it may come as one path that ends in ENTRIES."""
    if pattern.endswith("**/*"):
        pattern = pattern.replace("**/*", "*")
    paths = [""]
    *parents, last = pattern.split("/")
    for part in parents:
        paths = [f"{path}{name}/" for path in paths for name in _names(shell, path, part)]
        if has_wildcard(part):
            paths = [path for path in paths if os.path.isdir(shell.absolute(path))]
    if not has_wildcard(last):
        return [path + last for path in paths if os.path.lexists(shell.absolute(path + last))]
    return [path + name for path in paths for name in _last_names(shell, path, last)]


def listing(shell: Shell, folder: str, hidden: bool) -> list[str]:
    """Return a folder's entries, as `ls` would."""
    return (_names(shell, folder, ".*") if hidden else []) + _last_names(shell, posixpath.join(folder, ""), "*")


def _last_names(shell: Shell, folder: str, pattern: str) -> list[str]:
    names = _names(shell, folder, pattern)
    shell.analysis.listed_at = shell.analysis.doubts
    takes_all = not pattern.strip("*?") and "*" in pattern and pattern.count("?") < 2
    if takes_all and not 0 < len(names) <= _MAX_LISTED:
        return [ENTRIES]
    visible = set(_names(shell, folder, "*"))
    # One match may well be all there is; only wildcards alone then show that everything is meant.
    if (takes_all or len(visible) > 1) and visible <= set(names):
        shell.analysis.untouched[shell.locate(folder)] = visible
    return names


def _names(shell: Shell, folder: str, pattern: str) -> list[str]:
    if not has_wildcard(pattern):
        return [pattern]
    place = shell.locate(folder)
    names = [] if shell.remote or UNKNOWN in place else entries(place)
    shell.analysis.step(MATCH_COST * len(names))
    hidden = pattern.startswith(".") or "dotglob" in shell.options
    return [name for name in names if (hidden or name[0] != ".") and matches(name, pattern)]


def compiled(pattern: str, extended: bool = True, flags: int = 0) -> re.Pattern[str] | None:
    """Return None for a pattern that is not understood or could be slow: nothing can interrupt a match."""
    if len(pattern) > _MAX_REGEX or is_vague(pattern):
        return None
    pattern = without_classes(pattern)
    if not extended:
        pattern = re.sub(r"\\.|[(){}|+?]", _swapped, pattern)
    repeats, choices = sum(map(pattern.count, "*+{")), sum(map(pattern.count, "|?"))
    if repeats > 2 or choices > 4 or any(part in pattern for part in _AVOIDED):
        return None
    try:
        return re.compile(pattern, flags)
    except (re.error, OverflowError):
        return None


def _swapped(match: re.Match[str]) -> str:
    """In a basic expression, these signs are special only after a backslash."""
    if len(match[0]) == 1:
        return f"\\{match[0]}"
    return match[0][1] if match[0][1] in "(){}|+?" else match[0]
