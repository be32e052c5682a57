"""Read a payload from a stdin that may be a terminal, stay open, or never end."""

import _thread
import json
import os
import time

from context_harness.assistants.hooks import Payload
from context_harness.base.errors import HarnessError
from context_harness.base.text import decode

MAX_BYTES = 64_000_000
_PAUSE_SECONDS = 0.02


def read_payload(silence: float) -> Payload | None:
    """Return the JSON object once it is whole, or None if nothing comes for `silence` seconds."""
    if os.isatty(0):
        return None
    data, ended = bytearray(), _thread.allocate_lock()
    ended.acquire()
    # `select` cannot watch a Windows pipe, and a thread stuck in `sys.stdin` aborts the interpreter at exit.
    _thread.start_new_thread(_drain, (data, ended))
    size, tried, grew = 0, 0, time.monotonic()
    while not ended.acquire(timeout=_PAUSE_SECONDS) and time.monotonic() - grew < silence:
        if size != len(data):
            size, grew = len(data), time.monotonic()
        elif size != tried and data[-64:].rstrip(b"\0 \t\r\n").endswith(b"}"):
            tried = size
            if (payload := _parse(data[:size])) is not None:
                return payload
    if len(data) > MAX_BYTES:
        raise HarnessError(f"A payload was larger than {MAX_BYTES // 10**6} MB, so its event was skipped.")
    if (payload := _parse(data[:])) is None and data.strip(b" \t\r\n\xef\xbb\xbf"):
        raise HarnessError("A payload was not a JSON object, so its event was skipped.")
    return payload


def _drain(data: bytearray, ended: _thread.LockType) -> None:
    """Read to the end even past the limit: a host may report a broken pipe as a failed hook."""
    try:
        while chunk := os.read(0, 1 << 16):
            if len(data) <= MAX_BYTES:
                data += chunk
    except OSError:
        pass
    ended.release()


def _parse(data: bytearray) -> Payload | None:
    try:
        payload = json.loads(decode(data), strict=False)
    except (ValueError, RecursionError):
        return None
    if isinstance(payload, dict):
        return payload
    return None
