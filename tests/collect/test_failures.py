import json
import random
from datetime import UTC, datetime

import pytest

from context_harness.base.workspace import Workspace
from context_harness.bundle.cuts import failure_excerpt
from context_harness.collect.failures import find_failures
from context_harness.collect.frames import PathResolver, project_frames

FILES = """main.py src/shop/__init__.py src/shop/cart.py src/shop/utils.py src/shop/json/decoder.py tools/utils.py
    tests/test_cart.py web/src/Cart.tsx web/src/cart.test.js web/src/index.js api/server.js api/src/orders.ts
    src/main/java/com/shop/Cart.java src/main/java/com/shop/util/Strings.java cart/total.go cart/total_test.go
    src/main.rs Shop/Cart.cs app/models/cart.rb spec/cart_spec.rb src/Cart.php src/cart.c"""
PYTHON = """Traceback (most recent call last):
  File "/app/main.py", line 3, in <module>
    total(cart)
  File "/app/src/shop/cart.py", line 12, in total
    return json.loads(cart)
  File "/usr/lib/python3.11/json/decoder.py", line 337, in decode
    obj, end = self.raw_decode(s)
KeyError: 'total'"""
NODE = "TypeError: no items\n    at total (/srv/web/src/index.js:7:3)\n    at run (node:internal/main:1:1)"


def in_docker(log):
    records = ({"log": f"{x}\n", "stream": "stderr", "time": "2026-03-01T10:00:00.123456789Z"} for x in log.split("\n"))
    return "\n".join(json.dumps(record, separators=(",", ":")) for record in records)


