"""Do 1,000 old sessions slow anything down? POSIX only.

Prints CPU time and peak memory as ratios to a project with none, then a search's CPU time against `python -c pass`.

usage: python benchmarks/sessions.py
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

OLD_SESSIONS = 1_000
TURNS = 8
RUNS = 9
PROMPT = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": "fix the total"}
COMMANDS = {
    "prompt hook": ["hook", "--assistant", "claude-code"],
    "status": ["status"],
    "new session": ["handoff", "--new-session"],
    "bundle": ["orchestrate", "--prompt", "round the coupon total in the basket"],
}
# The first words are the commonest, as in real text.
WORDS = [*"test file total basket round coupon".split(), *(f"w{number:x}z" for number in range(5_000))]  # noqa: SIM905
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
HARNESS = ["-m", "context_harness"]


def stage(root: Path, sessions: int) -> Path:
    subprocess.run(["git", "init", "-q", root], check=True)
    folder = root / ".git/context-harness/journals"
    folder.mkdir(parents=True)
    chance = random.Random(1)
    for number in range(sessions):
        work_id = f"a{number:05}"
        rows = [{"version": 2, "id": work_id}]
        for turn in range(TURNS):
            chat = {"assistant": "codex", "conversation": work_id, "time": 1.6e9 + 100 * number + turn}
            asked, said = (" ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=length)) for length in (20, 150))
            rows.append({"kind": "prompt", "text": asked} | chat)
            rows.append({"kind": "command", "text": "pytest", "output": "a routine line\n" * 500} | chat)
            rows.append({"kind": "reply", "text": said} | chat)
        journal = folder / f"{work_id}.jsonl"
        journal.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
        os.utime(journal, (time.time() - 60 * 86400,) * 2)
    return root


def measure(root: Path, arguments: list[str]) -> tuple[float, int]:
    """Return one run's CPU seconds and peak memory."""
    line = [sys.executable, *arguments]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(line, cwd=root, env=os.environ | {"HOME": str(root)}, stdin=subprocess.PIPE, **quiet)
    with process.stdin:
        process.stdin.write(json.dumps(PROMPT | {"cwd": str(root)}).encode())
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"python {' '.join(arguments)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        roots = stage(Path(scratch, "none"), 0), stage(Path(scratch, "many"), OLD_SESSIONS)
        search = [*HARNESS, "history", "coupon", "rounding"]
        measure(roots[1], search)  # It builds the cache.
        for name, arguments in COMMANDS.items():
            pairs = [[measure(root, [*HARNESS, *arguments]) for root in roots] for _ in range(RUNS)]
            cpu, memory = (statistics.median(many[i] / none[i] for none, many in pairs) for i in (0, 1))
            print(f"{name:<12} CPU {cpu:.2f}x  memory {memory:.2f}x")
        ratios = [measure(roots[1], search)[0] / measure(roots[1], ["-c", "pass"])[0] for _ in range(RUNS)]
        print(f"history WORDS: {statistics.median(ratios):.1f} x python -c pass")


if __name__ == "__main__":
    main()
