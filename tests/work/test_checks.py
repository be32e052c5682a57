import random

import pytest

from context_harness.record.checks import find_run, last_error


def find_check(*arguments):
    run = find_run(*arguments)
    return run if run and run.is_check else None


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
        "fvm flutter test",
        "corepack pnpm test",
        "./vendor/bin/sail artisan test",
        "make build-and-test",
        "npm run test:db",
        "python test_data.py",
        "pnpm --filter web exec vitest run",
        "pnpm --filter @shop/web test",
        "pnpm -r --if-present run test",
        "pnpm -C web vitest run",
        "yarn workspace @shop/web jest --ci",
        "yarn workspaces foreach -A run test",
        "npm --prefix web test -- --run",
        "npm run test --workspace=web",
        "npx turbo run lint test --filter=web",
        "npx nx run web:test",
        "npx nx affected -t test",
        "bun test src/cart.test.ts",
        "deno task test",
        "node --import tsx --test",
        "docker compose -f compose.test.yml run --rm -e CI=1 api pytest -q",
        "docker compose run --rm api sh -c 'cd /app && pytest'",
        "docker run --rm -v .:/app -w /app golang:1.23 go test ./...",
        "kubectl exec deploy/api -- python manage.py test",
        "uv run --env-file .env.test pytest",
        "mise run test:ci",
        "mise exec -- go test ./...",
        "pdm run test",
        "pixi run test",
        "poetry run poe test",
        "just test-unit",
        "task api:test",
        "make -C api -j4 test",
        "nix develop -c cargo test",
        "nix develop --command pytest",
        "devbox run -- npm test",
        "devbox run test",
        "secrets-tool run --env dev -- bundle exec rspec",
        "bin/rails test test/models",
        "php artisan test --parallel",
        "vendor/bin/phpunit",
        "./gradlew :app:testDebugUnitTest",
        "./mvnw -pl api test",
        "cargo +nightly test --all-features",
        "swift test",
        "xcodebuild -workspace Shop.xcworkspace -scheme Shop -destination 'name=iPhone 16' test",
        "flutter test",
        "mix test",
        "bazel test //...",
        "cmd /c npm test",
        "pwsh -Command dotnet test",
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
        "pnpm update vitest",
        "php artisan make:test CartTest",
        "rails db:test:prepare",
        "bin/rails server -e test",
        "mvn test-compile",
        "./gradlew compileTestJava",
        "python scripts/make_test_data.py",
        "mkdir -p test && cp a.py test",
        "git bisect run pytest",
        "docker compose logs test",
        "pnpm add -D vitest",
        "go run ./cmd/test",
        "go build -o /tmp/shop-test . && /tmp/shop-test",
        "./gradlew build -x test",
        "npm run build:latest",
        "cargo test --no-run",
        "make -n test",
        "go test -run='^$' -bench=.",
        "npx vitest list",
        "tox -e lint",
        "xcodebuild build-for-testing",
    ],
)
def test_other_commands_are_not(command):
    assert find_check(command, "", 0) is None


