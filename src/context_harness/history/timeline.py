"""One piece of work from start to end: as text for a terminal, or as a page that needs nothing else."""

import difflib
import time
from collections.abc import Sequence
from typing import NamedTuple

from context_harness.base.templating import render_template
from context_harness.base.text import count, one_line, shorten_middle, without_escapes
from context_harness.config import Config
from context_harness.events import PERSONS_WORDS, Event
from context_harness.handoff.status import VERDICT_ACTIONS
from context_harness.history import PastWork
from context_harness.history.search import speaker, summarise
from context_harness.session.attempts import attempt_of, with_job_results
from context_harness.session.conversations import title_of
from context_harness.session.evidence import outcome

_OUTPUT_BYTES = 3_000
_PLAN_STATES = {True: "Plan, approved", False: "Plan, rejected"}
_HANDOFF_FORMS = {"pointer": "Told of unfinished work", "news": "Told what is new", "restored": "Context restored"}
_PLAIN_LABELS = {"note": "Note", "todo": "Still to do", "decision": "Sculpting", "compact": "Context compacted"}


class Moment(NamedTuple):
    """One card of the timeline."""

    style: str  # person, reply, edit, passed, failed, check, refusal, handoff, routine or remark
    label: str
    text: str = ""
    detail: str = ""  # output or commands, folded away
    diff: Sequence[str] = ()
    lane: str = ""
    time: float = 0


def as_text(config: Config, past: PastWork) -> str:
    return without_escapes(render_template("history/timeline.txt", **_values(config, past)))


def as_page(config: Config, past: PastWork) -> str:
    return without_escapes(render_template("history/page.html", **_values(config, past)))


def _values(config: Config, past: PastWork) -> dict[str, object]:
    moments = timeline(config, past.work.events)
    return {
        "entry": summarise(past),
        "moments": moments,
        "lanes": list(dict.fromkeys(moment.lane for moment in moments)),
        "day": lambda seconds: time.strftime("%a %d %b %Y", time.localtime(seconds)),
        "clock": lambda seconds: time.strftime("%H:%M", time.localtime(seconds)),
    }


def timeline(config: Config, events: Sequence[Event]) -> list[Moment]:
    """Return the moments in order. Reads and uneventful commands fold into one moment for each stretch."""
    moments: list[Moment] = []
    routine: list[Event] = []
    for event in with_job_results(events):
        moment = _moment(config, event)
        if routine and (moment or event.assistant != routine[0].assistant):
            moments.append(_routine_moment(routine))
            routine = []
        if moment:
            moments.append(moment._replace(lane=title_of(event.assistant), time=event.time))
        elif event.kind in ("read", "command"):
            routine.append(event)
    return [*moments, _routine_moment(routine)] if routine else moments


def _moment(config: Config, event: Event) -> Moment | None:
    if event.kind in PERSONS_WORDS:
        question = event.data.get("question")
        label = f"{speaker(event)}, asked: {one_line(str(question), 200)}" if question else speaker(event)
        return Moment("person", label, event.text)
    if event.kind == "reply":
        return Moment("reply", "Subagent's report" if event.data.get("agent") else "Reply", event.text)
    if event.kind == "plan":
        approved = event.data.get("approved")
        return Moment("reply", _PLAN_STATES[approved] if isinstance(approved, bool) else "Plan", event.text)
    if event.kind == "edit":
        verb = "Deleted" if event.data.get("deleted") else "Edited"
        return Moment("edit", f"{verb} {one_line(event.path, 300)}", diff=_diff(event))
    if event.kind == "command":
        return _check_moment(config, event)
    if event.kind == "verdict":
        label = f"A guard {VERDICT_ACTIONS.get(str(event.data.get('action')), 'spoke')}"
        return Moment("refusal", label, event.text, str(event.data.get("command", "")))
    if event.kind == "handoff":
        label = _HANDOFF_FORMS.get(str(event.data.get("form")), "Handoff")
        return Moment("handoff", label, str(event.data.get("carried", "")))
    if event.kind == "bundle":
        return Moment("handoff", "Bundle", _quoted_places(event))
    if event.kind == "stop" and event.text:
        return Moment("refusal", "The turn was cut short", event.text)
    if event.kind in _PLAIN_LABELS and (event.text or event.kind == "compact"):
        return Moment("remark", _PLAIN_LABELS[event.kind], event.text)
    return None


def _diff(edit: Event) -> list[str]:
    lines = list(difflib.unified_diff(edit.old.splitlines(), edit.new.splitlines(), lineterm="", n=2))
    body = lines[3:]  # Its headers would count lines from the start of the edit, not of the file.
    return [" …" if line.startswith("@@") else line for line in body]


def _check_moment(config: Config, event: Event) -> Moment | None:
    check = attempt_of(config, event)
    if not check or not (check.is_check or check.went_wrong):
        return None
    output = shorten_middle(event.output, _OUTPUT_BYTES)
    label = f"{'Check' if check.is_check else 'Command'}: {outcome(check)}"
    if check.went_wrong:
        return Moment("failed", label, f"{check.command}\n{check.error}".strip(), output)
    return Moment("passed" if check.passed else "check", label, check.command, output)


def _quoted_places(bundle: Event) -> str:
    snippets = bundle.data.get("snippets")
    places = [place for place in snippets if isinstance(place, list)] if isinstance(snippets, list) else []
    return ", ".join("{}:{}-{}".format(*place) for place in places if len(place) == 3)


def _routine_moment(events: list[Event]) -> Moment:
    read = list(dict.fromkeys(event.path for event in events if event.kind == "read"))
    commands = [event.text for event in events if event.kind == "command"]
    parts = []
    if read:
        parts.append(f"read {count(len(read), 'file')}")
    if commands:
        parts.append(f"ran {count(len(commands), 'command')}")
    detail = "\n".join([*read, *(f"$ {one_line(command, 300)}" for command in commands)])
    label = ", ".join(parts).capitalize()
    return Moment("routine", label, detail=detail, lane=title_of(events[0].assistant), time=events[0].time)
