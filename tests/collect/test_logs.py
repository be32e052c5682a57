import os
import time

import pytest

from context_harness.base.workspace import Workspace
from context_harness.collect import logs
from context_harness.collect.frames import PathResolver
from context_harness.config import load_config

CART = "def total(cart):\n    return sum(item['price'] for item in cart)\n"
CRASH = """Traceback (most recent call last):
  File "/app/shop/cart.py", line 2, in total
    return sum(item['price'] for item in cart)
KeyError: 'précio'
"""
ROUTINE = "2026-03-01 10:00:00 INFO served /health in 3 ms\n"
posix = pytest.mark.skipif(os.name == "nt", reason="needs FIFOs and links")


@pytest.fixture
def shop(project):
    project.commit({"shop/cart.py": CART, "shop/mail.py": "def send_newsletter(subject):\n    return subject\n"})
    return project


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_one_failure_among_100000_routine_lines_is_found(shop, encoding):
    shop.write({"logs/app.log": (ROUTINE * 90_000 + CRASH + ROUTINE * 10_000).replace("\n", "\r\n").encode(encoding)})

    result = shop.orchestrate("fix the crash")

    assert "KeyError: 'précio'" in result["bundle"]
    assert "logs/app.log:90001" in result["bundle"]
    assert (result["files"][0], result["agent"]) == ("shop/cart.py", "debugger")


@pytest.mark.parametrize("stray", [b"\xff\n", "✓".encode()[:2]])
def test_a_stray_byte_leaves_the_rest_of_a_log_in_utf_8(shop, stray):
    shop.write({"logs/app.log": CRASH.encode() + stray})

    assert "KeyError: 'précio'" in shop.orchestrate("fix the crash")["bundle"]


def test_an_old_unrelated_error_stays_out(shop):
    shop.write({"logs/app.log": CRASH})
    os.utime(shop.root / "logs/app.log", (time.time() - 9 * 86400,) * 2)

    result = shop.orchestrate("fix the newsletter's empty subject")

    assert "KeyError" not in result["bundle"]
    assert result["files"][0] == "shop/mail.py"


def test_a_trace_in_the_prompt_leads_to_its_file(shop):
    result = shop.orchestrate("any idea?\n" + CRASH)

    assert (result["files"][0], result["agent"]) == ("shop/cart.py", "debugger")


def test_a_typed_log_may_lie_outside_and_loses_its_secrets(shop):
    (shop.home / "ci.txt").write_text(CRASH.replace("'précio'", "postgres://app:" + "hunter2@db"))

    bundle = shop.orchestrate("what happened?", "--log", shop.home / "ci.txt")["bundle"]

    assert "KeyError: postgres://app:[REDACTED]@db" in bundle


def test_a_missing_typed_log_is_an_error(shop):
    done = shop.run("orchestrate", "--prompt", "why?", "--log", "nope.log", exit_code=1)

    assert "nope.log does not exist" in done.stderr


def test_globs_reach_any_depth(shop):
    shop.configure(context_sources={"error_logs": ["var/**/*.txt"]})
    shop.write({"var/a/b/out.txt": CRASH})

    assert "var/a/b/out.txt:1" in shop.orchestrate("fix the crash")["bundle"]


@posix
def test_what_cannot_be_a_log_is_skipped_and_listed(shop):
    shop.write({"logs/core.log": bytes(range(256)) * 20})
    (shop.home / "private.log").write_text(CRASH)
    os.mkfifo(shop.root / "logs/pipe.log")
    (shop.root / "logs/loop.log").symlink_to("loop.log")
    (shop.root / "logs/out.log").symlink_to(shop.home / "private.log")

    result = shop.orchestrate("fix the crash")

    assert "KeyError" not in result["bundle"]
    assert all(f"logs/{name}.log" in " ".join(result["warnings"]) for name in ("core", "pipe", "loop", "out"))


def test_a_failed_run_reaches_the_bundle_until_it_passes(shop):
    shop.commit({"check.py": "from shop.cart import total\ntotal([{}])\n"})
    shop.run("run", "--", "python", "check.py", exit_code=1)
    assert "## Errors" in shop.orchestrate("why does it fail?")["bundle"]

    shop.commit({"shop/cart.py": CART.replace("['price']", ".get('price', 0)")})
    shop.run("run", "--", "python", "check.py")

    assert "## Errors" not in shop.orchestrate("why does it fail?")["bundle"]


def read(folder, *deadline):
    workspace, path = Workspace(str(folder.root)), str(folder.root / "app.log")
    failures = logs.read_failures(workspace, path, "app.log", *deadline).failures
    return [(failure.message, failure.line, failure.repeats) for failure in failures]


def test_a_growing_log_is_scanned_only_from_where_it_was_left(folder, monkeypatch):
    folder.write({"app.log": CRASH + ROUTINE * 20_000})
    assert read(folder) == [("KeyError: 'précio'", 1, 1)]
    with open(folder.root / "app.log", "ab") as log:
        log.write(CRASH.encode())
    scanned, scan = [], logs.scan
    monkeypatch.setattr(logs, "scan", lambda text, *rest: scanned.append(len(text)) or scan(text, *rest))

    assert read(folder) == [("KeyError: 'précio'", 20_005, 2)]
    assert sum(scanned) < 50_000


