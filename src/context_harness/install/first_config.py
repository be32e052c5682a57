"""A first config that fits the project: where its logs are, and which commands check it."""

import json
import os
import re
from collections.abc import Iterator
from glob import glob
from itertools import islice
from typing import Any

from context_harness.base.files import read_bytes
from context_harness.base.workspace import Workspace
from context_harness.config.settings import GUARDS, ContextSources, GuardSettings

# Where frameworks and monorepos keep logs, beyond the places that are read anyway.
_LOG_PLACES = ("storage/logs", "var/log", "var/logs", "runtime/logs", "tmp/logs", "*/logs", "*/log", "*/*/logs")
_NOT_THE_PROJECTS = re.compile(r"(?:^|/)(?:node_modules|vendor|venv|tests?|testdata|fixtures|examples?)/")
_NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_RUNNERS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", "pdm.lock": "pdm run "}
# A file, text that it must hold, and the command that then runs the tests.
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


def first_config(workspace: Workspace, strict: bool) -> str:
    modes = {guard: "block" if strict else getattr(GuardSettings(), guard) for guard in GUARDS}
    config = {
        "orchestrator": "mock",
        "context_sources": {
            "error_logs": _logs(workspace),
            "recent_diffs": True,
            "max_files": ContextSources().max_files,
        },
        "guards": {**modes, "checks": _checks(workspace)},
    }
    return json.dumps(config, indent=2, ensure_ascii=False) + "\n"


def _logs(workspace: Workspace) -> list[str]:
    found = (path for place in _LOG_PLACES for path in _glob(workspace, f"{place}/*.log"))
    patterns = (f"{os.path.dirname(path)}/*.log" for path in found if not _NOT_THE_PROJECTS.search(path))
    return [*ContextSources().error_logs, *list(dict.fromkeys(patterns))[:10]]


def _checks(workspace: Workspace) -> list[str]:
    """Return the checks for Python and Node, and the first that fits from the table."""
    others = (command for pattern, needle, command in _CHECKS if _holds(workspace, pattern, needle))
    return [*_python_checks(workspace), *_node_checks(workspace), *islice(others, 1)]


def _python_checks(workspace: Workspace) -> Iterator[str]:
    runner = next((prefix for lock, prefix in _PYTHON_RUNNERS.items() if _glob(workspace, lock)), "")
    settings = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements*.txt")
    if any(_holds(workspace, name, "pytest") for name in settings) or _glob(workspace, "pytest.ini", "conftest.py"):
        yield f"{runner}pytest"
    elif _glob(workspace, "manage.py"):
        yield f"{runner}python manage.py test"
    elif _glob(workspace, "tests/runtests.py"):
        yield f"{runner}python tests/runtests.py"
    elif _glob(workspace, "test_*.py", "test*/test_*.py", "test*/*/test_*.py", "test*/*_test.py"):
        yield f"{runner}pytest"


def _node_checks(workspace: Workspace) -> Iterator[str]:
    try:
        scripts: dict[str, Any] = dict(json.loads(_read(workspace, "package.json"))["scripts"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return
    runner = next((name for lock, name in _NODE_RUNNERS.items() if _glob(workspace, lock)), "npm")
    if "test" in scripts and "no test specified" not in str(scripts["test"]):
        yield "bun run test" if runner == "bun" else f"{runner} test"
    yield from (f"{runner} run {name}" for name in ("typecheck", "type-check") if name in scripts)


def _holds(workspace: Workspace, pattern: str, needle: str) -> bool:
    return any(
        re.search(needle, _read(workspace, path).decode("utf-8", "replace")) for path in _glob(workspace, pattern)
    )


def _glob(workspace: Workspace, *patterns: str) -> list[str]:
    paths = (path for pattern in patterns for path in glob(pattern, root_dir=workspace.root))
    return sorted(path.replace(os.sep, "/") for path in paths if workspace.contains(path))


def _read(workspace: Workspace, path: str) -> bytes:
    try:
        return read_bytes(workspace.path(path), 1_000_000) if workspace.contains(path) else b""
    except OSError:
        return b""
