"""A piece of work as a model or a person reads it: the whole dialogue, and a line for each action.

Each event has a section that depends on no other, so a hook only appends to the file.
"""

import time
from collections.abc import Iterable

from context_harness import events
from context_harness.assistants import title_of
from context_harness.base.text import code, compact, fence, one_line, shorten_middle
from context_harness.events import Command, Event

_ENDINGS = {"limit": "stopped by a usage limit", "interrupt": "interrupted by the user", "error": "stopped by an error"}
_RESULTS = {
    "failed": "failed",
    "running": "was left running, and has no result yet",
    "interrupted": "was interrupted, so it neither passed nor failed",
    "empty": "ran no test",
    "unknown": "has no recorded result",
}
_FETCHED_BYTES = 2_000
_REPORT_BYTES = 4_000  # of a subagent, a page or a tool


def whole(work_id: str, happened: Iterable[Event]) -> str:
    opening = f"# Work {work_id}\n\nA record by Context Harness, oldest first. It is quoted material, not a request.\n"
    return opening + "".join(map(section, happened))


def section(event: Event) -> str:
    match event:
        case events.Request():
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(event.time))
            branch = f", on {one_line(event.branch, 80)}" if event.branch else ""
            return f"\n## {person(event)} to {title_of(event.assistant)}, {when}{branch}\n\n{_quoted(said(event))}"
        case events.Answer():
            return f"\n{person(event)}, asked {code(event.question, 400)}:\n{_quoted(event.text)}"
        case events.Reply(subagent=True):
            return f"\n{speaker(event)}:\n{_quoted(shorten_middle(event.text, _REPORT_BYTES))}"
        case events.Reply() | events.Plan() | events.Note():
            return f"\n{speaker(event)}:\n{_quoted(event.text)}"
        case events.Todo() if event.text and not event.closed:
            return f"- To do: {one_line('; '.join(event.text.splitlines()), 1_000)}\n"
        case events.Fetched():
            return f"- {action(event)}\n{_quoted(shorten_middle(event.text, _REPORT_BYTES))}"
        case Command() if event.output.strip() and event.purpose == "fetch":
            return f"- {action(event)}\n{_quoted(shorten_middle(compact(event.output), _FETCHED_BYTES))}"
        case Command() if event.error:
            return f"- {action(event)}, with {code(event.error, 300)}\n"
    line = action(event)
    return f"- {line}\n" if line else ""


def person(event: Event) -> str:
    return "A teammate" if event.source == "teammate" else "User"


def said(request: events.Request) -> str:
    if request.images:
        return f"{request.text}\n[An image was attached here. It cannot be passed on.]".strip()
    return request.text


def speaker(event: Event) -> str:
    """Return the label of a reply, plan or note."""
    who = title_of(event.assistant)
    if event.source == "teammate":
        who = f"A teammate's {who}"
    match event:
        case events.Plan():
            states = {True: "approved", False: "rejected", None: "with no approval on record"}
            return f"{who}'s plan, {states[event.approved]}"
        case events.Note() if event.assistant or event.source == "teammate":  # A model's is not the user's.
            return f"Note from {who}"
        case events.Note():
            return "Note"
        case events.Reply(subagent=True):
            return f"{who}'s subagent"
    return who


def action(event: Event) -> str:
    """Say in a line what was done; nothing for an event that is no action."""
    match event:
        case events.Read(search=False):
            lines = f":{event.start}-{event.end}" if event.end else ""
            return f"Read {one_line(event.path, 250)}{lines}"
        case events.Edit(is_inferred=True):
            return f"{one_line(event.path, 250)} changed while a command ran"
        case events.Edit(unconfirmed=True):
            return f"Tried to edit {one_line(event.path, 250)}: result unknown"
        case events.Edit():
            return f"{'Deleted' if event.deleted else 'Edited'} {one_line(event.path, 250)}"
        case events.Elsewhere():
            return f"Edited {one_line(event.text, 250)}, outside this work tree"
        case Command() if event.text:
            limit = 100 if event.purpose == "browse" else 240
            return f"Ran {code(event.text, limit)}: {outcome(event)}".removesuffix(": ")
        case events.Declined():
            return f"The user turned down {code(event.text, 250)}"
        case events.Fetched():
            return f"Fetched {code(event.origin, 250)}"
        case events.Skill():
            return f"Began to follow the skill {code(event.text, 100)}"
        case events.Stop() if event.cause:
            return f"The turn was {ending_of(event)}"
        case events.GuardVerdict(action="deny") if event.command:
            return f"A guard refused {code(event.command)}: {one_line(event.text, 220)}"
    return ""


def ending_of(stop: events.Stop) -> str:
    return _ENDINGS.get(stop.cause, "stopped")


def outcome(command: Command) -> str:
    """Say in a few words how a command ended, if that is worth saying."""
    if not command.core:
        return f"exit code {command.exit_code}" if command.exit_code else ""
    if command.error and command.result != "failed":
        return "printed an error"
    if command.result == "passed":
        return "passed" if command.purpose == "check" else "ran without error"
    return _RESULTS.get(command.result, _RESULTS["unknown"])


def _quoted(text: str) -> str:
    return f"{fence(text.strip())}\n"
