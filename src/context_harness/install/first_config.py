"""A first config that fits the project: where its logs are, and which commands check it."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from glob import glob
from typing import NamedTuple

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.kinds import manifest_language
from context_harness.base.workspace import Workspace
from context_harness.collect.files import optional_text
from context_harness.config.settings import GUARDS, ContextSources, GuardSettings
from context_harness.install.jsonc import loads

# Where frameworks and monorepos keep logs, beyond the places that are read anyway.
_LOG_PLACES = ("storage/logs", "var/log", "var/logs", "runtime/logs", "tmp/logs", "*/logs", "*/log", "*/*/logs")
_NOT_THE_PROJECTS = re.compile(
    r"(?:^|/)(?:\.[^/]*|node_modules|vendor|venv|tests?|testdata|fixtures|examples?|templates?)/"
)
_NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_RUNNERS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", "pdm.lock": "pdm run "}
# Files, text that one of them must hold, and the command that then runs the tests. In each table, the first fit counts.
_PYTHON_CHECKS = (
    ("pyproject.toml setup.cfg tox.ini requirements*.txt", "pytest", "pytest"),
    ("pytest.ini conftest.py", "", "pytest"),
    ("manage.py", "", "python manage.py test"),
    ("tests/runtests.py", "", "python tests/runtests.py"),
    ("test_*.py test*/test_*.py test*/*/test_*.py test*/*_test.py", "", "pytest"),
)
_CHECKS = (
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("mvnw", "", "./mvnw test"),
    ("pom.xml", "", "mvn test"),
    ("gradlew", "", "./gradlew test"),
    ("build.gradle*", "", "gradle test"),
    ("*.sln*", "", "dotnet test"),
    ("*.csproj", "Test", "dotnet test"),
    ("Gemfile", "rspec", "bundle exec rspec"),
    ("bin/rails", "", "bin/rails test"),
    ("Rakefile", "[Tt]est", "bundle exec rake test"),
    ("composer.json", r'"test"\s*:', "composer test"),
    ("phpunit.xml*", "", "vendor/bin/phpunit"),
    ("mix.exs", "", "mix test"),
    ("Package.swift", "testTarget", "swift test"),
    ("pubspec.yaml", "flutter_test", "flutter test"),
    ("deno.json*", "", "deno test"),
    ("CMakeLists.txt", "enable_testing|CTest", "ctest --test-dir build"),
    ("[Mm]akefile", "(?m)^test *:", "make test"),
    ("[Mm]akefile", "(?m)^check *:", "make check"),
    ("[Jj]ustfile", r"(?m)^test\b", "just test"),
)
_TESTS_ITS_MODULES = re.compile("cargo|mvn|gradle|dotnet")  # run in the root, such a tool tests the parts too
_PART_DEPTH = 3
_MOST_PARTS = 30


class _Folder(NamedTuple):
    """The project's root, or one part of a monorepo."""

    workspace: Workspace
    prefix: str = ""  # such as "apps/web/"

    def glob(self, *patterns: str) -> list[str]:
        found = (path for pattern in patterns for path in glob(pattern, root_dir=self.workspace.path(self.prefix)))
        return sorted(path.replace(os.sep, "/") for path in found if self.workspace.contains(self.prefix + path))

    def read(self, name: str) -> str:
        return optional_text(self.workspace, self.prefix + name)

    def first_fit(self, checks: tuple[tuple[str, str, str], ...]) -> str:
        for patterns, needle, command in checks:
            if any(re.search(needle, self.read(name)) for name in self.glob(*patterns.split())):
                return command
        return ""

    def runner(self, by_lock_file: dict[str, str], default: str) -> str:
        """Return the package manager. The parts of a monorepo often share the root's lock file."""
        folders = (self, _Folder(self.workspace))
        return next((name for folder in folders for lock, name in by_lock_file.items() if folder.glob(lock)), default)


def first_config(workspace: Workspace, strict: bool) -> str:
    modes = {guard: getattr(GuardSettings(), guard) for guard in GUARDS}
    if strict:
        modes = dict.fromkeys(GUARDS, "block")
    found = (path for place in _LOG_PLACES for path in _Folder(workspace).glob(f"{place}/*.log"))
    folders = dict.fromkeys(os.path.dirname(path) for path in found if not _NOT_THE_PROJECTS.search(path))
    logs = [*ContextSources().error_logs, *(f"{folder}/*.log" for folder in list(folders)[:10])]
    config = {
        "orchestrator": "mock",
        "context_sources": {"error_logs": logs, "recent_diffs": True, "max_files": ContextSources().max_files},
        "guards": {**modes, "checks": find_checks(workspace)},
    }
    return json.dumps(config, indent=2, ensure_ascii=False) + "\n"


def find_checks(workspace: Workspace) -> list[str]:
    """Return the root's checks, and then those of each part, as `cd PART && CHECK`."""
    checks = list(_checks_of(_Folder(workspace)))
    covering = set(_TESTS_ITS_MODULES.findall(" ".join(checks)))
    checked: list[str] = []
    for part in _parts(workspace):
        if len(checked) == _MOST_PARTS or part.startswith(tuple(checked)):
            continue
        found = _checks_of(_Folder(workspace, part + "/"))
        own = [check for check in found if not any(tool in check for tool in covering)]
        checks += [f"cd {shlex.quote(part)} && {check}" for check in own]
        if own:
            checked.append(part + "/")
    return checks


def _parts(workspace: Workspace) -> list[str]:
    """Return the folders that have a manifest, each before those inside it."""
    patterns = ["*/" * depth + "*" for depth in range(1, _PART_DEPTH + 1)]
    try:
        listed = ("--cached", "--others", "--exclude-standard", "--", *(f":(glob){pattern}" for pattern in patterns))
        paths = git.split_paths(git.run(workspace.root, "ls-files", "-z", *listed))
    except git.GitError:
        paths = _Folder(workspace).glob(*patterns)
    manifests = filter(manifest_language, paths)
    return sorted({os.path.dirname(path) for path in manifests if not _NOT_THE_PROJECTS.search(path)})


def _checks_of(folder: _Folder) -> Iterator[str]:
    if command := folder.first_fit(_PYTHON_CHECKS):
        yield folder.runner(_PYTHON_RUNNERS, "") + command
    yield from _node_checks(folder)
    if command := folder.first_fit(_CHECKS):
        yield command


def _node_checks(folder: _Folder) -> Iterator[str]:
    try:
        scripts = dict(loads(folder.read("package.json"))["scripts"])
    except (ValueError, TypeError, KeyError, HarnessError):
        return
    runner = folder.runner(_NODE_RUNNERS, "npm")
    if "test" in scripts and "no test specified" not in str(scripts["test"]):
        yield "bun run test" if runner == "bun" else f"{runner} test"
    yield from (f"{runner} run {name}" for name in ("typecheck", "type-check") if name in scripts)
