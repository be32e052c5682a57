"""What hooks leave for later: when each ran, which files a call named, what was not understood, what was served."""

import json
import os
import re
import time
import zlib
from contextlib import suppress

from context_harness import __version__
from context_harness.assistants.hooks import HookCall
from context_harness.base import state
from context_harness.base.hints import Any, NamedTuple
from context_harness.base.text import json_object
from context_harness.base.workspace import Workspace

_FOLDER = "cache/hooks"
_FIRED = ".fired"
_PUZZLE = f".{__version__}.puzzle"  # A later release may understand it.
_EVENT_OR_TOOL, _KEY = r"[\w.:-]{0,40}", r"\w{0,40}"
_MOST_KEYS = 40
_RECENT = f"{_FOLDER}/recent.json"
_DUPLICATE_SECONDS = 120  # An assistant runs the second hook after the first, which may have waited for a model.
_LOCK_SECONDS = 1
LIVE_SECONDS = 3_600
_KEPT_SECONDS = 86_400
_FOUND = "found"
_LONGEST_TICK = 0.02  # seconds: a file that is made just after now can bear a time this much earlier
_MOST_WORDS = 100


class _Run(NamedTuple):
    """The last run of one hook in one conversation."""

    time: float
    name: str  # of the file that marks it
    hook: str  # the assistant and the event
    phase: str
    conversation: str  # its key


def note_call(workspace: Workspace, hook: HookCall) -> None:
    state.touch(workspace, _name(hook, hook.phase))


def note_files(workspace: Workspace, hook: HookCall, found: dict[str, int]) -> None:
    """Leave what a before-tool hook found of some files for the call's after-tool hook."""
    state.write(workspace, _name(hook, _FOUND), json.dumps(found))


def paths_in(workspace: Workspace, command: str, cwd: str) -> list[str]:
    """Return the project files that a command's words may mean, whether or not they exist."""
    words = list(dict.fromkeys(re.findall(r"[\w./@+-]+", command[:20_000])))
    words = [word for word in words if "." in word or "/" in word or os.path.isfile(os.path.join(cwd, word))]
    folders = [cwd]
    if "cd " in command:  # This spares most hooks the pattern.
        folders += [os.path.join(cwd, folder) for folder in re.findall(r"\bcd ([\w./-]+)", command)[:2]]
    paths = (workspace.relative(word, folder) for word in words[:_MOST_WORDS] for folder in folders)
    return [path for path in paths if path]


def times_of(workspace: Workspace, paths: list[str]) -> dict[str, int]:
    """Return, by each file's key, when it was written in milliseconds or, if it is missing, minus the present time."""
    times = {}
    for path in paths:
        if os.path.lexists(workspace.path(path)):
            times[key_of(path)] = int(written(workspace, path) * 1000)
        else:
            times[key_of(path)] = -int((time.time() - _LONGEST_TICK) * 1000)
    return times


def written(workspace: Workspace, path: str) -> float:
    """Return when a file last changed, even if it was moved here with its old time, or else its folder."""
    for place in (workspace.path(path), os.path.dirname(workspace.path(path))):
        try:
            status = os.lstat(place)
        except (OSError, ValueError):
            continue
        return max(status.st_mtime, status.st_ctime)
    return 0


def last_fired(workspace: Workspace) -> dict[str, dict[str, float]]:
    """Return, by assistant and then by event, when a hook last ran."""
    fired: dict[str, dict[str, float]] = {}
    for run in _runs(workspace):
        assistant, _, event = run.hook.partition(".")
        fired.setdefault(assistant, {})[event] = run.time
    return fired


def live_conversations(workspace: Workspace) -> set[str]:
    """Return the keys of the conversations that have lately been at work in this tree."""
    return {run.conversation for run in _runs(workspace) if run.phase and time.time() - run.time < LIVE_SECONDS}


def call_starts(workspace: Workspace) -> dict[str, float]:
    """Return, by each conversation's key, when its latest tool call began."""
    return {run.conversation: run.time for run in _runs(workspace) if run.phase == "before_tool"}


