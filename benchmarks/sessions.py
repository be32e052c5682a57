"""Do 500 old sessions slow anything down? Prints CPU time and peak memory as ratios to a project with none. POSIX only.

usage: python benchmarks/sessions.py
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OLD_SESSIONS = 500
RUNS = 9
PROMPT = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": "fix the total"}
COMMANDS = {
    "prompt hook": ["hook", "--assistant", "claude-code"],
    "status": ["status"],
    "new session": ["handoff", "--new-session"],
}


def stage(root: Path, sessions: int) -> Path:
    folder = root / ".context-harness/sessions"
    folder.mkdir(parents=True)
    subprocess.run(["git", "init", "-q", root], check=True)
    command = {"kind": "command", "text": "pytest", "output": "a routine line\n" * 500}
    rows = [{"version": 1}, {"kind": "prompt", "assistant": "codex", "text": "old work"}, *[command] * 10]
    for number in range(sessions):
        journal = folder / f"20200101-{number:09}-0000.jsonl"
        journal.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
        os.utime(journal, (time.time() - 60 * 86400,) * 2)
    return root


def measure(root: Path, arguments: list[str]) -> tuple[float, int]:
    """Return one run's CPU seconds and peak memory."""
    line = [sys.executable, "-m", "context_harness", *arguments]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(line, cwd=root, env=os.environ | {"HOME": str(root)}, stdin=subprocess.PIPE, **quiet)
    with process.stdin:
        process.stdin.write(json.dumps(PROMPT | {"cwd": str(root)}).encode())
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"harness-cli {' '.join(arguments)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        roots = stage(Path(scratch, "none"), 0), stage(Path(scratch, "many"), OLD_SESSIONS)
        for name, arguments in COMMANDS.items():
            pairs = [[measure(root, arguments) for root in roots] for _ in range(RUNS)]
            cpu, memory = (statistics.median(many[i] / none[i] for none, many in pairs) for i in (0, 1))
            print(f"{name:<12} CPU {cpu:.2f}x  memory {memory:.2f}x")


if __name__ == "__main__":
    main()
