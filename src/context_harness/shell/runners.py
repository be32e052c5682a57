# ruff: noqa: SIM905
"""The programs whose result says something about the code."""

import re
from collections.abc import Sequence

from context_harness.shell import program_name
from context_harness.shell.wrappers import WRAPPERS, split_wrapper

_KEYWORDS = frozenset("if then else do ! { call".split())
_TEST_PROGRAMS = frozenset(
    "pytest py.test unittest doctest nosetests nose2 tox nox trial behave runtests jest vitest mocha ava tap jasmine "
    "karma rspec cucumber phpunit pest paratest ctest bats prove gotestsum ginkgo busted invoke-pester".split()
)
# Programs that run tests when a target says so, as in `go test` or `npm run test:unit`.
_TASK_RUNNERS = frozenset(
    "npm pnpm yarn bun deno go cargo dotnet mvn mvnw gradle gradlew make gmake just task rake rails mix swift sbt lein "
    "bazel bazelisk meson ninja flutter dart composer artisan hatch zig stack cabal dune xcodebuild ng nx turbo lerna "
    "playwright react-scripts manage django django-admin setup grunt gulp".split()
)
_NOT_TESTING = frozenset("install i add remove uninstall view info why help new init generate g build vet".split())
_ALSO_TESTING = {
    "npm": {"t"},
    "make": {"check"},
    "cargo": {"nextest"},
    "rake": {"spec"},
    "mvn": {"verify", "package", "install"},
    "gradle": {"check", "build"},
}
_ONLY_LOOKING = frozenset("-h --help --version --collect-only --co --fixtures --list --listTests --no-run".split())
_ANALYSERS = frozenset(
    "mypy pyright ruff flake8 pylint tsc eslint biome rubocop phpstan golangci-lint shellcheck pre-commit gcc g++ "
    "clang clang++ javac rustc cmake py_compile compileall".split()
)
_INTERPRETERS = frozenset("python py pypy node nodejs tsx ts-node ruby php perl java bash sh zsh pwsh coverage".split())
_SCRIPT_ENDINGS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".php", ".pl", ".ps1")


def unwrap(words: Sequence[str]) -> list[str]:
    """Return the command that really runs: `pytest -x` for `CI=1 timeout 60 uv run python -m pytest -x`."""
    rest = [_unquoted(word) for word in words[:200]]
    while rest:
        rest[0] = rest[0] if _is_assignment(rest[0]) else _plain_program(rest[0])
        if rest[0] in _KEYWORDS or _is_assignment(rest[0]):
            rest = rest[1:]
        elif (wrapped := split_wrapper(rest)) and not _is_task(rest[0], wrapped.command):
            rest = wrapped.command
        elif rest[0] in _INTERPRETERS and (inner := _interpreted(rest)):
            rest = inner
        elif rest[0] in ("yarn", "pnpm") and rest[1:2] and rest[1] in _TEST_PROGRAMS:
            rest = rest[1:]
        else:
            break
    return rest


def runs_tests(words: Sequence[str]) -> bool:
    """Tell whether an unwrapped command runs a test suite."""
    program, arguments = _stem(words[0]), words[1:]
    if program in _TASK_RUNNERS:
        targets = [word for word in arguments if not word.startswith("-")][:4]
        if not _ALSO_TESTING.get(program.removesuffix("w"), set()).isdisjoint(targets):
            return True
        return _NOT_TESTING.isdisjoint(targets[:1]) and any(map(_names_tests, targets))
    if program == "node":
        return "--test" in arguments
    is_script = words[0].endswith(_SCRIPT_ENDINGS) or "/" in words[0]
    return (
        program in _TEST_PROGRAMS
        or [program, *arguments[:1]] == ["cypress", "run"]
        or (is_script and _names_tests(program))
    )


def only_looks(words: Sequence[str]) -> bool:
    """Tell whether an option makes a runner describe the tests instead of running them."""
    return not _ONLY_LOOKING.isdisjoint(words) or any(word.startswith("-DskipTests") for word in words)


def runs_code(words: Sequence[str]) -> bool:
    """Tell whether an unwrapped command runs, builds or analyses the project, as opposed to browsing it."""
    program = _stem(words[0])
    if program in _TASK_RUNNERS:
        return not {"install", "i", "ci", "add", "ls", "list", "--version", "version"}.intersection(words[1:2])
    if program in _INTERPRETERS:
        return not {"--version", "-V", "-v"}.intersection(words[1:2])
    return program in _ANALYSERS or "/" in words[0] or words[0].endswith(_SCRIPT_ENDINGS)


def _is_task(wrapper: str, command: list[str]) -> bool:
    """`hatch run test:cov` names one of the project's tasks, where `hatch run pytest` names a program."""
    return wrapper == "hatch" and bool(command) and _names_tests(command[0])


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


def _is_assignment(word: str) -> bool:
    return word.partition("=")[0].isidentifier() and "=" in word


def _plain_program(word: str) -> str:
    """Return `python` for `.venv/bin/python3.12` or `Python.exe`. A program that we do not know keeps its path."""
    name = program_name(word)
    known = (WRAPPERS, _TEST_PROGRAMS, _TASK_RUNNERS, _ANALYSERS, _INTERPRETERS)
    installed = word.startswith(("/usr/", "/bin/", "/opt/")) or name == "pip"
    return name if installed or any(name in names for names in known) else word


def _after_options(words: list[str], with_value: str) -> list[str]:
    position = 0
    while position < len(words) and words[position].startswith("-"):
        position += 2 if words[position] in with_value.split() else 1
    return words[position:]


def _interpreted(words: list[str]) -> list[str]:
    """Return the module or script that an interpreter is given; nothing for code on the command line."""
    arguments = words[2:] if words[:2] == ["coverage", "run"] else words[1:]
    rest = _after_options(arguments, "-W -X -I -r --require --import --source")
    options = arguments[: len(arguments) - len(rest)]
    if {"-c", "-lc", "-e", "-p", "-", "--test"}.intersection(options) or not rest:
        return []
    return rest if "-m" in options or "/" in rest[0] else [f"./{rest[0]}", *rest[1:]]


def _stem(program: str) -> str:
    name = program.replace("\\", "/").rpartition("/")[2]
    return name.rpartition(".")[0] if name.endswith(_SCRIPT_ENDINGS) else name


def _names_tests(name: str) -> bool:
    return not {"test", "tests", "runtests", "unittest", "e2e"}.isdisjoint(
        re.split(r"[-_:./]|(?<=[a-z])(?=T)", name.replace("Test", "-test"))
    )
