"""`find` and `fd`: whether they select everything or a protected folder, and what they run on it."""

import os
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import pairwise

from context_harness.guards.commands.analysis import ENTRIES, FILES, SOME, canonical, is_data_file, is_within
from context_harness.guards.commands.interpreter import Shell, Status, both, either, negation
from context_harness.guards.commands.interpreter.follow import run
from context_harness.guards.commands.repository import Git, files_below
from context_harness.guards.commands.rules import check_deletion
from context_harness.guards.commands.rules.catastrophes import landmarks
from context_harness.shell import Options, first_of, number_in, parse_options

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_MAX_AT_STAKE = 50
_PRINTS = {"-print": "\n", "-print0": "\0"}
_SETTINGS = ("-depth", "-d", "-xdev", "-mount", "-follow", "-noleaf", "-true", "-ls", "-prune", "-a", "-and")
_BARE_TESTS = ("-empty", "-false", "-readable", "-writable", "-executable", "-nouser", "-nogroup", "-quit")
_FD_RUNS = ("-x", "-X", "--exec", "--exec-batch")
_FD_VALUED = "-t -e -E -d -S -j --type --extension --exclude --max-depth --size --threads"
_HIDDEN = ("-H", "-u", "--hidden", "--unrestricted")
_NOT_FILTERS = (*_HIDDEN, "-I", "-a", "-j", "-t", "--no-ignore", "--absolute-path", "--threads", "--type")


def find(shell: Shell, arguments: list[str]) -> None:
    words = arguments[1:]
    shell.analysis.listed_at = shell.analysis.doubts
    while words and words[0] in ("-H", "-L", "-P", "-E", "-x", "--"):
        words = words[1:]
    count = next((place for place, word in enumerate(words) if word[:1] in ("-", "(", "!")), len(words))
    expression = words[count:]
    if not {"-delete", "-printf", *_RUNS, *_PRINTS} & set(expression):
        expression = ["(", *expression, ")", "-print"]
    values = dict(pairwise(expression))
    depths = range(number_in(values.get("-mindepth", ""), 0), number_in(values.get("-maxdepth", ""), 99) + 1)
    for start in words[:count] or ["."]:
        for path, types in _entries(shell, start, depths, expression):
            Evaluation(shell, path, types, expression).alternatives(None if "-quit" in expression else True)


