# ruff: noqa: SIM905
"""What a check vouches for: which part of the project, in which language, and which of its tests.

A part is a folder with a manifest of its own, such as package.json. The project's root is the part "".
"""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

from context_harness.base.hints import Any, NamedTuple
from context_harness.base.kinds import CONFIG, extension_of, is_test, kind_of, manifest_language
from context_harness.base.workspace import Workspace
from context_harness.record.watch import text_of_file
from context_harness.shell import runners
from context_harness.shell.steps import Step

_EXTENSIONS = {
    "python": "py pyi",
    "javascript": "js jsx mjs cjs ts mts cts tsx vue svelte astro",
    "ruby": "rb rake",
    "php": "php",
    "go": "go",
    "rust": "rs",
    "jvm": "java kt scala groovy clj",
    "dotnet": "cs fs razor",
    "swift": "swift",
    "dart": "dart",
    "elixir": "ex exs",
}
# Options that pick some of the tests: with a value, and without.
_FILTERS = frozenset(
    "-k -m -t -g -e -run --run --grep --filter --tests --name --example --testNamePattern --test-name-pattern "
    "--testPathPattern --deselect --ignore --exclude --skip -skip -Dtest --shard".split()
)
# Options whose value sets a run up, and picks no tests.
_SETTINGS = frozenset("-c --config -r --require --import --bootstrap --settings --rootdir --cov".split())
_NARROWING = ("--lf", "--last-failed", "--only", "--changed", "-only-testing", "--failed", "--lib", "--doc", "-short")
_FLAGS = re.compile(r"--|-[vqxs]+|-race")  # What follows these is no value of theirs.
_EVERYTHING = frozenset("run exec test tests spec discover . ... all".split())
_ORDINARY_TASKS = frozenset("t test tests runtests nextest spec check verify ci all cov coverage run race".split())


class Suite(NamedTuple):
    """The tests that one step of a command ran."""

    parts: tuple[str, ...]
    language: str  # "" for any
    name: str  # "test" for a part's ordinary tests; else such as "test:e2e" or "lint"
    targets: frozenset[str]  # the files, folders or modules that it was limited to
    filters: frozenset[str]

    def as_stored(self) -> list[Any]:
        return [list(self.parts), self.language, self.name, sorted(self.targets), sorted(self.filters)]

    def covers(self, workspace: Workspace, path: str) -> bool:
        """Tell whether a pass says anything about a file."""
        if not any(_is_within(path, part) for part in self.parts):
            return False
        languages = _languages_of_file(workspace, path)
        if not self.language or not languages or self.language in languages:
            return True
        # With no sign of a part in the runner's language, we cannot tell what else it would be testing.
        in_a_part = any(_is_part(workspace, folder) for folder in _folders_above(path))
        return not in_a_part and self.language not in _project_languages(workspace)

    @property
    def is_partial(self) -> bool:
        """Whether it picked some of its part's tests."""
        return self.name == "test" and bool(self.filters or self._picked)

    @property
    def _picked(self) -> list[str]:
        """Its targets, but for a whole folder of tests and what only sets the run up."""
        return [name for name in self.targets if posixpath.basename(name) not in _EVERYTHING and not _sets_up(name)]

    def leaves_out(self, workspace: Workspace, path: str) -> bool:
        """Tell whether it ran only test files or packages that neither hold nor name a file."""
        return bool(self._picked) and all(_is_about_other_code(workspace, name, path) for name in self._picked)

    def reaches(self, other: "Suite") -> bool:
        """Tell whether this is about all the code that another is about."""
        in_parts = all(any(_is_within(theirs, ours) for ours in self.parts) for theirs in other.parts)
        return in_parts and (self.language in ("", other.language) or not other.language)

    def includes(self, other: "Suite") -> bool:
        """`pytest tests` includes `pytest tests/a.py -k b`, and not the other way round."""
        same_kind = self.name == other.name and self.language in ("", other.language)
        theirs = other.targets or other.parts
        in_targets = not self.targets or all(any(_is_within(t, ours) for ours in self.targets) for t in theirs)
        return (
            same_kind
            and self.reaches(other)
            and in_targets
            and all(_selects_more(ours, other.filters) for ours in self.filters)
        )


