# ruff: noqa: SIM905
"""The programs whose result says something about the code."""

import re
from collections.abc import Sequence
from itertools import pairwise

from context_harness.shell import program_name
from context_harness.shell.wrappers import WRAPPERS, split_wrapper

_KEYWORDS = frozenset("if then else do ! { call".split())
# By language. A runner without one, such as make, may test any.
_TEST_PROGRAMS = {
    "python": "pytest py.test unittest doctest nosetests nose2 tox nox trial behave ptw stestr",
    "javascript": "jest vitest mocha ava tap jasmine karma uvu wdio",
    "ruby": "rspec cucumber parallel_rspec",
    "php": "phpunit pest paratest behat codecept",
    "go": "gotestsum ginkgo",
    "": "ctest bats prove busted invoke-pester runtests",
}
# These run tests when a target says so, as in `go test` or `npm run test:unit`.
_TASK_RUNNERS = {
    "python": "hatch pdm rye pipenv poe invoke inv manage django django-admin setup",
    "javascript": "npm pnpm yarn bun deno ng lerna rush rushx playwright detox react-scripts craco vue-cli-service "
    "grunt gulp",
    "ruby": "rake rails",
    "php": "composer artisan sail",
    "go": "go",
    "rust": "cargo cross",
    "jvm": "mvn mvnw gradle gradlew sbt lein mill",
    "dotnet": "dotnet",
    "swift": "swift xcodebuild",
    "dart": "flutter dart melos",
    "elixir": "mix",
    "": "make gmake just task mise moon mage pixi nx turbo bazel bazelisk meson ninja zig stack cabal dune fastlane "
    "forge pants rebar3 terraform",
}
_TESTERS, _TASKERS = (
    {program: language for language, programs in table.items() for program in programs.split()}
    for table in (_TEST_PROGRAMS, _TASK_RUNNERS)
)
_TEST_WORDS = frozenset("test tests runtests unittest e2e spec specs pytest jest vitest rspec nextest".split())
_NOT_TESTING = frozenset(
    "install i add remove uninstall update upgrade ls list view info why help new init generate g create vet".split()
)
# A task such as `db:test:prepare` or `clean-test` is about the tests, and runs none.
_CHORES = frozenset("build clean compile data db format generate install lint make prepare seed setup".split())
_CHORES_AFTER = frozenset("clean compile prepare setup".split())  # even in `test:setup`
_ENVIRONMENT_OPTIONS = ("-e", "--env", "--environment", "--mode", "--profile", "--configuration")  # often "test"
_ALSO_TESTING = {
    "npm": {"t"},
    "pnpm": {"t"},
    "cargo": {"t"},
    "make": {"check"},
    "mvn": {"verify", "package", "install"},
    "gradle": {"check", "build"},
}
_ONLY_LOOKING = frozenset(
    "-h --help --version --collect-only --co --fixtures --list -list --listTests --list-tests "
    "--no-run --dry-run --init --showConfig --clearCache --setup-plan -run=^$".split()
)
_ONLY_LOOKING_FOR = {"make": {"-n"}, "go": {"-c"}, "tox": {"-l", "list"}, "nox": {"-l"}, "vitest": {"list", "bench"}}
_HANDS_OVER = frozenset("-- run exec -c --command --run".split())  # how a wrapper that we do not know ends its part
_ANALYSERS = frozenset(
    "mypy pyright ruff flake8 pylint tsc eslint biome rubocop phpstan golangci-lint shellcheck pre-commit gcc g++ "
    "clang clang++ javac rustc cmake py_compile compileall".split()
)
# These show what is there. Whatever they print, such as an old log, they ran nothing.
_BROWSERS = frozenset(
    "cd pushd popd set export source . ls cat bat head tail less more sed awk cut sort uniq nl tee tr jq grep egrep rg "
    "find fd xargs echo printf wc which pwd diff test [ true sleep wait git gh glab curl wget ssh docker podman "
    "kubectl docker-compose journalctl harness-cli type get-content select-string select-object findstr".split()
)
_INTERPRETERS = frozenset("python py pypy node nodejs tsx ts-node ruby php perl java bash sh zsh pwsh coverage".split())
_SEPARATORS = str.maketrans("_:./=", "-----")
_SCRIPT_ENDINGS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".php", ".pl", ".ps1")


