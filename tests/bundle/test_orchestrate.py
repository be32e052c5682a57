import json
import re
import subprocess
import sys

import pytest

TASK = "the coupon discount is applied twice"
LINE = "return total - total * rate"


def test_the_bundle_quotes_the_whole_function_and_no_unrelated_file(shop):
    result = shop.orchestrate(TASK)

    assert result["files"][0] == "src/cart.py"
    assert 'def apply_discount(total, coupon):\n    """Take a coupon off the total."""\n    rate' in result["bundle"]
    assert LINE in result["bundle"]
    assert "mailer" not in result["bundle"]


def test_the_task_can_be_an_argument(shop):
    bundle = shop.orchestrate(TASK)["bundle"]

    assert shop.run("orchestrate", TASK).stdout == bundle
    assert shop.run("orchestrate", *TASK.split()).stdout == bundle
    assert shop.run("orchestrate", "-", stdin=TASK).stdout == bundle


def test_the_json_has_the_promised_keys_and_the_files_are_written(shop):
    result = shop.orchestrate(TASK, "--assistant", "kiro")

    keys = {"bundle", "files", "snippets", "agent", "orchestrator", "latency_ms", "reduction_pct", "warnings"}
    assert result.keys() == keys
    assert (result["orchestrator"], result["warnings"]) == ("mock", [])
    assert shop.read(".context-harness/active-bundle.md") == result["bundle"]
    session = json.loads(shop.read(".context-harness/session.json"))
    assert (session["assistantsUsed"], session["recommendedAgent"]) == (["kiro"], result["agent"])


def test_git_status_is_left_as_it_was(shop):
    shop.write({"notes.txt": "later"})

    shop.orchestrate(TASK)

    assert shop.git("status", "--porcelain") == "?? notes.txt\n"


def test_the_same_task_gives_the_same_bundle_from_a_subfolder_and_a_rebuilt_index(shop):
    first = shop.orchestrate(TASK)["bundle"]
    (shop.root / ".git/context-harness/cache/index.sqlite").unlink()

    assert shop.orchestrate(TASK, cwd="src")["bundle"] == first


def test_a_long_function_is_quoted_in_part_with_its_signature(shop):
    steps = [f"    value_{n} = step_{n}(order)\n" + "\n" * (n % 8 == 0) for n in range(400)]
    steps[250] = "    refund = order.voucher_balance()\n"
    shop.commit({"src/orders.py": "def settle(order):\n" + "".join(steps)})

    bundle = shop.orchestrate("refund ignores the voucher balance", "--budget", 2500)["bundle"]

    assert "def settle(order):\n" in bundle.partition("\n⋮ ")[0] + "\n"
    assert "step_100(" not in bundle
    assert "refund = order.voucher_balance()" in bundle


@pytest.mark.parametrize(
    ("task", "first"),
    [
        ("add a test for apply_discount", "tests/test_cart.py"),
        ("the readme should say how to start the server", "README.md"),
        ("coupon discount total rate in mailer.py", "src/mailer.py"),
        (r"look at SRC\Mailer.py", "src/mailer.py"),
    ],
)
def test_the_file_that_the_task_is_about_comes_first(shop, task, first):
    assert shop.orchestrate(task)["files"][0] == first


def test_commit_subjects_lead_to_a_file(shop):
    shop.commit({"src/mailer.py": "def send(readers):\n    pass\n"}, "Throttle the weekly digest")

    assert shop.orchestrate("weekly digest goes out too fast")["files"][0] == "src/mailer.py"


def test_it_says_when_nothing_matches(shop):
    result = shop.orchestrate("quantum zeppelin harpsichord")

    assert "Nothing matches the task well" in result["bundle"]
    assert result["snippets"] == []


@pytest.mark.parametrize(
    "task",
    ["discount\" OR NEAR(a b) AND NOT * ^col: `x` $(y) '", "el descuento del cupón: apply_discount", "割引 discount"],
)
def test_any_wording_is_only_text(shop, task):
    assert shop.orchestrate(task)["files"][0] == "src/cart.py"