def stored_suites(stored: tuple[Any, ...]) -> list[Suite]:
    """Return the suites of a recorded check, leaving out any that is damaged."""
    suites = []
    for fields in stored:
        match fields:
            case [list(parts), str(language), str(name), list(targets), list(filters)]:
                picked = (frozenset(map(str, targets)), frozenset(map(str, filters)))
                suites.append(Suite(tuple(map(str, parts)), language, name, *picked))
    return suites


def suite_of(workspace: Workspace, step: Step, folder: str) -> Suite:
    words = runners.unwrap(step.typed)
    language, task = runners.language_of(words), runners.test_task(words)
    named = sorted({_named_part(workspace, folder, word, language) for word in _possible_names(step.typed)} - {""})
    own_part = part_of(workspace, f"{folder}/")
    targets, filters = _selection(words[words.index(task) + 1 :] if task else words[1:])
    paths = {posixpath.normpath(posixpath.join(folder, target)).removesuffix("/...") for target in targets}
    return Suite(
        parts=tuple(named) or (".." if folder == ".." else own_part,),
        language=language,
        name=_suite_name(words, task),
        targets=frozenset(paths - {own_part, *named}),
        filters=frozenset(filters),
    )


def part_of(workspace: Workspace, path: str) -> str:
    return next((folder for folder in _folders_above(path) if _is_part(workspace, folder)), "")


def _sets_up(target: str) -> bool:
    """True for a setting such as `V=1`, a solution, a manifest and a config file."""
    name = posixpath.basename(target)
    is_config = bool(extension_of(name)) and kind_of(name) == CONFIG
    return "=" in target or is_config or ".conf." in name or bool(manifest_language(name))


def _is_about_other_code(workspace: Workspace, target: str, path: str) -> bool:
    target = target.partition("::")[0]
    if _is_within(path, target) or not os.path.exists(workspace.path(target)):
        return False
    if os.path.isdir(workspace.path(target)):
        return not runners.names_tests(target)
    if not is_test(target):  # Such as a built assembly, which may hold any test.
        return False
    folder, name = posixpath.split(path)
    if posixpath.dirname(target) == folder and extension_of(path) == "go":  # A package's files need no import.
        return False
    module = name.partition(".")[0]
    if module in ("__init__", "index", "mod"):
        module = posixpath.basename(folder)
    return module.lower() not in f"{target} {text_of_file(workspace, target)}".lower()


def _suite_name(words: list[str], task: str) -> str:
    if words[0] in ("playwright", "cypress"):
        return words[0]
    if task:
        return "test" if _ORDINARY_TASKS.issuperset(re.split("[-:_]", task.strip(":"))) else task
    if runners.runs_tests(words) and "/" not in words[0]:
        return "test"
    first_operand = [word for word in words[1:] if word != "run" and not word.startswith("-")][:1]
    return posixpath.basename(words[0]) if "/" in words[0] else " ".join([words[0], *first_operand])


def _selection(arguments: list[str]) -> tuple[set[str], set[str]]:
    """Return the targets and the filters among a runner's arguments."""
    targets, filters = set(), set()
    for before, word in zip(["--", *arguments], arguments, strict=False):
        is_value = before.startswith("-") and "=" not in before and not _FLAGS.fullmatch(before)
        if before in _FILTERS and not word.startswith("-"):
            filters.add(f"{before}={word}")
        elif word.startswith(_NARROWING) or ("=" in word and word.partition("=")[0] in _FILTERS):
            filters.add(word)
        elif before in _SETTINGS and "/" in word:
            targets.add(f"{before}={word}")
        elif not word.startswith("-") and (not is_value or "/" in word):
            targets.add(word)
    return {target for target in targets if target.removeprefix("./").rstrip("/") not in _EVERYTHING}, filters


