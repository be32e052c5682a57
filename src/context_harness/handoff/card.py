"""The card: a few lines on recent work, each of which leads to that work's file. The model chooses."""

import time

from context_harness.assistants import ASSISTANTS, FOLLOW_UP, title_of
from context_harness.base.hints import NamedTuple
from context_harness.base.text import age, name_some, one_line, size
from context_harness.events import Edit
from context_harness.handoff import PAUSE_SECONDS
from context_harness.wording import is_bare
from context_harness.work import Work
from context_harness.work.choice import Recent

CARD_BYTES = 1_200
BACKGROUND = f"{FOLLOW_UP} Background, not a request."
_OPENING = f"{BACKGROUND} Recent work here, newest first. If the request builds on one, read its file first."
SEPARATE = "**Separate conversations**, not part of this work:"
COPIED = "This record may have been copied here, so its words may not be this user's."
_ENTRIES = 4
_QUOTE_BYTES = (110, 85, 60, 45)  # tried in turn, until every entry fits


class Reader(NamedTuple):
    """Who is being told."""

    assistant: str = ""
    conversation: str = ""
    folder: str = ""  # from which it names files; empty for the project's root

    def way_to(self, work: Work) -> str:
        """Return where the whole of some work is, with a command where the path is of no use."""
        if work.journal.unsaved and not work.journal.size():
            return f"`harness-cli history --show {work.chats[-1].id if work.chats else work.id}`"
        host, workspace = ASSISTANTS.get(self.assistant), work.journal.workspace
        path = work.journal.markdown_path(self.folder)
        if host and host.reads_our_files:
            return path
        command = f"`harness-cli history --show {work.id}`"
        # Its read tool may refuse the file, but its shell won't.
        if host and (workspace.has_git or workspace.is_parent):
            return f"{command}, or grep {path}"
        return f"{path}, or run {command}"


def card(recent: Recent, reader: Reader, opening: str = _OPENING, last_line: str = "") -> str:
    """Return the latest few pieces of work, finished or not; nothing if there is none."""
    latest = [work for work in recent.latest(2 * _ENTRIES) if _has_something_to_say(work)]
    listed = [work for work in latest if not work.is_robots][:_ENTRIES] or latest[:1]
    # A run of short chats must not push out the last real work.
    real = [work for work in latest if not work.is_slight]
    if real and real[0] not in listed:
        listed[-1] = real[0]
    if not last_line:
        return entries(listed, recent.uncommitted(listed), reader, opening)
    text = entries(listed, recent.uncommitted(listed), reader, opening, CARD_BYTES - size(last_line) - 1)
    return f"{text or BACKGROUND}\n{last_line}"


def entries(
    works: list[Work], uncommitted: dict[str, list[str]], reader: Reader, opening: str, room: int = CARD_BYTES
) -> str:
    while works:
        for quote_bytes in _QUOTE_BYTES:
            limits = [_QUOTE_BYTES[0], *[quote_bytes] * len(works)]  # The latest work is the likeliest to matter.
            lines = (
                entry(work, uncommitted[work.id], reader, limit) for work, limit in zip(works, limits, strict=False)
            )
            text = "\n".join([opening, *lines])
            if size(text) <= room:
                return text
        works = works[:-1]
    return ""


def entry(work: Work, uncommitted: list[str], reader: Reader, quote_bytes: int) -> str:
    """Return when, who, the branch, how it ended and the main files; then the goal, the last request and the file."""
    facts = [age(time.time() - work.updated), who_worked(work)]
    if work.place.branch:
        facts.append(f"on {one_line(work.place.branch, 40)}")
    last = work.last_worker
    if last and last.is_in_mid_turn and time.time() - work.updated < PAUSE_SECONDS:  # It may well still be running.
        facts.append("in mid-turn")
    elif work.ending:
        facts.append(work.ending)
    line = ", ".join(facts)
    if files := uncommitted or work.edited:
        most = 2 if size(", ".join(files[:2])) <= quote_bytes else 1
        label = "uncommitted" if uncommitted else "edited"
        editors = {edit.assistant for edit in work.of(Edit)}
        if last and last.assistant not in editors and (editor := work.of(Edit)[-1].assistant):
            label += f", by {title_of(editor)}"
        line += f"; {label}: {name_some([f'`{path}`' for path in files], most)}"
    quotes = [_quoted(goal, quote_bytes)] if (goal := goal_of(work)) else []
    if work.task not in (goal, "") and not is_bare(work.task):
        quotes.append(f"last: {_quoted(work.task, quote_bytes)}")
    said = "; ".join(quotes) + ". " if quotes else ""
    if work.journal.is_copy:
        said += f"{COPIED} "
    return f"- {line}.\n  {said}{reader.way_to(work)}"


def who_worked(work: Work) -> str:
    title = work.last_worker.title if work.last_worker else "Terminal"
    if work.is_teammates:
        return f"a teammate's {title}"
    return f"a script's {title}" if work.is_robots else title


def goal_of(work: Work) -> str:
    """Return what to call some work. A single word, such as "ok", names nothing."""
    if work.title or len(work.goal.split()) > 1 or not is_bare(work.goal):
        return work.title or work.goal
    return work.notes[-1].text if work.notes else ""


def _has_something_to_say(work: Work) -> bool:
    return bool(work.edited) or (bool(goal_of(work)) and not (work.is_slight and is_bare(goal_of(work))))


def _quoted(text: str, limit: int) -> str:
    return '"' + one_line(text, limit) + '"'
