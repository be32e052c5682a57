"""Time the scan of 24 MB logs, ordinary and full of errors, and the redaction of a source tree, in CPU time.

python benchmarks/logs.py [TREE]
"""

import itertools
import random
import string
import sys
import tempfile
import time
from pathlib import Path

from context_harness.base.workspace import Workspace
from context_harness.collect.logs import read_failures
from context_harness.redact import is_secret_file, redact

LOG_BYTES = 24_000_000
MAX_RATIO = 5
RANDOM = random.Random(1)
ROUTINE = "2026-03-01 10:00:00,123 INFO web GET /api/orders/{n} 200 in 3 ms\n"
TRACE = """2026-03-01 10:00:00,123 ERROR web order {n} failed
Traceback (most recent call last):
  File "/app/shop/cart.py", line 12, in total
    return item["price"]
KeyError: 'price'
"""


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def word():
    return "".join(RANDOM.choices(string.ascii_lowercase, k=8))


# The text of each log's n-th record.
LOGS = {
    "ordinary": lambda n: (ROUTINE if n % 5000 else TRACE).format(n=n),
    "a trace every 50 lines": lambda n: (ROUTINE if n % 50 else TRACE).format(n=n),
    "an error every 80 lines": lambda n: (ROUTINE if n % 80 else ROUTINE.replace("INFO", "ERROR")).format(n=n),
    "one short error line": lambda n: "ERROR: timeout\n",
    "short errors with ids": lambda n: f"ERROR job {RANDOM.getrandbits(32):x} failed\n",
    "short errors, all different": lambda n: f"ERROR: no {word()}\n",
    "JSON errors": lambda n: f'{{"level":50,"msg":"no {word()}"}}\n',
    "nothing but traces": lambda n: TRACE.format(n=n),
}


def scan_log(record):
    """Return the seconds of a first scan and of a second, and the number of failures counted."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "app.log")
        with log.open("w") as file:
            numbers = itertools.count()
            while file.tell() < LOG_BYTES:
                file.writelines(map(record, itertools.islice(numbers, 1000)))
        (cold, found), (warm, _) = (timed(lambda: read_failures(Workspace(folder), str(log), log.name)) for _ in "12")
        return cold, warm, sum(failure.repeats for failure in found.failures)


def scan_logs():
    """Return whether every log is within the limit."""
    results = {name: scan_log(record) for name, record in LOGS.items()}
    ordinary = results["ordinary"][0]
    for name, (cold, warm, counted) in results.items():
        print(f"{name}: {cold:.2f} s, {cold / ordinary:.1f} x ordinary, warm {warm * 1000:.0f} ms, {counted:,} found")
    return all(cold <= MAX_RATIO * ordinary for cold, _, _ in results.values())


def redact_tree(tree):
    paths = [path for path in tree.rglob("*") if path.is_file() and ".git" not in path.parts]
    named = {path.relative_to(tree).as_posix(): path.read_bytes() for path in paths}
    texts = {
        n: data.decode(errors="replace") for n, data in named.items() if b"\0" not in data and not is_secret_file(n)
    }
    seconds, cleaned = timed(lambda: [redact(text, name) for name, text in texts.items()])
    before, after = ("\n".join(each).split("\n") for each in (texts.values(), cleaned))
    changed = sum(old != new for old, new in zip(before, after, strict=True))
    print(f"redaction: {sum(map(len, texts.values())) / 1e6 / seconds:.0f} MB/s, {changed} of {len(before):,} lines")


if __name__ == "__main__":
    within_limit = scan_logs()
    for tree in sys.argv[1:]:
        redact_tree(Path(tree))
    sys.exit(0 if within_limit else f"A log cost more than {MAX_RATIO} times the ordinary one.")