def _entries(shell: Shell, start: str, depths: range, expression: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the start, stand-ins for what it holds, and what matters below it, each with its letters for -type."""
    if 0 in depths:
        yield start, "f" if os.path.isfile(shell.locate(start)) else "d"
    if 1 in depths:
        yield posixpath.join(start, ENTRIES), "df"
    if 2 in depths and 3 in depths:
        yield posixpath.join(start, FILES), "f"
    elif depths.start > 1:
        yield posixpath.join(start, SOME), "df"
    if not shell.remote:
        yield from ((path, "d") for path in _below(shell, start, depths, landmarks(shell)))
        # Only now is the folder searched, so a catastrophe is refused at once.
        files = _below(shell, start, depths, _files_at_stake(shell, start, expression))
        yield from ((path, "f") for path in files[:_MAX_AT_STAKE])


def _below(shell: Shell, start: str, depths: range, paths: list[str]) -> list[str]:
    """Return the paths that the search reaches, as it would spell them."""
    place = shell.locate(start)
    below = [path[len(place) :].strip("/") for path in paths if path != place and is_within(path, place)]
    return [posixpath.join(start, path) for path in below if path.count("/") + 1 in depths]


def _files_at_stake(shell: Shell, start: str, expression: list[str]) -> list[str]:
    """Return the data, the uncommitted and the protected files in a folder, to see whether a filter selects them."""
    config, text, place = shell.analysis.config, shell.analysis.text, shell.locate(start)
    if "-prune" in expression or not os.path.isdir(place):
        return []
    paths: list[str] = []
    if "-delete" in expression or re.search(r"\brm\b", text):
        paths += filter(is_data_file, files_below(place))
        if (git := Git(shell, place)).at_hand:
            paths += [f"{git.root}/{path}" for path in sorted(git.work().paths())]
    if config.guards.protected and re.search(r"-delete|-exec|xargs|while|for ", text):
        from context_harness.guards.team import protected_among

        root = shell.analysis.root
        protected = protected_among(config, files_below(place if is_within(place, root) else root)[1:])
        paths += [canonical(config.workspace.path(path)) for path in protected]
    return paths


class Evaluation:
    """One pass over the expression for one entry. `reached` tells whether evaluation gets this far."""

    def __init__(self, shell: Shell, path: str, types: str, expression: list[str]) -> None:
        self.shell = shell
        self.path = path
        self.types = types
        self.rest = expression[::-1]

    def alternatives(self, reached: Status) -> Status:
        result = self._sequence(reached)
        while self.rest and self.rest.pop() != ")":
            result = either(result, self._sequence(both(reached, negation(result))))
        return result

    def _sequence(self, reached: Status) -> Status:
        result: Status = True
        while self.rest and self.rest[-1] not in ("-o", "-or", ",", ")"):
            result = both(result, self._primary(both(reached, result)))
        return result

    def _next(self) -> str:
        self.shell.analysis.step()
        return self.rest.pop() if self.rest else ""

    def _primary(self, reached: Status) -> Status:
        word = self._next()
        if word in ("!", "-not"):
            return negation(self._primary(reached))
        if word == "(":
            return self.alternatives(reached)
        if word in _RUNS:
            return self._execute(reached)
        if word in _PRINTS and reached is not False:
            self.shell.write(self._selected(reached) + _PRINTS[word])
        elif word == "-delete" and reached and self.types == "f":
            check_deletion(self.shell, self.path, "find -delete", recursive=False)
        if word in (*_SETTINGS, *_PRINTS, "-delete"):
            return True
        if word in _BARE_TESTS:
            return None
        return self._test(word, self._next())

    def _test(self, test: str, value: str) -> Status:
        if test in ("-mindepth", "-maxdepth"):
            return True
        if test == "-type":
            shared = set(value) & set(self.types)
            if shared and shared != set(self.types):  # Only some of these entries pass.
                return None
            return bool(shared)
        if test in ("-regex", "-iregex") and value in (".*", ".+"):
            return True
        if test not in ("-name", "-iname", "-path", "-ipath", "-wholename"):
            return None
        if value.strip("*") == "":
            return True
        if self.path.endswith((ENTRIES, FILES, SOME)):
            return None
        name = posixpath.basename(self.path.rstrip("/"))
        return fnmatchcase(name if test in ("-name", "-iname") else self.path, value[:500])

    def _selected(self, reached: Status) -> str:
        return self.path if reached else SOME

    def _execute(self, reached: Status) -> Status:
        command: list[str] = []
        while self.rest and (word := self._next()) != ";" and not (word == "+" and command[-1:] == ["{}"]):
            command.append(word)
        if reached is not False:
            child = self.shell.spawn()
            child.start_round(self._selected(reached))
            run(child, [word.replace("{}", self._selected(reached)) for word in command])
        return first_of(command) in ("echo", "ls") or None


def fd(shell: Shell, arguments: list[str]) -> None:
    end = next((place for place, word in enumerate(arguments) if word in _FD_RUNS), len(arguments))
    options, command = parse_options(arguments[:end], _FD_VALUED), arguments[end + 1 :]
    for folder in options.operands[1:] or ["."]:
        path = posixpath.join(folder, _selected(options))
        if not command:
            shell.write(path + "\n")
        elif any("{" in word for word in command):
            run(shell.spawn(), [word.replace("{}", path) for word in command])
        else:
            run(shell.spawn(), [*command, path])


def _selected(options: Options) -> str:
    pattern, kind = first_of(options.operands), options.value("-t", "--type")[:1]
    if any(option not in _NOT_FILTERS for option, _ in options.given):
        return SOME
    if pattern in ("", ".", ".*") and kind in ("", "f"):
        return FILES
    finds_repository = pattern.strip("^$").replace("\\", "") in ("", ".", ".*", "git", ".git")
    return ".git" if finds_repository and options.has(*_HIDDEN) and kind in ("", "d") else SOME
