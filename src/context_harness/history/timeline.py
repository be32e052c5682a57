"""One piece of work from start to end, as moments that a terminal or a page shows."""

import difflib
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from context_harness import events
from context_harness.assistants import title_of
from context_harness.base.errors import HarnessError
from context_harness.base.templating import render_template
from context_harness.base.text import count, one_line, shorten_middle, without_colours, without_escapes
from context_harness.events import Command, Event
from context_harness.handoff.status import VERDICT_ACTIONS
from context_harness.record import Record, markdown
from context_harness.record.journal import Journal
from context_harness.work import Work, find_by_id
from context_harness.work.cache import SavedHere
from context_harness.work.past import recorded_work, speaker, summarise, unrecorded_work

_OUTPUT_BYTES = 3_000
_FETCHED_BYTES = 6_000
_PLAN_STATES = {True: "Plan, approved", False: "Plan, rejected", None: "Plan"}
_TOLD_FORMS = {
    "card": "Told of recent work",
    "news": "Told what is new",
    "restored": "Context restored",
    "file": "Opened earlier work",
}
_PLAIN_LABELS = {"note": "Note", "todo": "Still to do", "decision": "Sculpting", "compact": "Context compacted"}


class Moment(NamedTuple):
    """The fields are the keys of `timeline` in `history --show --json`."""

    style: str  # person, reply, edit, passed, failed, check, refusal, handoff, routine or remark
    label: str
    text: str = ""
    detail: str = ""  # output or commands, folded away
    diff: Sequence[str] = ()
    lane: str = ""
    time: float = 0


def find_work(record: Record, name: str, saved: SavedHere) -> Work:
    """Return the work that an id, or its start, names. Unlike `handoff --session`, this brings nothing in."""
    found = find_by_id(record, name, dict(saved))
    if not isinstance(found, Journal):
        return unrecorded_work(record, found, dict(saved)[found])
    work = recorded_work(found)
    # Add what its conversations did before our hooks were there to record it.
    earlier: list[Event] = []
    for transcript, tree in reversed(saved):
        if any(chat.id == transcript.conversation for chat in work.chats):
            with suppress(HarnessError):  # The journal alone is still worth showing.
                earlier += unrecorded_work(record, transcript, tree).events
    return Work(found, [*earlier, *work.events])


def as_text(work: Work) -> str:
    values = {"entry": summarise(work), "moments": timeline(work), "day": day, "clock": clock}
    return without_escapes(render_template("history/timeline.txt", **values))


def day(seconds: float) -> str:
    return time.strftime("%a %d %b %Y", time.localtime(seconds))


def clock(seconds: float) -> str:
    return time.strftime("%H:%M", time.localtime(seconds))


def timeline(work: Work) -> list[Moment]:
    """Return the moments in order. Reads and uneventful commands fold into one moment for each stretch."""
    moments: list[Moment] = []
    routine: list[Event] = []
    for event in work.events:
        moment = _moment(event)
        if routine and (moment or event.assistant != routine[0].assistant):
            moments.append(_routine_moment(routine))
            routine = []
        if moment:
            moments.append(moment._replace(lane=title_of(event.assistant), time=event.time))
        elif isinstance(event, events.Read | Command):
            routine.append(event)
    if routine:
        moments.append(_routine_moment(routine))
    return moments


def _moment(event: Event) -> Moment | None:
    match event:
        case events.Request():
            return Moment("person", speaker(event), markdown.said(event))
        case events.Answer():
            return Moment("person", f"{speaker(event)}, asked: {one_line(event.question, 400)}", event.text)
        case events.Reply():
            return Moment("reply", "Subagent's report" if event.subagent else "Reply", event.text)
        case events.Plan():
            return Moment("reply", _PLAN_STATES[event.approved], event.text)
        case events.Edit():
            return Moment("edit", markdown.action(event), diff=_diff(event))
        case events.Fetched():
            return Moment("remark", markdown.action(event), detail=shorten_middle(event.text, _FETCHED_BYTES))
        case events.Elsewhere() | events.Skill():
            return Moment("remark", markdown.action(event))
        case Command():
            return _command_moment(event)
        case events.GuardVerdict():
            return Moment("refusal", f"A guard {VERDICT_ACTIONS.get(event.action, 'spoke')}", event.text, event.command)
        case events.Told():
            return Moment("handoff", _TOLD_FORMS.get(event.form, "Handoff"), event.text)
        case events.BundleMade():
            places = ("{}:{}-{}".format(*place) for place in event.snippets if isinstance(place, list) and place[2:])
            return Moment("handoff", "Bundle", ", ".join(places))
        case events.Stop() if event.cause or event.text:
            return Moment("refusal", f"The turn was {markdown.ending_of(event)}", event.text)
    if event.kind in _PLAIN_LABELS and (event.text or isinstance(event, events.Compact)):
        return Moment("remark", _PLAIN_LABELS[event.kind], event.text)
    return None


def _diff(edit: events.Edit) -> list[str]:
    lines = list(difflib.unified_diff(edit.old.splitlines(), edit.new.splitlines(), lineterm="", n=2))
    body = lines[3:]  # Its headers would count lines from the start of the edit, not of the file.
    return [" …" if line.startswith("@@") else line for line in body]


def _command_moment(command: Command) -> Moment | None:
    output = without_colours(command.output).strip()
    if command.purpose == "fetch" and output:
        return Moment("remark", markdown.action(command), detail=shorten_middle(output, _FETCHED_BYTES))
    output = shorten_middle(output, _OUTPUT_BYTES)
    label = f"{'Check' if command.purpose == 'check' else 'Command'}: {markdown.outcome(command)}"
    if command.core and (command.result == "failed" or command.error):
        return Moment("failed", label, f"{command.core}\n{command.error}".strip(), output)
    if command.core and command.purpose == "check":
        return Moment("passed" if command.result == "passed" else "check", label, command.core, output)
    return None


def _routine_moment(routine: list[Event]) -> Moment:
    read = list(dict.fromkeys(event.path for event in routine if isinstance(event, events.Read)))
    commands = [event.text for event in routine if isinstance(event, Command)]
    parts = []
    if read:
        parts.append(f"read {count(len(read), 'file')}")
    if commands:
        parts.append(f"ran {count(len(commands), 'command')}")
    detail = "\n".join([*(f"$ {one_line(command, 300)}" for command in commands), *read])
    label = ", ".join(parts).capitalize()
    return Moment("routine", label, detail=detail, lane=title_of(routine[0].assistant), time=routine[0].time)