# A log, what its one failure's message holds, and its innermost frame in the project.
TRACES = {
    "python": (PYTHON, "KeyError: 'total'", "src/shop/cart.py:12 total"),
    "logging": ("2026-03-01 10:00:00,123 ERROR checkout\n" + PYTHON, "KeyError", "src/shop/cart.py:12 total"),
    "chained": (
        PYTHON + "\n\nDuring handling of the above exception, another exception occurred:\n\n"
        'Traceback (most recent call last):\n  File "main.py", line 5, in run\nshop.OutOfStock',
        "shop.OutOfStock",
        "main.py:5 run",
    ),
    "compose": ("\n".join(f"web-1  | {x}" for x in PYTHON.split("\n")), "KeyError", "src/shop/cart.py:12 total"),
    "docker": (in_docker(PYTHON.replace("Key", "\x1b[31mKey")), "KeyError: 'total'", "src/shop/cart.py:12 total"),
    "docker pino": (in_docker(json.dumps({"level": 50, "stack": NODE})), "no items", "web/src/index.js:7 total"),
    "ci": ("\n".join(f"2026-03-01T10:00:00.1Z {x}" for x in NODE.split("\n")), "no items", "web/src/index.js:7 total"),
    "colours": (NODE.replace("Type", "\x1b[31mType").replace("\n", "\x1b[0m\r\n"), "items", "web/src/index.js:7 total"),
    "pasted": (PYTHON.replace(" ", "\xa0"), "KeyError: 'total'", "src/shop/cart.py:12 total"),
    "syntax": ('  File "/app/main.py", line 1\n    def f(:\n          ^\nSyntaxError: bad', "Syntax", "main.py:1"),
    "ipython": (
        "ValueError      Traceback (most recent call last)\n<ipython-input-1> in <module>\n----> 1 total()\n\n"
        "~/env/lib/python3.8/site-packages/shop/cart.py in total(cart)\n     11     x = 1\n---> 12     raise\n\n"
        "ValueError: empty",
        "ValueError: empty",
        "src/shop/cart.py:12 total",
    ),
    "pytest": (
        "=== FAILURES ===\n_____ test_total _____\n\ntests/test_cart.py:5: in test_total\n    total()\n"
        "src/shop/cart.py:12: in total\n    assert n\nE   assert 0\n=== short test summary info ===\n"
        "FAILED tests/test_cart.py::test_total - assert 0\n=== 1 failed in 0.1s ===",
        "assert 0",
        "src/shop/cart.py:12 total",
    ),
    "node": ("/app/server.js:4\nlet x = ;\n        ^\n\nSyntaxError: Unexpected", "Unexpected", "api/server.js:4"),
    "compiled": ("Error: no\n    at Orders.list (/app/dist/orders.js:40:2)", "no", "api/src/orders.ts:0 list"),
    "unnamed": ("Cannot reach it\n    at go (file:///app/server.js:4:1)", "Cannot reach it", "api/server.js:4 go"),
    "chrome": (
        "Uncaught TypeError: x\n    at Cart (http://localhost:5173/src/Cart.tsx?t=17:9:4)",
        "TypeError: x",
        "web/src/Cart.tsx:9 Cart",
    ),
    "firefox": ("TypeError: x is null\nCart@http://localhost/src/Cart.tsx:9:4", "null", "web/src/Cart.tsx:9 Cart"),
    "next": (
        "Error: x\n    at Cart (webpack-internal:///(app-pages-browser)/./src/Cart.tsx:9:4)",
        "Error: x",
        "web/src/Cart.tsx:9 Cart",
    ),
    "webpack": ("ERROR in ./src/index.js 3:0-24\nModule not found: Error: No './a'", "not found", "web/src/index.js:3"),
    "esbuild": ('✘ [ERROR] Expected ";"\n\n    src/Cart.tsx:9:4:\n      9 │ a b', "Expected", "web/src/Cart.tsx:9"),
    "tsc": ("api/src/orders.ts(8,3): error TS2322: Not a number.", "TS2322", "api/src/orders.ts:8"),
    "eslint": ("/ci/web/src/index.js\n  3:7  error  'a' is unused\n\n✖ 1 problem", "unused", "web/src/index.js:3"),
    "jest": (
        "FAIL web/src/cart.test.js\n  ● cart › sums\n\n    expect(received).toBe(expected)\n\n    Expected: 2\n\n"
        "    > 4 | expect(1).toBe(2)\n\n      at Object.toBe (web/src/cart.test.js:4:11)\n\nTests: 1 failed",
        "cart › sums",
        "web/src/cart.test.js:4 toBe",
    ),
    "vitest": (
        " FAIL  src/cart.test.js > sums\nAssertionError: expected 1\n\n- Expected\n+ Received\n\n"
        " \u276f src/cart.test.js:4:11",
        "expected 1",
        "web/src/cart.test.js:4",
    ),
    "java": (
        'Exception in thread "main" java.lang.IllegalStateException: no\n\tat com.shop.Cart.main(Cart.java:3)\n'
        "Caused by: java.lang.NumberFormatException: x\n\tat org.lib.util.Strings.cut(Strings.java:1)\n"
        "\tat com.shop.Cart.total(Cart.java:9) ~[shop.jar:?]\n\t... 1 more",
        "IllegalStateException",
        "src/main/java/com/shop/Cart.java:9 total",
    ),
    "maven": (
        "[ERROR] /ci/src/main/java/com/shop/Cart.java:[9,4] cannot find symbol\n[ERROR] -> [Help 1]",
        "cannot find",
        "src/main/java/com/shop/Cart.java:9",
    ),
    "go": (
        "panic: runtime error: index out of range\n\ngoroutine 1 [running]:\nruntime.goPanic()\n"
        "\t/usr/local/go/src/runtime/total.go:1 +0x1d\nshop/cart.(*Cart).Total(0x0)\n\t/build/cart/total.go:8 +0x1d",
        "out of range",
        "cart/total.go:8 Total",
    ),
    "go test": (
        "--- FAIL: TestTotal (0.00s)\n    total_test.go:9: got 1\nFAIL\nFAIL\tshop/cart\t0.002s",
        "TestTotal",
        "cart/total_test.go:9",
    ),
    "go build": ("# shop/cart\ncart/total.go:5:2: declared and not used: x", "not used", "cart/total.go:5"),
    "rust": ("thread 'main' panicked at src/main.rs:2:5:\nindex out of bounds", "out of bounds", "src/main.rs:2"),
    "rustc": (
        "error[E0308]: mismatched types\n --> src/main.rs:2:12\n  |\n2 |  let x\n\nerror: aborting due to 1 error",
        "E0308",
        "src/main.rs:2",
    ),
    ".net": (
        "Unhandled exception. System.NullReferenceException: No object.\n"
        "   at Shop.Cart.Total(Int32 n) in C:\\Users\\Ada L\\my shop\\shop\\Cart.cs:line 21",
        "NullReference",
        "Shop/Cart.cs:21 Total",
    ),
    "ruby": (
        "/app/app/models/cart.rb:4:in `total': undefined method `sum' for nil (NoMethodError)\n\tfrom a.rb:1:in `x'",
        "NoMethodError",
        "app/models/cart.rb:4 total",
    ),
    "rails": (
        "NoMethodError (undefined method `sum' for nil):\n  \napp/models/cart.rb:4:in 'Cart#total'",
        "NoMethodError",
        "app/models/cart.rb:4 total",
    ),
    "rspec": (
        "  1) Cart sums\n     Failure/Error: expect(1).to eq(2)\n\n       expected: 2\n     # ./spec/cart_spec.rb:5:in",
        "expect(1)",
        "spec/cart_spec.rb:5",
    ),
    "php": (
        "PHP Fatal error:  Uncaught TypeError: no in /var/www/src/Cart.php:7\nStack trace:\n#0 /var/www/a.php(3): f()",
        "TypeError",
        "src/Cart.php:7",
    ),
    "gcc": ("../src/cart.c:2:9: error: 'y' undeclared\n    2 |  return y;\nmake: *** Error 1", "'y'", "src/cart.c:2"),
    "pino": (json.dumps({"level": 50, "msg": "paying", "err": {"stack": NODE}}), "paying", "web/src/index.js:7 total"),
    "json": (json.dumps({"severity": "ERROR", "message": "x", "exc": PYTHON}), "x", "src/shop/cart.py:12 total"),
    "vagrant": ("\n".join(f"    default: {x}" for x in PYTHON.split("\n")), "KeyError", "src/shop/cart.py:12 total"),
    "vite": (
        'error during build:\n[vite]: No "lodash".\nThis is likely unintended.\n    at warn (/app/server.js:4:1)',
        'No "lodash"',
        "api/server.js:4 warn",
    ),
    "ruff": ("F821 Undefined name `zone`\n --> main.py:5:12\n  |\n5 |     return zone", "Undefined name", "main.py:5"),
    "biome": ("web/src/index.js:3:7 lint/useConst ━━━━\n\n  \xd7 Use const.", "Use const", "web/src/index.js:3"),
    "swc": ("  \xd7 Expected ';'\n   ╭─[/w/web/src/Cart.tsx:9:1]\n 9 │ a b", "Expected ';'", "web/src/Cart.tsx:9"),
    "logfmt": ('ts=1 level=error caller=cart/total.go:8 msg="no price"', "no price", "cart/total.go:8"),
}


