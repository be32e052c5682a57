"""Whatever stands before every line of a log, and whatever stands below a headline."""

import random

import pytest

from context_harness.base.workspace import Workspace
from context_harness.collect.failures import find_failures
from context_harness.collect.frames import PathResolver

from .test_failures import FILES, NODE, PYTHON, TRACES

# `{n}` counts the lines.
PREFIXES = {
    "gh run view": "unit tests (3.12)\tRun npm test\t2026-03-02T10:14:{n:02}.1234567Z ",
    "turborepo": "@shop/web:test: ",
    "pnpm": "packages/web test: ",
    "jenkins": "[2026-03-02T10:14:{n:02}.123Z] ",
    "jenkins clock": "10:14:{n:02}  ",
    "docker build": "#14 {n}.482 ",
    "docker build's summary": "{n}.482 ",
    "flutter": "E/flutter ( 8123): ",
    "logcat": "03-02 10:14:{n:02}.101  8123  8123 E AndroidRuntime: ",
    "kubectl": "[pod/web-7d9f8b-x2x/app] ",
    "foreman": "10:14:{n:02} web.1  | ",
    "pm2": "0|api      | ",
    "gitlab": "2026-03-02T10:14:{n:02}.123456Z 01O ",
    "git push": "remote:        ",
    "teamcity": "[10:14:{n:02}] :\t [Step 2/3] ",
    "concurrently": "[api] ",
}
PLAIN = [tool for tool in TRACES if tool not in ("compose", "docker", "docker pino", "ci", "colours", "pasted")]
TERRAFORM = """Error: Unsupported argument

  on infra/main.tf line 9, in resource "bucket" "logs":
   9:   sise = 3

An argument named "sise" is not expected here. Did you mean
"size"?"""
# A log, what its one failure's message holds, and its place.
HEADLINES = {
    "terraform": (TERRAFORM, '"sise" is not expected', "infra/main.tf:9"),
    "terraform's box": (
        "╷\n" + "".join(f"│ {line}\n" for line in TERRAFORM.split("\n")) + "╵",
        '"sise" is not expected',
        "infra/main.tf:9",
    ),
    "terraform provider": (
        "╷\n│ Error: creating bucket: BucketAlreadyExists\n│\n│   with bucket.logs,\n"
        '│   on infra/main.tf line 4, in resource "bucket" "logs":\n│    4: resource "bucket" "logs" {\n│\n╵',
        "BucketAlreadyExists",
        "infra/main.tf:4",
    ),
    "terraform validation": (
        'Error: Invalid value for variable\n\n  on infra/main.tf line 2:\n   2: variable "env" {\n\n'
        "must be one of dev, prod\n",
        "must be one of dev, prod",
        "infra/main.tf:2",
    ),
    "gradle": (
        "> Task :app:compileJava FAILED\n\nFAILURE: Build failed with an exception.\n\n* Where:\n"
        "Build file '/ci/shop/app/build.gradle' line: 14\n\n* What went wrong:\n"
        "A problem occurred evaluating project ':app'.\n> Could not find method implemention()\n\n"
        "* Try:\n> Run with --stacktrace option to get the stack trace.\n\nBUILD FAILED in 1s",
        "Could not find method implemention()",
        "app/build.gradle:14",
    ),
    "cmake": (
        'CMake Error at CMakeLists.txt:7 (find_package):\n  By not providing "FindZ.cmake" this project has\n'
        "  asked for a file.\n\n\n-- Configuring incomplete, errors occurred!",
        "find_package",
        "CMakeLists.txt:7",
    ),
    "next": (
        "Failed to compile.\n\n./src/Cart.tsx:9:4\nType error: Property 'sum' does not exist.\n\n> 9 | cart.sum",
        "'sum' does not exist",
        "web/src/Cart.tsx:9",
    ),
    "pytest set-up": (
        "==== ERRORS ====\n_____ ERROR at setup of test_total _____\nfile /ci/tests/test_cart.py, line 3\n"
        "  def test_total(db):\nE       fixture 'db' not found\n>       available fixtures: cache\n\n"
        "/ci/tests/test_cart.py:3\n==== short test summary info ====\nERROR tests/test_cart.py::test_total",
        "fixture 'db' not found",
        "tests/test_cart.py:3",
    ),
    "pytest, long name": (
        "_ ERROR at setup of test_the_total_of_a_cart_with_one_gift_card_and_two_coupons _\n\n    def db():\n"
        ">       connect()\nE       OSError: refused\n\ntests/test_cart.py:8: OSError\n==== 1 error in 0.1s ====",
        "OSError: refused",
        "tests/test_cart.py:8",
    ),
    "dart": (
        "Unhandled exception:\nBad state: No element\n#0      List.first (dart:core-patch/growable_array.dart:343:5)\n"
        "#1      Row.build (package:flutter/cart.dart:5:1)\n<asynchronous suspension>\n"
        "#2      Cart.total (package:shop_app/cart.dart:12:9)",
        "Bad state: No element",
        "mobile/lib/cart.dart:12",
    ),
    "dart test": (
        "00:01 +0 -1: adds up [E]\n  Expected: <2>\n    Actual: <1>\n\n  package:matcher    expect\n"
        "  package:shop_app/cart.dart 12:9  Cart.total\n\n00:01 +0 -1: Some tests failed.",
        "adds up",
        "mobile/lib/cart.dart:12",
    ),
    "flutter": (
        "══╡ EXCEPTION CAUGHT BY WIDGETS LIBRARY ╞════\nThe following _TypeError was thrown building Cart:\n"
        "Null check operator used on a null value\n\nWhen the exception was thrown, this was the stack:\n"
        "#0      Cart.build (package:shop_app/cart.dart:12:9)\n════",
        "Null check operator",
        "mobile/lib/cart.dart:12",
    ),
}


