"""`harness-cli run`: run a command, keep its log, and say only what failed."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple
from zlib import crc32

from context_harness.assistants.tools import ToolCall
from context_harness.assistants.tools.actions import events_of
from context_harness.base import state
from context_harness.base.background import user_environment
from context_harness.base.errors import HarnessError
from context_harness.base.text import count, decode, shorten, size, without_colours
from context_harness.base.workspace import Workspace, find_workspace
from context_harness.bundle.cuts import failure_excerpt
from context_harness.collect.failures import find_failures
from context_harness.config import load_config
from context_harness.events import Command
from context_harness.handoff.by_hand import work_in_hand
from context_harness.record import Record
from context_harness.record.forgotten import without_forgotten
from context_harness.redact import env_values, redact
from context_harness.work.relay import require_a_hook
from context_harness.work.view import LOG_VIEW, write_session_view, write_view

HEAD_BYTES = 1_000_000
TAIL_BYTES = 9_000_000
_GRACE_SECONDS = 1  # for the last output; a server that the command left behind holds the pipe open for ever
_STOPPING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]

_WHOLE_BYTES = 3_000
_FAILURES = 5
_FAILURE_BYTES = 5_000
_LAST_LINES = 10
_LINE_BYTES = 250

# Each command has one saved log for each folder. Bundles read those that end in `.log`, the failed ones.
_FAILED, _PASSED, _STOPPED = "failed.log", "passed.txt", "stopped.txt"
_LOG_NAME = rf"[a-z\d-]+-[a-f\d]{{8}}\.(?:{_FAILED}|{_PASSED}|{_STOPPED})"
_KEPT_LOGS = 20
_KEPT_BYTES = 50_000_000
_KEPT_SECONDS = 7 * 24 * 3600


class Finished(NamedTuple):
    exit_code: int  # as a shell reports it: 128 + N after signal N
    output: bytes
    stopped: bool  # by the user or the system, so it neither passed nor failed


def execute(command: Sequence[str]) -> Finished:
    """Run a program without a shell, on our own standard input. Raise OSError if it cannot start."""
    arguments: Sequence[str] | str = command
    env = user_environment()
    if sys.platform == "win32":
        arguments = windows_line(command)
        env.setdefault("PYTHONIOENCODING", "utf-8")  # Or Python would write in another code page than the console's.
    capture = _Capture()
    process = subprocess.Popen(arguments, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, bufsize=0)
    reader = threading.Thread(target=capture.drain, args=(process,), daemon=True)
    with _passing_signals_to(process) as received:
        reader.start()
        code = process.wait()
        reader.join(_GRACE_SECONDS)
    stopped = bool(received) or -code in _STOPPING
    if code < 0:
        code = 128 - code
    return Finished(code, capture.output(), stopped)


def windows_line(command: Sequence[str]) -> str:
    """Return a command line that gives the program its arguments intact, even if it is a script such as `npm.cmd`."""
    search = os.pathsep.join([os.getcwd(), os.environ.get("PATH", "")])
    program = shutil.which(command[0], path=search) or command[0]
    if not program.lower().endswith((".cmd", ".bat")):
        return subprocess.list2cmdline([program, *command[1:]])
    words = " ".join(map(_quoted_for_cmd, [program, *command[1:]]))
    return f'"{os.environ.get("COMSPEC", "cmd.exe")}" /d /e:on /v:off /s /c "{words}"'


def _quoted_for_cmd(word: str) -> str:
    if "\n" in word or "\r" in word:
        raise OSError(0, "cmd.exe, which runs it, cannot pass on a line break")
    if re.fullmatch(r"[\w./:@+\\-]+", word):
        return word
    word = re.sub(r'(\\+)("|$)', r"\1\1\2", word).replace('"', '""')
    # cmd has no escape for %. An empty slice of a variable after each one keeps it from opening a name.
    return '"' + word.replace("%", "%%cd:~,%") + '"'


class _Capture:
    """The start and the end of a program's output."""

    def __init__(self) -> None:
        self._head, self._tail = bytearray(), bytearray()
        self._total = 0

    def drain(self, process: "subprocess.Popen[bytes]") -> None:
        while process.stdout and (chunk := os.read(process.stdout.fileno(), 1 << 16)):
            self._total += len(chunk)
            if len(self._head) < HEAD_BYTES:
                self._head += chunk
            else:
                self._tail += chunk
                del self._tail[:-TAIL_BYTES]

    def output(self) -> bytes:
        head, tail = bytes(self._head), bytes(self._tail)
        if len(tail) < TAIL_BYTES:
            return head + tail
        # Half a secret would not be recognised, so the words at the cut go too.
        before, after = b"".join(head.rsplit(maxsplit=1)[:-1]), b"".join(tail.split(maxsplit=1)[1:])
        dropped = self._total - len(before) - len(after)
        return before + f"\n[... {dropped:,} bytes of output were not kept ...]\n".encode() + after