@pytest.fixture
def resolver(tmp_path):
    return PathResolver(FILES.split, Workspace(str(tmp_path)))


@pytest.mark.parametrize("tool", TRACES)
def test_a_failure_among_routine_lines_leads_to_the_projects_file(tool, resolver):
    log, message, place = TRACES[tool]

    (failure,) = find_failures(f"INFO started\n{log}\nINFO served /\n", "app.log", resolver)

    assert message in failure.message
    assert "{}:{} {}".format(*failure.frames[0]).strip() == place
    assert "INFO" not in failure.text


@pytest.mark.parametrize(
    "log",
    [
        PYTHON.replace("KeyError: 'total'", "ValidationError: 2 errors\nurl\n  Field required\nport\n  Not a number"),
        "  1) test far fee (FeeTest)\n     test/fee_test.exs:9\n     Assertion with == failed\n     left:  4",
    ],
)
def test_the_details_below_a_message_are_kept(log):
    (failure,) = find_failures(f"{log}\nstopped\n", "app.log")

    assert failure.text == log


@pytest.mark.parametrize(
    "line",
    [
        "warning: unused variable\n --> src/main.rs:2:9",
        "INFO retrying after ERROR from upstream",
        '10.0.0.1 "GET /error HTTP/1.1" 200',
        "Found 0 errors. Watching for changes.",
        "tests/test_cart.py::test_raises_ValueError PASSED",
        '{"level": "info", "msg": "Error: none"}',
        "I get a TypeError when the cart is empty",
        '    raise ValueError("Error: empty")',
    ],
)
def test_a_mention_of_an_error_is_no_failure(line):
    assert find_failures(line, "app.log") == []