@pytest.fixture
def resolver(folder):
    folder.write({"mobile/pubspec.yaml": "name: shop_app\n"})
    more = "infra/main.tf app/build.gradle CMakeLists.txt mobile/pubspec.yaml mobile/lib/cart.dart"
    return PathResolver(f"{FILES} {more}".split, Workspace(str(folder.root)))


def each(prefix, log):
    return "".join(f"{prefix.format(n=n)}{line}\n" for n, line in enumerate(log.split("\n")))


def summary(log, resolver):
    return [(failure.message, failure.frames[:1]) for failure in find_failures(log, "ci.txt", resolver)]


@pytest.mark.parametrize("prefix", PREFIXES.values(), ids=PREFIXES)
def test_a_prefix_changes_neither_the_message_nor_the_place(prefix, resolver):
    wrong = {}
    for tool, (trace, *_) in ({tool: TRACES[tool] for tool in PLAIN} | HEADLINES).items():
        log = f"starting\n\n{trace}\n\ndone"
        [(message, place)] = summary(log, resolver)
        found = summary(each(prefix, log), resolver)
        if [(message in said, where) for said, where in found] != [(True, place)]:
            wrong[tool] = found

    assert wrong == {}


@pytest.mark.parametrize("tool", HEADLINES)
def test_the_reason_and_the_place_below_a_headline_are_kept(tool, resolver):
    log, message, place = HEADLINES[tool]

    (failure,) = find_failures(f"starting\n{log}\nuploading the cache\n", "ci.txt", resolver)

    assert message in failure.message
    assert "{}:{}".format(*failure.frames[0]) == place
    assert "uploading" not in failure.text and "--stacktrace" not in failure.text


def test_two_programs_that_print_at_once_keep_their_own_traces(resolver):
    rng = random.Random(5)
    for _ in range(30):
        streams = [each("api:test: ", PYTHON).splitlines(), each("web:test: ", NODE).splitlines()]
        turns = [stream for stream in streams for _ in stream]
        rng.shuffle(turns)

        found = summary("\n".join(stream.pop(0) for stream in turns), resolver)

        assert sorted(place[0].path for _, place in found) == ["src/shop/cart.py", "web/src/index.js"]


def test_a_quiet_prefix_hides_a_mention_but_no_trace(resolver):
    assert summary(each("[INFO] ", "retrying\nERROR from upstream\nretrying"), resolver) == []
    assert summary(each("[INFO] ", NODE), resolver) == summary(NODE, resolver)


def test_routine_output_below_an_error_is_no_part_of_it():
    log = "Error: no cache\nListening on port 3000\n\nGET / 200\n10:00:01 ERROR slow\n10:00:02  INFO fine\n"

    assert [failure.text for failure in find_failures(log, "app.log")] == ["Error: no cache", "10:00:01 ERROR slow"]
