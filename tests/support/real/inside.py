"""The first process of a private network and PID namespace: reads a job from stdin and prints what happened."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.real.model import ScriptedModel


def main():
    job = json.load(sys.stdin)
    subprocess.run([shutil.which("ip") or "/usr/sbin/ip", "link", "set", "lo", "up"], check=True)
    # To the whole group, as a terminal sends Ctrl-C.
    model = ScriptedModel(job["script"], job["outer"], lambda name: os.killpg(process.pid, signal.Signals[name]))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would pass on "ignore".
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
        process = subprocess.Popen(job["command"], cwd=job["cwd"], env=job["env"], start_new_session=True, **streams)
        try:
            exit_code = process.wait(job["timeout"])
        except subprocess.TimeoutExpired:
            exit_code = 124
        strays = _strays(job["linger"])
        printed = [_text(stdout), _text(stderr)]
    json.dump([exit_code, *printed, model.requests, model.side_requests, model.outer_requests, strays], sys.stdout)


def _text(file):
    file.seek(0)
    return file.read().decode("utf-8", "replace")


def _strays(seconds):
    deadline = time.monotonic() + seconds
    while (running := list(_other_processes())) and time.monotonic() < deadline:
        time.sleep(0.05)
    return running


def _other_processes():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            command = path.read_bytes()  # empty once a process has ended
        except OSError:
            continue
        if command and int(path.parent.name) != os.getpid():
            yield command.replace(b"\0", b" ").decode("utf-8", "replace")