def test_a_log_written_anew_forgets_its_old_failures(folder):
    folder.write({"app.log": ROUTINE * 5000 + CRASH + ROUTINE * 5000})
    read(folder)

    folder.write({"app.log": ROUTINE * 12_000})

    assert read(folder) == []


def test_only_the_end_of_a_huge_log_is_read(folder, monkeypatch):
    monkeypatch.setattr(logs, "WINDOW", 300_000)
    folder.write({"app.log": "ERROR too early\n" + ROUTINE * 10_000 + CRASH + ROUTINE * 5000})

    assert read(folder) == [("KeyError: 'précio'", 0, 1)]


def test_out_of_time_the_end_of_a_log_is_read_and_the_rest_is_kept_for_later(folder):
    folder.write({"app.log": "ERROR early\n" + ROUTINE * 20_000 + CRASH})

    assert read(folder, time.monotonic() - 1) == [("KeyError: 'précio'", 0, 1)]
    assert read(folder) == [("ERROR early", 1, 1), ("KeyError: 'précio'", 20_002, 1)]


def test_a_hurried_bundle_says_how_much_of_a_log_is_unread(folder, monkeypatch):
    folder.write({"app.log": ROUTINE * 20_000})
    monkeypatch.setattr(logs, "_HURRIED_SECONDS", -1)
    config = load_config(str(folder.root))

    (notice,) = logs.collect_logs(config, [], "", hurry=True).skipped

    assert notice.startswith("0.7 MB of app.log are unread")


def test_a_flood_of_errors_is_counted_and_hides_neither_a_rare_one_nor_a_trace(folder):
    flood = "".join(f"ERROR job {number:x} timed out\n" for number in range(4096, 9096))
    folder.write({"app.log": flood + "ERROR disk full\n" + ROUTINE + CRASH + flood})

    found = {message: repeats for message, _, repeats in read(folder)}

    assert found == {"ERROR disk full": 1, "KeyError: 'précio'": 1, "ERROR job 2387 timed out": 10_000}


def test_the_saved_progress_of_a_deleted_log_goes(shop):
    shop.write({"logs/app.log": CRASH + ROUTINE * 5000})
    shop.orchestrate("fix the crash")
    [cache] = (shop.root / ".git/context-harness/cache").glob("log-*")

    (shop.root / "logs/app.log").unlink()
    shop.orchestrate("fix the crash")

    assert not cache.exists()


@pytest.mark.parametrize("after", ["", "##[error]Process completed with exit code 1.\n" + "Post job cleanup.\n" * 200])
def test_a_typed_log_with_no_known_failure_shows_its_end_and_says_so(shop, after):
    (shop.home / "ci.txt").write_text(ROUTINE * 3000 + "the kiln went cold, password=hunter2\n" + after)

    bundle = shop.orchestrate("what happened?", "--log", shop.home / "ci.txt")["bundle"]

    assert "No failure was recognised" in bundle
    assert "the kiln went cold, password=[REDACTED]" in bundle


def test_an_empty_typed_log_is_named(shop):
    shop.write({"out.txt": "\n"})

    assert "The log out.txt is empty." in shop.orchestrate("what happened?", "--log", "out.txt")["bundle"]


@posix
def test_a_trace_through_a_link_to_the_project_finds_a_top_level_file(folder):
    folder.write({"app.py": ""})
    (folder.home / "link").symlink_to(folder.root)

    assert PathResolver(["app.py"].copy, Workspace(str(folder.root))).resolve(f"{folder.home}/link/app.py") == "app.py"


def test_a_failed_run_with_no_known_failure_shows_its_end(shop):
    shop.run("run", "--", "python", "-c", "print('the kiln', 'went cold'); exit(1)", exit_code=1)

    assert "the kiln went cold" in shop.orchestrate("why does it fail?", "--new-session")["bundle"]


def test_a_log_in_harnessignore_is_read_only_when_typed(shop):
    shop.write({"app.log": CRASH, ".harnessignore": "app.log\n"})

    assert "KeyError" not in shop.orchestrate("fix the crash")["bundle"]
    assert "KeyError" in shop.orchestrate("fix the crash", "--log", "app.log")["bundle"]


def test_a_longer_word_does_not_name_a_log(shop):
    shop.write({"app.log": ROUTINE})

    assert "## Errors" not in shop.orchestrate("use app.logger in the cart")["bundle"]
    assert "## Errors" in shop.orchestrate("what is in app.log?")["bundle"]


def test_saved_failures_lose_a_value_that_is_added_to_env(shop):
    shop.write({"logs/app.log": "ERROR cart refused winter is coming\n" + ROUTINE * 5000})
    shop.orchestrate("fix the crash")
    shop.write({".env": "SMTP_PASSWORD='winter is coming'\n"})

    assert "cart refused [REDACTED]" in shop.orchestrate("fix the crash")["bundle"]