def _selects_more(ours: str, others: frozenset[str]) -> bool:
    """`-run=Cart|Tax` selects all that `-run=CartTotal` does."""
    option, _, names = ours.partition("=")
    if ours in others or re.search("skip|ignore|exclude|deselect|shard", option) or not re.fullmatch(r"[\w|]+", names):
        return ours in others
    theirs = [other.partition("=")[2].split("|") for other in others if other.startswith(f"{option}=")]
    return any(all(name.startswith(tuple(names.split("|"))) and " " not in name for name in each) for each in theirs)


def _possible_names(typed: list[str]) -> Iterator[str]:
    """Yield each word that may name a part: a folder, a package, a service, or a task such as `test:web`."""
    for before, word in zip(["", *typed], map(runners.unquoted, typed), strict=False):
        option = word.partition("=")[0] if word.startswith("-") else before
        picks_tests = option in _FILTERS and option != "--filter"
        if not picks_tests and "!" not in word and ("=" in word or not word.startswith("-")):
            yield word.rpartition("=")[2]


def _named_part(workspace: Workspace, folder: str, word: str, language: str) -> str:
    path = workspace.relative(word.partition("::")[0].removesuffix("..."), workspace.path(folder))
    if path and os.path.lexists(workspace.path(path)):
        places = _folders_above(f"{path}/")
    else:
        base = word.rpartition("/")[2].strip(".")
        names = [name for name in dict.fromkeys([base, *re.split("[-:_]", base)]) if name not in _EVERYTHING]
        places = [f"{parent}{name}" for name in names for parent in _top_folders(workspace) if name]
    parts = (place for place in places if _is_part(workspace, place))
    return next((part for part in parts if not language or language in _manifests(workspace, part)), "")


def _is_part(workspace: Workspace, folder: str) -> bool:
    """A folder of tests is none, even with a manifest: it tests the code around it."""
    if not folder or runners.names_tests(posixpath.basename(folder)):
        return False
    return bool(_manifests(workspace, folder)) or os.path.lexists(workspace.path(f"{folder}/.git"))


def _languages_of_file(workspace: Workspace, path: str) -> set[str]:
    """A template, or a script in a language that has no manifest here, belongs to the nearest part's languages."""
    above = [_manifests(workspace, folder) for folder in _folders_above(path)]
    own = {language for language, extensions in _EXTENSIONS.items() if extension_of(path) in extensions.split()}
    if any(own & languages for languages in above):
        return own
    return next((languages | own for languages in above if languages), set())


@lru_cache(maxsize=1024)
def _manifests(workspace: Workspace, folder: str) -> set[str]:
    """Return the languages that have a manifest in a folder."""
    try:
        return set(map(manifest_language, os.listdir(workspace.path(folder)))) - {""}
    except (OSError, ValueError):
        return set()


@lru_cache(maxsize=8)
def _project_languages(workspace: Workspace) -> set[str]:
    folders = [parent + name for parent in _top_folders(workspace) for name in _subfolders(workspace, parent)]
    return set().union(*(_manifests(workspace, folder) for folder in ["", *folders]))


@lru_cache(maxsize=8)
def _top_folders(workspace: Workspace) -> list[str]:
    """Return where a part that is named by its last word may be: at the top, or in a folder such as `apps/`."""
    return ["", *(f"{name}/" for name in _subfolders(workspace, ""))]


def _subfolders(workspace: Workspace, folder: str) -> list[str]:
    try:
        with os.scandir(workspace.path(folder)) as entries:
            names = sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
    except OSError:
        return []
    return [name for name in names if name != "node_modules" and not name.startswith(".")]


def _folders_above(path: str) -> list[str]:
    """Return `a/b`, `a` and "" for `a/b/c.py`."""
    names = path.removeprefix("./").split("/")[:-1]
    return ["/".join(names[:length]) for length in range(len(names), -1, -1)]


def _is_within(path: str, place: str) -> bool:
    return not place or path == place or path.startswith((f"{place}/", f"{place}::", f"{place}:"))