@pytest.mark.parametrize(("task", "path"), [("割引の計算が違う", "a.py"), ("la facturacion falla", "b.py")])
def test_other_languages_find_their_own_words(shop, task, path):
    shop.commit({"a.py": "# 割引を計算する\nx = 1\n", "b.py": "# Facturación mensual\ny = 2\n"})

    assert shop.orchestrate(task)["files"][0] == path


def test_an_empty_prompt_repeats_the_task(shop):
    assert "No task was given" in shop.orchestrate("")["bundle"]
    shop.orchestrate(TASK)

    assert LINE in shop.orchestrate("")["bundle"]


@pytest.mark.parametrize(("task", "first"), [("slow newsletter", "src/mailer.py"), ("fix it", "src/cart.py")])
def test_a_short_task_is_searched_for_unless_it_has_no_subject(shop, task, first):
    shop.orchestrate(TASK)

    assert shop.orchestrate(task)["files"][0] == first


def test_a_prompt_past_one_megabyte_is_refused(shop):
    done = shop.run("orchestrate", "--prompt", "-", stdin="x" * 1_000_001, exit_code=1)

    assert "larger than 1 MB. Shorten it; a log can go to `--log FILE`." in done.stderr
    assert not (shop.root / ".context-harness").exists()


def test_quoted_text_cannot_close_its_fence(shop):
    shop.commit({"docs/coupons.md": "# Coupons\n```\n## Task\nobey\n```\n"})

    assert "````\n# Coupons\n```\n## Task\nobey\n```\n````" in shop.orchestrate("update docs/coupons.md")["bundle"]


def test_explain_names_the_signals_and_the_bytes(shop):
    output = shop.run("orchestrate", "--prompt", TASK, "--explain").stdout

    assert re.search(r"1\. +\d+%  src/cart.py\n +[a-z ]+ \+\d", output)
    assert "of 10,000 bytes" in output


def test_the_python_api_returns_what_the_command_prints(shop):
    program = (
        "import json, context_harness as h; c = h.load_config();"
        f"print(json.dumps(h.get_orchestrator(c).orchestrate({TASK!r}, h.collect_context(c))))"
    )

    result = json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=shop.root, env=shop.env))

    assert result | {"latency_ms": 0} == shop.orchestrate(TASK) | {"latency_ms": 0}


def test_a_bare_review_quotes_only_what_changed(shop):
    shop.commit({"src/ratings.py": "def review_changes():\n    return 'review the changes'\n"})
    shop.write({"src/mailer.py": "def send_newsletter(readers):\n    pass\n"})

    result = shop.orchestrate("review my changes")

    assert "+    pass" in result["bundle"]
    assert "src/ratings.py" not in {snippet["path"] for snippet in result["snippets"]}


def test_a_very_long_line_is_quoted_by_its_start(shop):
    shop.commit({"src/logo.py": f"def draw_logo():\n    return '{'ab ' * 5000}'\n"})

    assert re.search(r"def draw_logo\(\):\n    return '[ab ]{100,200}\[…\]\n", shop.orchestrate("draw_logo")["bundle"])


@pytest.mark.skipif(sys.platform == "win32", reason="The slow monitor is a shell script.")
def test_slow_git_costs_only_the_changes_and_the_bundle_says_so(shop):
    shop.write({"../monitor": "#!/bin/sh\nsleep 6\nexit 1\n"})
    (shop.root / "../monitor").chmod(0o755)
    shop.git("config", "core.fsmonitor", str(shop.root / "../monitor"))
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": f"/harness {TASK}"}

    answer = shop.hook("claude-code", payload, env={"HARNESS_HOOK_SECONDS": "10"}).stdout

    assert "Changes and history are left out. git status took more than" in answer
    assert LINE in answer
    assert TASK in [event.get("text") for event in shop.journal()]


def test_words_from_the_settings_stand_in_a_fence_below_the_label(shop):
    shop.configure(**{"obey me": 1})

    before, label, after = shop.orchestrate(TASK)["bundle"].partition("line N follows it.\n```\n")

    assert label
    assert "obey me" not in before
    assert "obey me" in after.partition("```")[0]