@pytest.mark.parametrize(
    ("raw", "path"),
    [
        ("/home/runner/work/shop/shop/src/shop/cart.py", "src/shop/cart.py"),
        ("D:\\a\\Shop\\SRC\\shop\\Cart.py", "src/shop/cart.py"),
        ("/env/lib/python3.11/site-packages/shop/utils.py", "src/shop/utils.py"),
        ("/env/lib/python3.11/site-packages/flask/utils.py", None),
        ("/env/lib/python3.11/site-packages/uvicorn/main.py", None),
        ("C:\\Python311\\Lib\\json\\decoder.py", None),
        ("/app/node_modules/left-pad/src/index.js", None),
        ("/opt/other/tool/cart.py", None),
        ("utils.py", None),
    ],
)
def test_a_path_is_ours_only_when_more_than_its_name_agrees(raw, path, resolver):
    assert resolver.resolve(raw) == path


def test_a_link_to_a_line_is_a_frame(resolver):
    frames = project_frames("See https://github.com/a/shop/blob/3f7868/src/shop/cart.py#L12-L14 for it", resolver)

    assert frames == (("src/shop/cart.py", 12, ""),)


def test_a_failure_in_dockers_file_keeps_its_line_and_time():
    (failure,) = find_failures(in_docker(f"started\nready\n{PYTHON}"), "app-json.log")

    assert (failure.line, failure.time) == (3, datetime(2026, 3, 1, 10, tzinfo=UTC).timestamp())


def test_half_an_emoji_in_a_json_record_can_still_be_written():
    (failure,) = find_failures(r'{"level": "error", "msg": "no order \ud83d"}', "app.log")

    assert (failure.message, failure.text) == ("no order ?", '{"level": "error", "msg": "no order ?"}')


def test_repeats_are_grouped_and_dated_by_the_latest():
    log = "".join(f"2026-03-01T10:00:0{n}+02:00 ERROR order {n}f3a of user {n} failed\n" for n in range(5))

    grouped, other = find_failures(log + "ERROR disk full", "app.log")

    assert (grouped.repeats, grouped.line, other.repeats) == (5, 5, 1)
    assert grouped.time == datetime(2026, 3, 1, 8, 0, 4, tzinfo=UTC).timestamp()


def test_a_flood_of_distinct_errors_does_not_wash_a_trace_away():
    names = ("".join(random.Random(n).choices("abcdefgh", k=9)) for n in range(1000))

    failures = find_failures(PYTHON + "".join(f"\nERROR no user {name}" for name in names), "app.log")

    assert failures[0].message == "KeyError: 'total'"


def test_a_long_trace_is_cut_to_the_message_and_the_projects_frames(resolver):
    library = '  File "/env/site-packages/web/core.py", line 1, in call\n    return inner()\n' * 40
    (failure,) = find_failures(PYTHON.replace('  File "/app/src', library + '  File "/app/src'), "a.log", resolver)

    assert failure_excerpt(failure, 900).split("\n")[3:] == [
        "[… 80 lines cut]",
        '  File "/app/src/shop/cart.py", line 12, in total',
        "    return json.loads(cart)",
        "[… 2 lines cut]",
        "KeyError: 'total'",
    ]


def test_any_mix_of_log_lines_is_read_and_cut_within_its_limit(resolver):
    rng = random.Random(3)
    lines = [line for log, _, _ in TRACES.values() for line in log.split("\n")]
    for _ in range(400):
        log = "\n".join(line[: rng.choice([3, 20, 999, 999])] for line in rng.choices(lines, k=12))
        for failure in find_failures(log, "app.log", resolver):
            limit = rng.randrange(60, 600)

            assert len(failure_excerpt(failure, limit).encode()) <= limit
            assert {frame.path for frame in failure.frames} <= set(FILES.split())
