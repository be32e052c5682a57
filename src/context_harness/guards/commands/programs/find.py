"""`find` and `fd`: whether they select everything or a protected folder, and what they run on it."""

import os
import posixpath
import re
from fnmatch import fnmatchcase

from context_harness.base.git import GitError
from context_harness.base.hints import NamedTuple
from context_harness.guards.commands.analysis import ENTRIES, FILES, SOME, canonical, is_within
from context_harness.guards.commands.interpreter import Shell, Status, both, either, negation
from context_harness.guards.commands.interpreter.follow import run
from context_harness.guards.commands.repository import Git, files_below, is_data_file
from context_harness.guards.commands.rules import check_deletion
from context_harness.guards.commands.rules.catastrophes import landmarks
from context_harness.shell import Options, parse_options

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_MAX_AT_STAKE = 50
_PRINTS = {"-print": "\n", "-print0": "\0"}
_SETTINGS = ("-depth", "-d", "-xdev", "-mount", "-follow", "-noleaf", "-true", "-ls", "-prune", "-a", "-and")
_BARE_TESTS = ("-empty", "-false", "-readable", "-writable", "-executable", "-nouser", "-nogroup", "-quit")
_FD_RUNS = ("-x", "-X", "--exec", "--exec-batch")
_FD_VALUED = "-t -e -E -d -S -j --type --extension --exclude --max-depth --size --threads"
_HIDDEN = ("-H", "-u", "--hidden", "--unrestricted")
_NOT_FILTERS = (*_HIDDEN, "-I", "-a", "-j", "-t", "--no-ignore", "--absolute-path", "--threads", "--type")


class FindEntry(NamedTuple):
    """A real folder, or a stand-in for many entries."""

    path: str
    types: str  # as -type names them
    is_real: bool


def find(shell: Shell, arguments: list[str]) -> None:
    words = arguments[1:]
    shell.analysis.listed_at = shell.analysis.doubts
    while words and words[0] in ("-H", "-L", "-P", "-E", "-x", "--"):
        words = words[1:]
    count = next((place for place, word in enumerate(words) if word[:1] in ("-", "(", "!")), len(words))
    expression = words[count:]
    if not {"-delete", "-printf", *_RUNS, *_PRINTS} & set(expression):
        expression = ["(", *expression, ")", "-print"]
    for start in words[:count] or ["."]:
        for entries in (_entries, _files):  # A catastrophe is refused before any folder is searched.
            for entry in entries(shell, start, expression):
                Evaluation(shell, entry, expression).alternatives(None if "-quit" in expression else True)


def _number(words: list[str], option: str, default: int) -> int:
    value = "".join(words[words.index(option) + 1 :][:1]) if option in words else ""
    return int(value[:9]) if value.isdecimal() else default


def _files_at_stake(shell: Shell, place: str, expression: list[str]) -> list[str]:
    """Return the data, the uncommitted and the protected files in a folder, to see whether a filter selects them."""
    config, text = shell.analysis.config, shell.analysis.text
    if shell.remote or "-prune" in expression or not os.path.isdir(place):
        return []
    paths = []
    deletes = "-delete" in expression or re.search(r"\brm\b", text)
    if deletes:
        paths += [path for path in files_below(place) if is_data_file(posixpath.basename(path))]
    if deletes and (git := Git(shell, place, {})).at_hand:
        try:
            paths += [f"{git.repository.root}/{path}" for path in sorted(git.work().paths())]
        except GitError:
            shell.analysis.unchecked("git could not say what would be lost")
    if config.guards.protected and re.search(r"-delete|-exec|xargs|while|for ", text):
        from context_harness.guards.team import protected_among

        root = canonical(config.workspace.root)
        protected = protected_among(config, files_below(place if is_within(place, root) else root)[1:])
        paths += [canonical(config.workspace.path(path)) for path in protected]
    return [path for path in paths if path != place and is_within(path, place)][:_MAX_AT_STAKE]


def _entries(shell: Shell, start: str, expression: list[str]) -> list[FindEntry]:
    low, high = _number(expression, "-mindepth", 0), _number(expression, "-maxdepth", 99)
    place = shell.locate(start)
    found = [FindEntry(start, "d", True)] if low == 0 and not os.path.isfile(place) else []
    if low <= 1 <= high:
        found.append(FindEntry(posixpath.join(start, ENTRIES), "df", False))
    if low <= 2 and high > 2:
        found.append(FindEntry(posixpath.join(start, FILES), "f", False))
    for landmark in [] if shell.remote else landmarks(shell):
        below = landmark[len(place) :].strip("/")
        if below and is_within(landmark, place) and low <= below.count("/") + 1 <= high:
            found.append(FindEntry(posixpath.join(start, below), "d", True))
    return found or [FindEntry(posixpath.join(start, SOME), "df", False)]


def _files(shell: Shell, start: str, expression: list[str]) -> list[FindEntry]:
    low, high = _number(expression, "-mindepth", 0), _number(expression, "-maxdepth", 99)
    place = shell.locate(start)
    paths = (path[len(place) :].strip("/") for path in _files_at_stake(shell, place, expression))
    return [FindEntry(posixpath.join(start, path), "f", True) for path in paths if low <= path.count("/") + 1 <= high]


class Evaluation:
    """One pass over the expression for one entry. `reached` tells whether evaluation gets this far."""

    def __init__(self, shell: Shell, entry: FindEntry, expression: list[str]) -> None:
        self.shell = shell
        self.entry = entry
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
        elif word == "-delete" and reached and self.entry.types == "f":
            check_deletion(self.shell, self.entry.path, "find -delete", recursive=False)
        if word in (*_SETTINGS, *_PRINTS, "-delete"):
            return True
        return None if word in _BARE_TESTS else self._test(word, self._next())

    def _test(self, test: str, value: str) -> Status:
        path = self.entry.path
        if test in ("-mindepth", "-maxdepth"):
            return True
        if test == "-type":
            shared = set(value) & set(self.entry.types)
            return bool(shared) if shared in (set(), set(self.entry.types)) else None
        if test in ("-regex", "-iregex") and value in (".*", ".+"):
            return True
        if test not in ("-name", "-iname", "-path", "-ipath", "-wholename"):
            return None
        if value.strip("*") == "":
            return True
        text = posixpath.basename(path.rstrip("/")) if test in ("-name", "-iname") else path
        return fnmatchcase(text, value[:500]) if self.entry.is_real else None

    def _selected(self, reached: Status) -> str:
        return self.entry.path if reached else SOME

    def _execute(self, reached: Status) -> Status:
        command: list[str] = []
        while self.rest and (word := self._next()) != ";" and not (word == "+" and command[-1:] == ["{}"]):
            command.append(word)
        if reached is not False:
            child = self.shell.spawn()
            child.start_round(self._selected(reached))
            run(child, [word.replace("{}", self._selected(reached)) for word in command])
        return True if command[:1] in (["echo"], ["ls"]) else None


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
    pattern, kind = "".join(options.operands[:1]), options.value("-t", "--type")[:1]
    if any(option not in _NOT_FILTERS for option, _ in options.given):
        return SOME
    if pattern in ("", ".", ".*") and kind in ("", "f"):
        return FILES
    from context_harness.guards.commands.interpreter.expansion import compiled

    regex = compiled(pattern) if options.has(*_HIDDEN) and kind in ("", "d") else None
    return ".git" if regex and regex.search(".git") else SOME
