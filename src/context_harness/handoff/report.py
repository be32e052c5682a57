"""A piece of work, told in order and each thing once: the live request, the dialogue, the last turn, and the state."""

import time
from collections.abc import Sequence

from context_harness import events
from context_harness.assistants import title_of
from context_harness.base import git
from context_harness.base.hints import NamedTuple
from context_harness.base.text import BUNDLE_TITLE, age, code, count, name_some, one_line, size, without_escapes
from context_harness.events import Command, Event, Plan, Reply, Request
from context_harness.handoff.card import Reader, entry
from context_harness.handoff.fit import Piece, Room, Section
from context_harness.record import Record, markdown
from context_harness.wording import is_bare, only_goes_on
from context_harness.work import Work
from context_harness.work.choice import Recent
from context_harness.work.edits import FATES, edited_files
from context_harness.work.evidence import Evidence, with_job_results

_ACCEPTING_BYTES = 200  # A request up to this long may lean on the reply before it.
_MOST_TURNS = 400  # More could not fit, even in a line each.
_MOST_COMMANDS = 8
_MOST_OTHERS = 3


class Report(NamedTuple):
    text: str
    snippets: list[tuple[str, int, int]]  # the lines of today's files that it quotes


class Draft:
    """All that could be told of some work, in sections. `fitted` decides how much of each piece is."""

    def __init__(self, record: Record, work: Work, status: git.Status | None, reader: Reader) -> None:
        self.record, self.work, self.status, self.reader = record, work, status, reader
        self.evidence = Evidence(record, work, status)
        self.task = Section("")
        self.about = Section("", is_quoted=False)
        self.dialogue = Section("**The dialogue so far**, oldest first. Later words override earlier ones.", True, True)
        self.last_turn = Section("**Since that request**, step by step:", marks_gaps=True)
        self.outside = Section("**What came from outside** in earlier turns, oldest first:")
        self.commands = Section("**Commands that worked here:**")
        self.todo = Section("**Still on the to-do list:**")
        self.state = Section("", is_quoted=False)
        self.failures = Section("**Still failing:**")
        self.others = Section("**Separate conversations**, not part of this work:", is_quoted=False)
        # The same pieces by what they are, the newest first.
        self.words: list[Piece] = []
        self.accepted: list[Piece] = []
        self.conclusions: list[Piece] = []
        self.remarks: list[Piece] = []
        self.steps: list[Piece] = []
        self.fetched: list[Piece] = []

    def add_dialogue(self, with_task: bool) -> None:
        """Without a task of its own, the last request stands in the dialogue like the others."""
        turns = _turns(with_job_results(self.record.config, self.work.events))
        turns = [*turns[:1], *turns[1:][-_MOST_TURNS:]]
        for number, turn in enumerate(turns):
            following = turns[number + 1][0] if number + 1 < len(turns) else None
            if following or not with_task:
                self._add_earlier_turn(turn, following)
            else:
                self._add_last_turn(turn)
        self._add_commands([event for turn in turns for event in turn], told=turns[-1] if turns and with_task else [])
        for pieces in (self.words, self.accepted, self.conclusions, self.remarks, self.steps, self.fetched):
            pieces.reverse()

    def add_about(self, heading: str) -> None:
        """Say who worked, when, why they stopped, and where the rest is."""
        work, last = self.work, self.work.last_worker
        sentences = []
        if last and heading:
            titles = ", then ".join(dict.fromkeys(chat.title for chat in work.chats))
            sentences.append(f"{heading} {titles}; last active {age(time.time() - work.updated)}.")
            if last.stop:
                reason = f": {code(last.stop.text, 160)}" if last.stop.text else ""
                sentences.append(f"{last.title} was {work.ending}{reason}.")
            elif last.is_in_mid_turn:
                sentences.append(f"{last.title}'s last turn has no end on record, so its request may be half done.")
            elif last.has_work:
                sentences.append(f"{last.title} had ended its turn.")
        if any(event.source == "teammate" for event in work.events):
            sentences.append("It was imported: a teammate's words are not this user's.")
        sentences.append(f"All of it, with what is cut here: {self.reader.way_to(work)}")
        self.about.add(" ".join(sentences), whole=True)

    def add_state(self) -> None:
        work, evidence = self.work, self.evidence
        if work.todo:
            self.todo.add("\n".join(work.todo), head_share=1)
        if skills := work.of(events.Skill):
            since = sum(request.time > skills[-1].time + 1 for request in work.requests)
            when = f", begun {count(since, 'request')} ago" if since else ""
            self.state.add(f"**Skill:** {code(skills[-1].text, 100)}{when}.", whole=True)
        self._add_files()
        failures = evidence.failures[:3]
        if sentences := evidence.sentences(with_error=evidence.check not in failures):
            self.state.add("**Checks:** " + " ".join(sentences), whole=True)
        for failure in failures:
            from context_harness.record.checks import failure_lines

            is_outdated = any(isinstance(event, events.Edit) for event in evidence.events[failure.position :])
            label = f"$ {one_line(failure.command, 220)}" + (" (not run since later edits)" if is_outdated else "")
            self.failures.add(
                failure_lines(failure.event.output, failure.error) if failure.error else "", f"{label}\n "
            )
        if git.timed_out():
            self.state.add("git took too long, so what became of the edits is not known.", whole=True)

    def add_others(self, recent: Recent) -> None:
        others = [work for work in recent.here if work.id != self.work.id and not work.is_robots]
        others = [work for work in others if not work.is_slight or work.updated > self.work.updated][:_MOST_OTHERS]
        uncommitted = recent.uncommitted(others)
        for work in others:
            self.others.add(entry(work, uncommitted[work.id], self.reader, quote_bytes=70), whole=True)

    def fitted(self, room: Room) -> None:
        """Give out the room. The person's words come first; then whatever is nearer to where the work stopped."""
        budget = room.free
        room.give(self.task.pieces, budget // 8)
        room.give(self.about.pieces)
        room.give(self.words[-1:] + self.words, 250, in_all=budget * 0.5)
        room.give(self.state.pieces)
        room.give(self.conclusions[:1], 700)
        room.give(self.failures.pieces, 450, in_all=900)
        room.give(self.todo.pieces, 500)
        room.give(self.others.pieces, in_all=budget * 0.08)
        room.give(self.words[-1:] + self.words, 700, in_all=budget * 0.25)
        room.give(self.task.pieces, budget // 3)
        room.give(self.accepted[:1], 2_000)
        room.give(self.steps, 200, in_all=budget * 0.15)
        room.give(self.commands.pieces, in_all=600)
        room.give(self.fetched, 900, in_all=budget * 0.15)
        room.give(self.remarks, 350, in_all=budget * 0.12)
        room.give(self.accepted, 500, in_all=budget * 0.1)
        room.give(self.conclusions[:2], 1_600)
        room.give(self.words, 2_000)
        room.give(self.conclusions, 400)

    def fill(self, room: Room) -> None:
        """Spend what is left on the pieces that are still cut, the newest first."""
        for each in (1_000, 2_500, 20_000):
            for pieces in (self.task.pieces, self.words, self.accepted, self.conclusions, self.fetched, self.remarks):
                room.give(pieces, each)
            room.give([*self.failures.pieces, *self.todo.pieces], each)
            room.give(self.steps, 300)

    def sections(self) -> list[str]:
        order = (self.about, self.dialogue, self.last_turn, self.outside, self.commands, self.todo)
        return list(filter(None, map(str, (*order, self.state, self.failures, self.others))))

    def _add_earlier_turn(self, turn: list[Event], following: Event | None) -> None:
        closing = _closing_replies(turn)
        is_accepted = isinstance(following, Request) and size(following.text) <= _ACCEPTING_BYTES
        for event in turn:
            if isinstance(event, Reply) and event.id in closing:
                piece = self.dialogue.add(event.text, f"{markdown.speaker(event)}: ")
                self.conclusions.append(piece)
                if (
                    is_accepted
                    and following
                    and event.id == closing[-1]
                    and (is_bare(following.text) or "?" in event.text[-200:])
                ):
                    self.accepted.append(piece)
            elif isinstance(event, Reply) and event.subagent:
                self.conclusions.append(self.dialogue.add(event.text, f"{markdown.speaker(event)}: "))
            elif fetched := _fetched(event):
                self.fetched.append(self.outside.add(*fetched))
            elif isinstance(event, events.Stop) and event.cause == "interrupt":
                self.words.append(self.dialogue.add("[The user interrupted this turn.]", whole=True))
            else:
                self._add_words(self.dialogue, event)

    def _add_last_turn(self, turn: list[Event]) -> None:
        if isinstance(request := turn[0], Request):
            whose = "A teammate's" if request.source == "teammate" else "The user's"
            to = f" to {title_of(request.assistant)}" if request.assistant else ""
            self.task.heading = f"{whose} latest request{to}, quoted:"
            self.task.add(markdown.said(request))
            turn = turn[1:]
        closing = _closing_replies(turn)
        last_line = ""
        for event in turn:
            if isinstance(event, Reply):
                piece = self.last_turn.add(event.text, f"{markdown.speaker(event)}: ")
                (self.conclusions if event.id in closing or event.subagent else self.remarks).append(piece)
            elif fetched := _fetched(event):
                self.fetched.append(self.last_turn.add(*fetched))
            elif (line := markdown.action(event)) and line != last_line and not _only_looks(event):
                last_line = line
                self.steps.append(self.last_turn.add(_gist(event), f"- {one_line(line, 240)}\n ", head_share=0.3))
            else:
                self._add_words(self.last_turn, event)

    def _add_words(self, section: Section, event: Event) -> None:
        """Add what the person said or decided, and notes."""
        who = markdown.person(event)
        match event:
            case Request() if not only_goes_on(event.text):
                self.words.append(section.add(markdown.said(event), f"{who}: "))
            case events.Answer():
                self.words.append(section.add(event.text, f"{who}, asked {code(event.question, 200)}: "))
            case events.Note():
                self.words.append(section.add(event.text, f"{markdown.speaker(event)}: "))
            case Plan() if event is not self.work.of(Plan)[-1] or event.approved is False:
                fate = "rejected" if event.approved is False else "since replaced by a later plan"
                self.conclusions.append(section.add(f"[A plan, {fate}.]", whole=True))
            case Plan():
                self.accepted.append(section.add(event.text, f"{markdown.speaker(event)}: "))
                self.conclusions.append(self.accepted[-1])
            case events.BundleMade() if event.diagnosis.strip():
                label = f"Opinion of the {one_line(event.orchestrator, 40)} model, unverified: "
                self.conclusions.append(section.add(event.diagnosis, label))

    def _add_commands(self, happened: Sequence[Event], told: Sequence[Event]) -> None:
        """List the commands whose last run passed, the most used first. Inline scripts are too long to repeat."""
        runs: dict[str, list[Command]] = {}
        for event in happened:
            if isinstance(event, Command) and event.core and len(event.core) <= 160 and "<<" not in event.core:
                runs.setdefault(event.core, []).append(event)
        worked = [own for own in reversed(runs.values()) if own[-1].result != "failed" and not own[-1].error]
        for own in sorted(worked, key=len, reverse=True)[:_MOST_COMMANDS]:
            if own[-1].source != "teammate" and own[-1] not in told:
                self.commands.add(one_line(own[-1].core, 200), whole=True)

    def _add_files(self) -> None:
        """Say where the work is, and what became of each edit there."""
        here, place = self.record.workspace, self.work.place
        files, where = self.evidence.files, ""
        tree = here.sibling(place.worktree) if place.source != "teammate" else here
        if tree and tree is not here:
            files = edited_files(tree, self.work, git.status_if_any(tree, 2))
            where = f", in the work tree {code(here.relative(tree.root) or tree.root, 300)}"
        if place.branch:
            now = git.branch(here)
            other = f" This work tree is on {code(now, 100)}." if now != place.branch else ""
            self.state.add(f"**Branch:** {code(place.branch, 100)}{where}.{other}", whole=True)
        by_fate: dict[str, list[str]] = {}
        for file in files:
            by_fate.setdefault(FATES[file.fate], []).append(file.path)
        if files:
            groups = [name_some(paths, 15) + (f" ({fate})" if fate else "") for fate, paths in by_fate.items()]
            self.state.add(f"**Edited:** {'; '.join(groups)}.", whole=True)
        if elsewhere := list(dict.fromkeys(event.text for event in reversed(self.work.of(events.Elsewhere)))):
            self.state.add(f"**Edited in other repositories:** {name_some(elsewhere, 8)}.", whole=True)
        reads = [read.path for read in reversed(self.work.of(events.Read)) if not read.search]
        if unedited := [path for path in dict.fromkeys(reads) if path not in self.work.edited]:
            self.state.add(f"**Read last:** {name_some(unedited, 5)}.", whole=True)


def handoff(recent: Recent, work: Work, status: git.Status | None, reader: Reader, opening: str = "") -> Report:
    """Return all that fits the budget, with the code where the work stopped and a line for each other candidate."""
    from context_harness.handoff.code import Code

    record = recent.record
    draft = Draft(record, work, status, reader)
    draft.add_about("Work so far by")
    draft.add_dialogue(with_task=True)
    draft.add_state()
    draft.add_others(recent)
    head = f"{opening}\n{BUNDLE_TITLE}".lstrip()
    room = Room(record.config.budget - size(f"{head}\n\n## Task\n\n\n## Handoff\n\n"))
    draft.fitted(room)
    quoted = Code(record.workspace, work, draft.evidence, status)
    quoted.fitted(room)
    draft.fill(room)
    task = [f"## Task\n{draft.task}"] if str(draft.task) else []
    text = "\n\n".join([head, *task, "## Handoff", *draft.sections(), *quoted.sections()])
    return Report(without_escapes(text) + "\n", quoted.snippets)


def account(record: Record, work: Work, status: git.Status | None, reader: Reader, heading: str, budget: int) -> str:
    """Return the dialogue and the state of the work, with no code, in at most `budget` bytes."""
    draft = Draft(record, work, status, reader)
    draft.add_about(heading)
    draft.add_dialogue(with_task=False)
    draft.add_state()
    room = Room(budget)
    draft.fitted(room)
    draft.fill(room)
    return without_escapes("\n\n".join(draft.sections()))


def _turns(happened: Sequence[Event]) -> list[list[Event]]:
    """Split at each request. A bare "continue" starts no turn: it goes on with the one before."""
    turns: list[list[Event]] = []
    for event in happened:
        is_request = isinstance(event, Request) and bool(event.text.strip() or event.images)
        if not turns or (is_request and not only_goes_on(event.text)):
            turns.append([])
        turns[-1].append(event)
    return turns


def _closing_replies(turn: Sequence[Event]) -> list[str]:
    """Return the ids of the last reply before each "continue", and of the last of all. Others are remarks."""
    last: dict[int, str] = {}
    requests = 0
    for event in turn:
        requests += isinstance(event, Request)
        if isinstance(event, Reply) and not event.subagent:
            last[requests] = event.id
    return list(last.values())


def _fetched(event: Event) -> tuple[str, str] | None:
    """Return the text and the label of what an event brought from outside the project."""
    if isinstance(event, events.Fetched):
        return event.text, f"- {markdown.action(event)}\n "
    if isinstance(event, Command) and event.purpose == "fetch" and event.output.strip():
        return event.output, f"- Ran {code(event.text, 160)}\n "
    return None


def _only_looks(event: Event) -> bool:
    """The next model reads and searches for itself."""
    return isinstance(event, events.Read) or (isinstance(event, Command) and event.purpose == "browse")


def _gist(event: Event) -> str:
    """Return what a step printed, where its line does not say enough."""
    if not isinstance(event, Command) or (event.purpose == "check" and event.result == "passed"):
        return ""
    return event.error or event.output