def unwrap(words: Sequence[str]) -> list[str]:
    """Return the command that really runs: `pytest -x` for `CI=1 timeout 60 uv run python -m pytest -x`."""
    rest = [unquoted(word) for word in words[:200]]
    while rest:
        if rest[0] in _KEYWORDS or _is_assignment(rest[0]):
            rest = rest[1:]
            continue
        rest[0] = _plain_program(rest[0])
        wrapped = split_wrapper(rest)
        if wrapped and not _is_task(rest[0], wrapped.command):
            rest = wrapped.command
        elif inner := _interpreted(rest) or _handed_over(rest):
            rest = inner
        else:
            break
    return rest


def runs_tests(words: Sequence[str]) -> bool:
    """Tell whether an unwrapped command runs a test suite."""
    program = _stem(words[0])
    if program in _TASKERS:
        return bool(test_task(words))
    if program in _INTERPRETERS:
        return "--test" in words
    is_script = words[0].endswith(_SCRIPT_ENDINGS) or ("/" in words[0] and not words[0].startswith("/tmp/"))
    if words[1:2] == ["run"] and not browses(words) and not is_script:  # as by a task runner that we do not know
        return program in (*_TESTERS, "cypress") or any(_is_test_run(task) for task in words[2:3] if task[:1].isalpha())
    return program in _TESTERS or (is_script and _is_test_run(program))


def test_task(words: Sequence[str]) -> str:
    """Return the target with which a task runner is told to test, if any."""
    program = _stem(words[0])
    if program not in _TASKERS:
        return ""
    if program.startswith("gradle") and ("-x", "test") in pairwise(words):  # "all but"
        return ""
    operands = [word for before, word in pairwise(words) if before not in _ENVIRONMENT_OPTIONS]
    targets = [word for word in operands if not word.startswith("-") or word.startswith("--target=")]
    if implied := [target for target in targets if target in _ALSO_TESTING.get(program.removesuffix("w"), ())]:
        return implied[0]
    if not _NOT_TESTING.isdisjoint(targets[:1]):
        return ""
    tasks = (target for target in targets if re.fullmatch(r"(?:--target=|[a-z:])[\w:-]+", target))
    return next((task for task in tasks if _is_test_run(task)), "")


def language_of(words: Sequence[str]) -> str:
    """Return the language that an unwrapped command tests, or "" if that may be any."""
    program = _stem(words[0])
    if program == "node":
        return "javascript"
    default = "python" if words[0].endswith(".py") else ""
    return _TESTERS.get(program) or _TASKERS.get(program) or default


def only_looks(words: Sequence[str]) -> bool:
    """Tell whether an option makes a runner describe the tests instead of running them."""
    skips = ("-DskipTests", "-Dmaven.test.skip", "build-for-testing")
    if words[0] in ("tox", "nox") and words[-1] in (*_CHORES, "docs", "mypy", "typing"):  # one environment of many
        return True
    looking = _ONLY_LOOKING.union(_ONLY_LOOKING_FOR.get(words[0], ()))
    return any(word.replace("'", "") in looking or word.startswith(skips) for word in words)


def detaches(words: Sequence[str]) -> bool:
    """Tell whether a wrapper only starts its command, as `docker exec -d` does."""
    wrapped = split_wrapper(list(words))
    if wrapped and wrapped.name.startswith(("docker", "podman")):
        return wrapped.options.has("-d", "--detach")
    return wrapped is not None and wrapped.name == "setsid" and wrapped.options.has("-f", "--fork")


def browses(words: Sequence[str]) -> bool:
    return program_name(words[0]) in _BROWSERS


def moves_stash(words: Sequence[str]) -> bool:
    """Tell whether a command sets work aside or brings it back."""
    return list(words[:2]) == ["git", "stash"] and list(words[2:3]) not in (["list"], ["show"], ["drop"])