@contextmanager
def _passing_signals_to(process: "subprocess.Popen[bytes]") -> Iterator[list[int]]:
    """Let the program decide what a signal means, and outlive it to report that."""
    received: list[int] = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        if number != signal.SIGINT or not _terminal_sent_it():
            process.send_signal(number)

    wanted = [number for number in _STOPPING if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    former = {number: signal.signal(number, pass_on) for number in wanted}
    try:
        yield received
    finally:
        for number, handler in former.items():
            signal.signal(number, handler)


def _terminal_sent_it() -> bool:
    """A terminal gives Ctrl-C to the program too, and a second one would cut its clean-up short."""
    if sys.platform == "win32":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


class RunReport(NamedTuple):
    text: str  # the output, or its failures and last lines
    summary: str
    warnings: list[str]


def report(command: Sequence[str], finished: Finished) -> RunReport:
    """Shorten and record a run. What cannot be recorded is a warning."""
    workspace = find_workspace()
    known = env_values(workspace)
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    line = redact(without_colours(join(command)), known=known)
    output = redact(without_colours(decode(finished.output, code_page=_console_code_page())), known=known).rstrip("\n")
    text = _shortened(output, finished.exit_code != 0)
    summary, ending = f"Exit code {finished.exit_code}.", _PASSED
    exit_code: int | None = finished.exit_code
    if finished.stopped:
        summary, ending, exit_code = f"Stopped, with exit code {finished.exit_code}.", _STOPPED, None
    elif finished.exit_code:
        ending = _FAILED
    whole = f"$ {line}\n{output}\n[exit code {finished.exit_code}]\n"
    try:
        folder = workspace.relative(os.getcwd()) or "."
        if output and _shows_a_secret_file(line, output, workspace):
            return RunReport(output, f"{summary} It shows a secret file, so nothing was saved.", [])
        log = _save_log(workspace, line, folder, whole, ending)
    except (OSError, HarnessError) as error:
        if not write_view(workspace, LOG_VIEW, whole):  # A sandbox may write in the tree, though not under `.git`.
            return RunReport(output, summary, [f"The log could not be saved, so all of it is above. {error}"])
        log = workspace.path(LOG_VIEW)
    if workspace.contains(log):
        log = os.path.relpath(log)
    summary += f" Full log ({count(len(output.splitlines()), 'line')}): {log}"
    try:
        _record(Command(text=line, output=text, exit_code=exit_code, cwd=folder))
    except (OSError, HarnessError) as error:
        return RunReport(text, summary, [f"The result was not added to the session. {error}"])
    return RunReport(text, summary, [])


def _console_code_page() -> str:
    """Return what programs write in when it is not UTF-8."""
    if sys.platform == "win32":
        import ctypes

        return f"cp{ctypes.windll.kernel32.GetConsoleOutputCP() or ctypes.windll.kernel32.GetOEMCP()}"
    return "cp1252"


def _shows_a_secret_file(line: str, output: str, workspace: Workspace) -> bool:
    """Apply the rule for an assistant's commands, whose events then have no output."""
    events = events_of(ToolCall("Bash", {"command": line}, output[:100], cwd=os.getcwd()), workspace)
    return any(isinstance(event, Command) and not event.output for event in events)


def _record(command: Command) -> None:
    record = Record(load_config())
    journal = work_in_hand(record)
    journal.add(command)
    require_a_hook(record, "It")
    write_session_view(record, journal, with_checks=True)


def _shortened(output: str, failed: bool) -> str:
    """Return the first few failures, where a cascade has its cause, and the last lines, where the verdict is."""
    if size(output) <= _WHOLE_BYTES:
        return output
    failures = []
    if failed:
        failures = sorted(find_failures(output, "output"), key=lambda failure: failure.line)
    shown = failures[:_FAILURES]
    parts = [failure_excerpt(failure, _FAILURE_BYTES // len(shown)) for failure in shown]
    if more := len(failures) - len(shown):
        parts.append(f"[{count(more, 'more failure')} in the log]")
    last = output.rsplit("\n", _LAST_LINES)[-_LAST_LINES:]
    return "\n\n".join([*parts, "\n".join(["[… the last lines:]", *(shorten(line, _LINE_BYTES) for line in last)])])


def _save_log(workspace: Workspace, line: str, folder: str, text: str, ending: str) -> str:
    """Save a redacted log in place of that command's earlier one, and return its path."""
    line, text = without_forgotten(workspace, line), without_forgotten(workspace, text)
    label = "-".join(re.findall("[a-z0-9]+", line[:40].lower())[:3]) or "command"
    stem = f"runs/{label}-{crc32(f'{folder} {line}'.encode('utf-8', 'replace')):08x}"
    state.write(workspace, f"{stem}.{ending}", text)
    if ending != _STOPPED:  # An interrupted run does not show that an earlier failure is gone.
        for other in {_FAILED, _PASSED, _STOPPED} - {ending}:
            state.remove(workspace, f"{stem}.{other}")
    _expire_logs(workspace)
    return workspace.state(f"{stem}.{ending}")


def _expire_logs(workspace: Workspace) -> None:
    logs = [(name, file) for name, file in state.files(workspace, "runs").items() if re.fullmatch(_LOG_NAME, name)]
    total = 0
    for number, (name, file) in enumerate(sorted(logs, key=lambda log: -log[1].st_mtime), 1):
        total += file.st_size
        if number > _KEPT_LOGS or total > _KEPT_BYTES or time.time() - file.st_mtime > _KEPT_SECONDS:
            with suppress(PermissionError):  # On Windows, someone has it open.
                state.remove(workspace, f"runs/{name}")