def test_the_projects_own_checks_count():
    assert find_check("npm run -s lint 2>&1", "", 1, ["npm run lint"])[:3] == ("npm run -s lint", "failed", True)


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "result"),
    [
        ("pytest | tail -3", "1 failed, 3 passed", 0, "failed"),
        ("pytest || true", "1 failed, 3 passed", 0, "failed"),
        ("pytest; echo done", "done", 0, "unknown"),
        ("pytest > out.log || true", "", 0, "unknown"),
        ("pytest &", "", 0, "running"),
        ("pytest | grep -c nothing", "0", 1, "unknown"),
        ("pytest | tail -1", "4 passed in 0.1s", 0, "passed"),
        ("set -o pipefail; pytest | tee log", "", 0, "passed"),
        ("pytest && git push", "4 passed\nrejected", 1, "passed"),
        ("pytest", "4 passed", 1, "failed"),
        ("pytest", "", None, "unknown"),
        ("pytest", "ValueError: logged\n4 passed", None, "passed"),
        ("python -m unittest", "Ran 0 tests in 0.0s\n\nOK", 0, "empty"),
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
        assert not check or not check.command.endswith("jest") or check.result != "passed", noise


@pytest.mark.parametrize("exit_code", [0, None])
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pytest -k feez", "collected 14 items / 14 deselected / 0 selected\n\n==== 14 deselected in 0.02s ===="),
        ("pytest -q", "sss\n3 skipped, 1 warning in 0.02s"),
        ("pytest -q | tail -1", "no tests ran in 0.01s"),
        ("python -m unittest", "ss\n----\nRan 2 tests in 0.000s\n\nOK (skipped=2)"),
        ("python manage.py test cart", "Found 0 test(s).\n\nRan 0 tests in 0.000s\n\nOK"),
        ("cargo test feez", "running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 0 ignored; 14 filtered out"),
        ("go test ./... -run Feez", "ok  \tshop/cart\t0.002s [no tests to run]\n?   \tshop/cmd\t[no test files]"),
        ("go test -v -run X", "testing: warning: no tests to run\nPASS\nok  \tshop\t0.002s [no tests to run]"),
        ("npx jest --passWithNoTests", "No tests found, exiting with code 0"),
        ("npx jest -t feez", "Test Suites: 2 skipped, 0 of 2 total\nTests:       9 skipped, 9 total\nTime: 1 s"),
        ("npx vitest run -t feez", " Test Files  1 skipped (1)\n      Tests  4 skipped (4)\n   Duration  210ms"),
        ("npx vitest run x", "No test files found, exiting with code 0"),
        ("npx mocha -g feez", "\n\n  0 passing (1ms)\n"),
        ("node --test", "ℹ tests 0\nℹ suites 0\nℹ pass 0\nℹ fail 0"),
        ("bun test -t feez", " 0 pass\n 0 fail\nRan 0 tests across 2 files. [9.00ms]"),
        ("rspec -e feez", "All examples were filtered out\n\n0 examples, 0 failures"),
        ("rspec", "2 examples, 0 failures, 2 pending"),
        ("bin/rails test -n feez", "0 runs, 0 assertions, 0 failures, 0 errors, 0 skips"),
        ("vendor/bin/phpunit --filter feez", "No tests executed!"),
        ("mvn test", "[INFO] No tests to run.\n[INFO] BUILD SUCCESS"),
        ("mvn test", "[INFO] Tests run: 0, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS"),
        ("./gradlew test", "> Task :test NO-SOURCE\n\nBUILD SUCCESSFUL in 1s"),
        ("dotnet test --filter Feez", "No test matches the given testcase filter `Feez` in Shop.Tests.dll"),
        ("xcodebuild test", "\t Executed 0 tests, with 0 failures (0 unexpected) in 0.0 seconds\n** TEST SUCCEEDED **"),
        ("swift test --filter Feez", "warning: No matching test cases were run"),
        ("pnpm --filter wbe test", 'No projects matched the filters in "/shop"'),
        ("npx turbo run test", "No tasks were executed as part of this run.\n\n Tasks:    0 successful, 0 total"),
        ("npm test", "No tests yet"),
        ("make test", "make: 'test' is up to date."),
        ("npx playwright test", "Running 2 tests using 1 worker\n\n  2 skipped\n"),
        ("go test -v", "=== RUN   TestA\n--- SKIP: TestA (0.00s)\nPASS\nok  \tshop\t0.002s"),
        ("dotnet test", "Skipped! - Failed:     0, Passed:     0, Skipped:     3, Total:     3"),
        ("vendor/bin/phpunit", "OK, but some tests were skipped!\nTests: 3, Assertions: 0, Skipped: 3."),
        ("bin/rails test", "3 runs, 0 assertions, 0 failures, 0 errors, 3 skips"),
        ("deno test --filter feez", "ok | 0 passed | 0 failed | 3 filtered out (1ms)"),
        ("flutter test", "00:01 +0 ~3: All tests skipped."),
        ("npx ng test", "Executed 0 of 0 SUCCESS (0.01 secs / 0 secs)"),
        ("ctest", "Test project /shop/build\nNo tests were found!!!"),
        ("mix test --only feez", "Finished in 0.01 seconds\n4 tests, 0 failures, 4 excluded"),
        ("flutter test --name feez", 'No tests ran.\nNo tests match regular expression "feez".'),
    ],
)
def test_a_run_of_no_test_is_no_pass(command, output, exit_code):
    assert find_check(command, output, exit_code).result == "empty"


