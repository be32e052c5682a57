"""Time and memory of `harness-cli handoff` on a huge transcript, and on one a tenth as long.

    python benchmarks/transcripts.py [--megabytes 250] [--shape ordinary|small-rows|big-outputs|edits]

Exits 1 if a handoff takes over 5 s or 200 MB, grows faster than its input, or loses a fact. POSIX only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAX_SECONDS, MAX_MEGABYTES = 5, 200
TASK = "make the invoice totals match the ledger"
CORRECTION = "no, round each line and not the sum"
ERROR = "AssertionError: 10.01 != 10.0"
# The lines in each tool output, and one step in how many is an edit.
SHAPES = {"ordinary": (60, 5), "small-rows": (1, 5), "big-outputs": (3000, 5), "edits": (10, 1)}


class Recorder:
    """Writes a Claude Code transcript."""

    def __init__(self, file, root):
        self.file, self.root, self.rows, self.start = file, root, 0, time.time() - 3600

    def row(self, role, content):
        self.rows += 1
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.start + self.rows / 1000))
        row = {"parentUuid": f"row-{self.rows - 1}", "type": role, "message": {"role": role, "content": content}}
        row |= {"uuid": f"row-{self.rows}", "timestamp": stamp, "cwd": str(self.root), "sessionId": "long"}
        self.file.write(json.dumps(row, separators=(",", ":")).encode() + b"\n")

    def tool(self, name, arguments, output, failed=False):
        call = f"call-{self.rows}"
        self.row("assistant", [{"type": "tool_use", "id": call, "name": name, "input": arguments}])
        self.row("user", [{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}])


def record(path, root, megabytes, shape):
    lines, edit_every = SHAPES[shape]
    listing = "".join(f"{n}\t    total = price * quantity + shipping({n})\n" for n in range(1, lines + 1))
    with open(path, "wb") as file:
        recorder, step, corrected = Recorder(file, root), 0, False
        recorder.row("user", TASK)
        while file.tell() < megabytes * 1e6:
            step += 1
            source = str(root / f"module{step % 7}.py")
            if not corrected and file.tell() > megabytes * 0.5e6:
                corrected = True
                recorder.row("user", CORRECTION)
            if step % edit_every == 0:
                recorder.tool("Edit", {"file_path": source, "old_string": listing[:400], "new_string": "x = 1"}, "ok")
            elif step % 2:
                recorder.tool("Read", {"file_path": source}, listing)
            else:
                recorder.tool("Bash", {"command": f"python report.py {step} | tail -n 9999"}, listing)
            if step % 50 == 0:
                recorder.row("assistant", [{"type": "text", "text": f"Part {step} of the ledger agrees."}])
                recorder.row("user", "continue")
        recorder.tool("Bash", {"command": "pytest -q"}, f"Exit code 1\n{ERROR}\n1 failed", failed=True)


def measure(megabytes, shape):
    with tempfile.TemporaryDirectory() as folder:
        root, transcript = Path(folder, "shop").resolve(), Path(folder, "long.jsonl")
        subprocess.run(["git", "init", "-q", root], check=True)
        for number in range(7):
            (root / f"module{number}.py").write_text("x = 1\n")
        record(transcript, root, megabytes, shape)
        command = [sys.executable, "-m", "context_harness", "handoff", "--transcript", transcript]
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=root, env=os.environ | {"HOME": folder}, stdout=subprocess.PIPE) as process:
            bundle = process.stdout.read().decode()
            usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - started
    return {
        "megabytes": megabytes,
        "seconds": round(seconds, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_megabytes": round(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)),
        "lost": [fact for fact in (TASK, CORRECTION, ERROR, "module3.py") if fact not in bundle],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=float, default=250)
    parser.add_argument("--shape", choices=SHAPES, action="append")
    options = parser.parse_args()
    met = True
    for shape in options.shape or SHAPES:
        short, long = measure(options.megabytes / 10, shape), measure(options.megabytes, shape)
        growth = round(long["seconds"] / short["seconds"], 1)
        print(json.dumps({"shape": shape, **long, "times_a_tenth": growth}), flush=True)
        within = long["seconds"] <= MAX_SECONDS and long["peak_megabytes"] <= MAX_MEGABYTES
        met = met and within and growth <= 10 and not long["lost"]
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
