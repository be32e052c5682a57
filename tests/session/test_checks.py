import random

import pytest

from context_harness.session.checks import find_check, find_run
from context_harness.session.outputs import last_error


@pytest.mark.parametrize(
    "command",
    [
        "cd api && CI=1 timeout 60 uv run --with x python3.12 -m pytest -x",
        ".venv/bin/pytest",
        "npm t",
        "npm run test:unit",
        "npx vitest run",
        "yarn jest",
        "go test ./...",
        "cargo nextest run",
        "./gradlew clean test",
        "mvn -q verify",
        "bundle exec rspec",
        "dotnet test",
        "python manage.py test",
        "python tests/runtests.py admin",
        "node --test",
        "docker compose exec -T web pytest",
        "bash -lc 'make check'",
        "harness-cli run -- pytest",
        "hatch run pytest",
        "hatch run test:cov",
        "direnv exec . pytest",
        "rtk pytest",
    ],
)
def test_well_known_runners_are_checks(command):
    assert find_check(command, "", 0).result == "passed"


@pytest.mark.parametrize(
    "command",
    [
        "echo pytest",
        "grep -r pytest .",
        "pip install pytest",
        "npm install test",
        "pytest --collect-only",
        "cat <<EOF > notes\npytest\nEOF",
        "git commit -m 'run; pytest'",
        "test -f x",
        "/usr/bin/test -f x",
        "go build ./tests",
        "npm run lint",
    ],
)
def test_other_commands_are_not(command):
    assert find_check(command, "", 0) is None


def test_the_projects_own_checks_count():
    assert find_check("npm run -s lint 2>&1", "", 1, ["npm run lint"]) == ("npm run -s lint", "failed", True)


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "result"),
    [
        ("pytest | tail -3", "1 failed, 3 passed", 0, "failed"),
        ("pytest || true", "1 failed, 3 passed", 0, "failed"),
        ("pytest; echo done", "done", 0, "unknown"),
        ("pytest > out.log || true", "", 0, "unknown"),
        ("pytest &", "", 0, "unknown"),
        ("pytest | grep -c nothing", "0", 1, "unknown"),
        ("pytest | tail -1", "4 passed in 0.1s", 0, "passed"),
        ("set -o pipefail; pytest | tee log", "", 0, "passed"),
        ("pytest && git push", "4 passed\nrejected", 1, "passed"),
        ("pytest", "4 passed", 1, "failed"),
        ("pytest", "", None, "unknown"),
        ("pytest", "ValueError: logged\n4 passed", None, "passed"),
        ("python -m unittest", "Ran 0 tests in 0.0s\n\nOK", 0, "unknown"),
        ("python -m unittest", "Ran 2 tests\r\n\r\nFAILED (failures=1)\r\n", None, "failed"),
        ("go test ./...", "ok  \tshop/cart\t0.01s", None, "passed"),
        ("go test ./...", "FAIL\tshop/a\t0.01s\nok  \tshop/b\t0.01s", None, "failed"),
        ("cargo test", "test result: ok. 3 passed; 0 failed; 0 ignored", None, "passed"),
        ("npm test", "Tests: \x1b[31m1 failed\x1b[0m, 2 passed, 3 total", None, "failed"),
        ("rspec", "3 examples, 0 failures", None, "passed"),
        ("mvn test", "Tests run: 3, Failures: 1, Errors: 0", None, "failed"),
    ],
)
def test_only_a_recorded_result_counts(command, output, exit_code, result):
    assert find_check(command, output, exit_code).result == result


def test_a_warning_that_quotes_an_exception_is_not_the_error():
    output = "E   KeyError: 'zero'\n1 failed\nError in a plug-in:\n  TypeError: ignored\n"

    assert last_error(output, failed=True) == "KeyError: 'zero'"


def test_whatever_precedes_it_or_true_never_passes_a_silent_check():
    pieces = [*"'\"\\()|&;<>\n# $", "<<E", "pytest", "bash -c", "env", "timeout", "python -m", "''", "A=1", "npm"]
    generator = random.Random(4)
    for _ in range(3000):
        noise = " ".join(generator.choices(pieces, k=generator.randrange(8)))
        find_run(noise, noise, generator.choice([None, 0, 1]))
        check = find_check(f"{noise} ; jest || true", "", 0)
        assert not check or not check.command.endswith("jest") or check.result == "unknown", noise