@pytest.mark.parametrize("exit_code", [0, None])
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("go test ./...", "?   \tshop/cmd\t[no test files]\nok  \tshop/cart\t0.01s\n?   \tshop/x\t[no test files]"),
        ("cargo test", "test result: ok. 3 passed; 0 failed\n\nrunning 0 tests\n\ntest result: ok. 0 passed; 0 failed"),
        ("pytest", "==== 3 passed, 2 skipped, 9 deselected in 0.1s ===="),
        ("npx jest", "Tests:       2 skipped, 7 passed, 9 total"),
        ("mvn test", "No tests to run.\nTests run: 4, Failures: 0, Errors: 0, Skipped: 1\nBUILD SUCCESS"),
        ("./gradlew test", "> Task :docs:test NO-SOURCE\n> Task :app:test\n\nBUILD SUCCESSFUL in 9s"),
        ("python -m unittest", "Ran 12 tests in 0.1s\n\nOK (skipped=2)"),
        ("bun run test | tail -3", " 0 fail\n 2695 expect() calls\nRan 1244 tests across 56 files. [865.00ms]"),
        ("xcodebuild test | tail -2", "Executed 4 tests, with 0 failures (0 unexpected)\n** TEST SUCCEEDED **"),
        ("xcodebuild test | tail -1", "** TEST SUCCEEDED **"),
        ("swift test | tail -1", "✔ Test run with 12 tests passed after 0.004 seconds."),
        ("flutter test | tail -1", "00:03 +12: All tests passed!"),
        ("dotnet test | tail -1", "Passed!  - Failed:     0, Passed:    12, Skipped:     0, Total:    12"),
        ("pytest -s", "retrying after 2 failed attempts\n3 passed in 0.1s"),
        ("bun test | tail -9", "error: logged by a test\n\n 1274 pass\n 0 fail\nRan 1274 tests across 56 files."),
        # Known by their output alone.
        ("./scripts/ci.sh", "==== 12 passed in 0.31s ===="),
        ("./ci.sh", "Test summary: total: 12, failed: 0, succeeded: 12, skipped: 0, duration: 1.0s"),
        ("./ci.sh", "    ✔  All specs passed!     00:04        3        3        -"),
        ("make ci", "ok  \tshop/cart\t(cached)"),
        ("npm run verify 2>&1 | tail -4", " Test Files  1 passed (1)\n      Tests  4 passed (4)\n   Duration  1s"),
        ("cd api && devtool qa", "12 examples, 0 failures"),
    ],
)
def test_these_are_passes(command, output, exit_code):
    assert find_check(command, output, exit_code).result == "passed"


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "result"),
    [
        ("pytest", "..\n!!!!!! KeyboardInterrupt !!!!!!\n==== 2 passed in 9s ====", 2, "interrupted"),
        ("timeout 60 npm test", "", 124, "interrupted"),
        ("timeout 60 go test ./... | tail", "ok  \tshop/a\t0.1s\nTerminated", 0, "interrupted"),
        ("npx playwright test | tail -3", "  1 interrupted\n  3 did not run\n  4 passed (9s)", 0, "interrupted"),
        ("docker compose run -d api pytest", "3f2a", 0, "running"),
        ("go test ./... | grep ok", "ok  \tshop/a\t0.1s", 0, "unknown"),
        ("go test ./... | head -1", "ok  \tshop/a\t0.1s", 0, "unknown"),
        ("go test ./... | head -n 20", "ok  \tshop/a\t0.1s", 0, "passed"),
        ("cargo test | grep 'test result'", "test result: ok. 3 passed; 0 failed", 0, "passed"),
        ("pytest", "!!!! Interrupted: 1 error during collection !!!!\n1 error in 0.1s", 2, "failed"),
        ("pytest -k feez", "14 deselected in 0.02s", 5, "empty"),
        ("pytest gone.py", "ERROR: file or directory not found: gone.py\n\nno tests ran in 0.00s", 4, "failed"),
        ("npm test", "Tests:       1 failed, 8 passed, 9 total", 0, "failed"),
        (
            "xcodebuild test | tail -2",
            "Executed 4 tests, with 1 failure (0 unexpected)\n** TEST FAILED **",
            0,
            "failed",
        ),
        ("./scripts/ci.sh", "==== 1 failed, 11 passed in 0.31s ====", 1, "failed"),
        ("cargo test | tail -1", "test result: ok. 0 passed; 0 failed; 0 measured; 0 filtered out", 0, "unknown"),
        ("make lint && make test", "cart.go:3:1: unused variable\nmake: *** [lint] Error 1", 2, "unknown"),
        ("git stash list; pytest; git stash list", "3 passed in 0.1s", 0, "passed"),
        ("set -e; set +e; pytest; echo x", "Segmentation fault", 0, "unknown"),
        ("set +o pipefail; pytest | tail -1", "Segmentation fault", 0, "unknown"),
        ("set -euo pipefail; pytest | tail -1; echo x", "", 0, "passed"),
        ("pytest a.py; pytest b.py", "Segmentation fault\n1 passed in 1s", 0, "unknown"),
        ("pytest a.py; pytest b.py", "2 passed in 1s\n1 passed in 1s", 0, "passed"),
        ("git stash && pytest; git stash pop", "3 passed in 0.1s", 0, "unknown"),
    ],
)
def test_a_result_is_called_what_it_is(command, output, exit_code, result):
    assert find_check(command, output, exit_code).result == result


@pytest.mark.parametrize(
    "command",
    ["cat test.log", "gh run view 7 --log | tail", "docker compose logs ci", "python -c \"print('3 passed in 1s')\""],
)
def test_a_summary_that_was_only_shown_is_no_check(command):
    assert find_check(command, "3 passed in 1s", 0) is None
