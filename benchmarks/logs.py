"""Time the scan of a 50 MB log, cold and warm, and the redaction of a source tree, in CPU time.

python benchmarks/logs.py [TREE]
"""

import sys
import tempfile
import time
from pathlib import Path

from context_harness.base.workspace import Workspace
from context_harness.collect.log_files import read_failures
from context_harness.redact import is_secret_file, redact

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


def scan_log(every):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "app.log")
        log.write_text("".join((ROUTINE if n % every else TRACE).format(n=n) for n in range(1, 720_000)))
        floor, _ = timed(lambda: log.read_text().splitlines())
        (cold, found), (warm, _) = (timed(lambda: read_failures(Workspace(folder), str(log), log.name)) for _ in "12")
        print(
            f"{log.stat().st_size / 1e6:.0f} MB, {found.failures[0].repeats:,} failures: cold {cold:.2f} s "
            f"({cold / floor:.0f} x reading its lines), warm {warm * 1000:.0f} ms"
        )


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
    scan_log(every=500_000)
    scan_log(every=50)
    for tree in sys.argv[1:]:
        redact_tree(Path(tree))