def runs_code(words: Sequence[str]) -> bool:
    """Tell whether an unwrapped command runs, builds or analyses the project, as opposed to browsing it."""
    program = _stem(words[0])
    if program in _TASKERS:
        return not {"install", "i", "ci", "add", "ls", "list", "--version", "version"}.intersection(words[1:2])
    if program in _INTERPRETERS:
        return not {"--version", "-V", "-v"}.intersection(words[1:2])
    return program in _ANALYSERS or "/" in words[0] or words[0].endswith(_SCRIPT_ENDINGS)


def is_inline_code(words: Sequence[str]) -> bool:
    """Tell whether an unwrapped command's code is on its line or its input, as with `python -c`."""
    return words[0] in _INTERPRETERS


def names_tests(name: str) -> bool:
    """True for `test:unit`, `run_tests` and `testDebugUnitTest`, but not for `latest`."""
    return not _TEST_WORDS.isdisjoint(_words_in(name))


def unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


def _is_test_run(name: str) -> bool:
    """`test_data` is a test of the data, where `make_test_data` is a chore."""
    words = _words_in(name)
    is_chore = not _CHORES.isdisjoint(words) and "and" not in words
    starts_as_test = words[0] in _TEST_WORDS and _CHORES_AFTER.isdisjoint(words)
    return names_tests(name) and (starts_as_test or not is_chore)


def _words_in(name: str) -> list[str]:
    if not name.islower():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower()
    return name.translate(_SEPARATORS).split("-")


def _is_task(wrapper: str, command: list[str]) -> bool:
    """`hatch run test:cov` names one of the project's tasks, where `hatch run pytest` names a program."""
    return wrapper in _TASKERS and bool(command) and not runs_tests(command) and bool(test_task([wrapper, command[0]]))


def _handed_over(words: list[str]) -> list[str]:
    """Return the tests that another program is told to run, as in `yarn jest` or `nix develop -c pytest`."""
    if browses(words) or words[0] in _INTERPRETERS:
        return []
    if words[0] in ("yarn", "pnpm") and _NOT_TESTING.isdisjoint(words):
        return next((words[place:] for place, word in enumerate(words) if word in _TESTERS), [])
    if runs_tests(words):
        return []
    known = (_TESTERS, _TASKERS, _INTERPRETERS, WRAPPERS)
    for place in range(1, len(words)):
        is_handed = words[place - 1] in _HANDS_OVER and any(words[place] in names for names in known)
        if is_handed or (words[place] in _TASKERS and test_task(words[place : place + 2])):
            return words[place:]
    return []


def _is_assignment(word: str) -> bool:
    return word.partition("=")[0].isidentifier() and "=" in word


def _plain_program(word: str) -> str:
    """Return `python` for `.venv/bin/python3.12` or `Python.exe`. A program that we do not know keeps its path."""
    name = program_name(word)
    known = (WRAPPERS, _TESTERS, _TASKERS, _ANALYSERS, _INTERPRETERS)
    installed = word.startswith(("/usr/", "/bin/", "/opt/")) or name == "pip"
    return name if installed or any(name in names for names in known) else word


def _interpreted(words: list[str]) -> list[str]:
    """Return the module or script that an interpreter is given; nothing for code on the command line."""
    if words[0] not in _INTERPRETERS:
        return []
    arguments = words[2:] if words[:2] == ["coverage", "run"] else words[1:]
    rest = arguments
    while rest and rest[0].startswith("-"):
        rest = rest[2:] if rest[0] in ("-W", "-X", "-I", "-r", "--require", "--import", "--source") else rest[1:]
    options = arguments[: len(arguments) - len(rest)]
    if {"-c", "-lc", "-e", "-p", "-", "--test"}.intersection(options) or not rest:
        return []
    return rest if "-m" in options or "/" in rest[0] else [f"./{rest[0]}", *rest[1:]]


def _stem(program: str) -> str:
    name = program.replace("\\", "/").rpartition("/")[2]
    return name.rpartition(".")[0] if name.endswith(_SCRIPT_ENDINGS) else name