def call_start(workspace: Workspace, conversation: str) -> tuple[float, dict[str, int]]:
    """Return when a conversation's latest tool call began, and what was found of files then."""
    own = [run for run in _runs(workspace) if run.conversation == key_of(conversation)]
    started = max((run.time for run in own if run.phase == "before_tool"), default=0)
    noted = [run for run in own if run.phase == _FOUND and run.time >= started]
    found = state.load_cache(workspace, f"hooks/{noted[-1].name}") if noted else {}
    return started, found if isinstance(found, dict) else {}


def key_of(name: str) -> str:
    """Return what stands for a conversation, or for a path that the user may want kept out of the journal."""
    return f"{zlib.crc32(name.encode('utf-8', 'replace')):08x}"


def _name(hook: HookCall, phase: str) -> str:
    return f"{_FOLDER}/{hook.assistant}.{hook.event}@{phase}-{key_of(hook.conversation)}{_FIRED}"


def _runs(workspace: Workspace) -> list[_Run]:
    """Return the runs, oldest first. Of those before today, only each hook's last is kept."""
    runs = []
    for name, status in state.files(workspace, _FOLDER).items():
        if name.endswith(_FIRED):
            hook, _, rest = name.removesuffix(_FIRED).partition("@")
            phase, _, conversation = rest.partition("-")
            runs.append(_Run(status.st_mtime, name, hook, phase, conversation))
    runs.sort()
    latest = {run.hook: run for run in runs}
    for run in runs:
        if runs[-1].time - run.time > _KEPT_SECONDS and run is not latest[run.hook]:
            with suppress(OSError):
                state.remove(workspace, f"{_FOLDER}/{run.name}")
    return runs


def note_puzzle(workspace: Workspace, hook: HookCall, problem: str, payload: object) -> None:
    """Keep the shape of the first payload with this problem. Of its text, only plain names stay."""
    tool = ""
    if hook.call and problem != "no conversation id":
        tool = hook.call.name
    key = zlib.crc32(f"{hook.event} {tool} {problem}".encode("utf-8", "replace"))
    name = f"{_FOLDER}/{hook.assistant}.{key:08x}{_PUZZLE}"
    if not state.stat(workspace, name):
        names = {"event": _if_plain(hook.event, _EVENT_OR_TOOL), "tool": _if_plain(tool, _EVENT_OR_TOOL)}
        state.write(workspace, name, json.dumps({**names, "problem": problem, "shape": _shape(payload, depth=2)}))


def puzzles(workspace: Workspace, assistant: str) -> list[dict[str, Any]]:
    """Return the `event`, `tool`, `problem` and `shape` of each kind of payload that we did not understand."""
    names = (name for name in sorted(state.names(workspace, _FOLDER)) if name.endswith(_PUZZLE))
    found = (json_object(state.read(workspace, f"{_FOLDER}/{name}")) for name in names if name.startswith(assistant))
    return list(filter(None, found))


def _shape(value: object, depth: int) -> object:
    """Return keys and types. Further down, keys are often the user's own, such as the names of variables."""
    if isinstance(value, dict) and depth:
        return {_if_plain(key, _KEY): _shape(inner, depth - 1) for key, inner in list(value.items())[:_MOST_KEYS]}
    if value == "":
        return "empty str"
    return type(value).__name__


def _if_plain(text: str, pattern: str) -> str:
    from context_harness.redact import redact

    if re.fullmatch(pattern, text, re.ASCII) and redact(text) == text:
        return text
    return "(withheld)"


def is_duplicate(workspace: Workspace, what: str, route: str, unique: bool) -> bool:
    """Count a call, and tell whether another hook has already served its event.

    `what` describes the event and `route` the hook that it came by. The same again by the same route is a new event,
    such as a command run twice, unless `what` holds a unique id.
    """
    now, key = time.time(), key_of(what)
    with state.lock(workspace, f"{_FOLDER}/recent.lock", _LOCK_SECONDS):
        recent = _recent(workspace, now)
        counts = recent.get(key, (now, {}))[1]
        served = max(counts.values(), default=0)
        counts[route] = counts.get(route, 0) + 1
        state.write(workspace, _RECENT, json.dumps(recent | {key: (now, counts)}))
    return served > 0 if unique else counts[route] <= served


def _recent(workspace: Workspace, now: float) -> dict[str, tuple[float, dict[str, int]]]:
    try:
        entries = json.loads(state.read(workspace, _RECENT)).items()
        return {key: (when, dict(counts)) for key, (when, counts) in entries if abs(now - when) < _DUPLICATE_SECONDS}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}
