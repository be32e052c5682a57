"""The text of a handoff: the live request, the dialogue, the state of the work, and last the code where it stopped."""

import time

from context_harness import events
from context_harness.base import git
from context_harness.base.hints import NamedTuple
from context_harness.base.text import BUNDLE_TITLE, age, code, count, name_some, one_line, size, without_escapes
from context_harness.handoff.card import COPIED, SEPARATE, Reader, entry
from context_harness.handoff.dialogue import Dialogue
from context_harness.handoff.fit import Room, Section
from context_harness.record import Record
from context_harness.work import Work
from context_harness.work.choice import Recent
from context_harness.work.edits import FATES, EditedFile, edited_files
from context_harness.work.evidence import Evidence, with_job_results

_MOST_OTHERS = 3
_MOST_FAILURES = 3
_REQUESTS_OF_A_SKILL = 2  # After more, the person has moved on.
_FILES_IN_PROGRESS, _OTHER_FILES = 12, 5  # that are named


class Report(NamedTuple):
    text: str
    snippets: list[tuple[str, int, int]]  # the lines of today's files that it quotes


def handoff(recent: Recent, work: Work, status: git.Status | None, reader: Reader, opening: str = "") -> Report:
    """Return all that fits the budget, with a line for each other piece of work that may have been meant."""
    from context_harness.handoff.code import Code

    record = recent.record
    draft = Draft(record, work, status, reader, "Work so far by", with_task=True)
    # Later work on another branch is no candidate, but the person may have meant it.
    later = [other for other in recent.latest(_MOST_OTHERS) if other.updated > work.updated and not other.is_slight]
    elsewhere = [other for other in later if other not in recent.here][:1]
    others = [other for other in [*elsewhere, *recent.here] if other.id != work.id and not other.is_robots]
    others = [other for other in others if not other.is_slight or other.updated > work.updated][:_MOST_OTHERS]
    uncommitted = recent.uncommitted(others)
    for other in others:
        draft.others.add(entry(other, uncommitted[other.id], reader, quote_bytes=70), whole=True)

    head = f"{opening}\n{BUNDLE_TITLE}".lstrip()
    if work.journal.is_copy:
        head += f"\n{COPIED}"
    room = Room(record.config.budget - size(f"{head}\n\n## Task\n\n\n## Handoff\n\n"))
    quoted = Code(record.workspace, work, draft.evidence, status)
    draft.give_what_is_needed(room)
    quoted.add_failing_place(room)
    draft.give_what_helps(room)
    quoted.add_work_in_progress(room)
    draft.give_the_rest(room)
    quoted.add_earlier_edits(room)

    task = f"{draft.dialogue.task}\n{draft.dialogue.lead_in}".strip()
    parts = [head, task and f"## Task\n{task}", "## Handoff", *draft.sections(), *quoted.sections()]
    return Report(without_escapes("\n\n".join(filter(None, parts))) + "\n", quoted.snippets)


def account(record: Record, work: Work, status: git.Status | None, reader: Reader, heading: str, budget: int) -> str:
    """Return the dialogue and the state of the work, with no code, in at most `budget` bytes."""
    draft = Draft(record, work, status, reader, heading, with_task=False)
    room = Room(budget)
    draft.give_what_is_needed(room)
    draft.give_what_helps(room)
    draft.give_the_rest(room)
    return without_escapes("\n\n".join(draft.sections()))


class Draft:
    """All that could be told of some work. The three `give` steps decide how much of each piece is."""

    def __init__(
        self, record: Record, work: Work, status: git.Status | None, reader: Reader, heading: str, with_task: bool
    ) -> None:
        """`heading` opens the sentence on who worked and how they stopped. Without one, there is no such sentence."""
        self.workspace, self.work = record.workspace, work
        self.evidence = Evidence(record, work, status)
        failing = {run.event.id for run in self.evidence.failures[:_MOST_FAILURES]}
        self.dialogue = Dialogue(with_job_results(record.config, work.events), self.workspace.root, with_task, failing)
        self.about = Section("", is_quoted=False)
        self.todo = Section("**Still on the to-do list:**")
        self.state = Section("", is_quoted=False)
        self.failures = Section("**Still failing:**")
        self.others = Section(SEPARATE, is_quoted=False)
        self._add_about(heading, reader)
        if work.todo:
            self.todo.add("\n".join(work.todo), head_share=1)
        self._add_skill()
        self._add_files()
        self._add_checks()

    def sections(self) -> list[str]:
        said = self.dialogue
        story = (self.about, said.earlier, said.last_turn, said.outside, said.commands)
        return list(filter(None, map(str, (*story, self.todo, self.state, self.failures, self.others))))

    def give_what_is_needed(self, room: Room) -> None:
        """A little of each of the person's messages, how the work stands, and the whole of what they last accepted."""
        said = self.dialogue
        room.give(said.task.pieces, each=1_250, share=0.3)
        room.give(self.about.pieces)
        room.give(said.lead_in.pieces, each=600, share=0.2)
        room.give(said.words[-1:] + said.words, each=250, share=0.5)
        room.give(self.state.pieces, each=1_000)
        room.give(said.conclusions[:1], each=700)
        room.give(self.failures.pieces, each=450, share=0.1)
        room.give(self.todo.pieces, each=500)
        room.give(self.others.pieces, share=0.08)
        room.give(said.task.pieces, each=6_000)
        room.give(said.proposals[:1], each=4_000)

    def give_what_helps(self, room: Room) -> None:
        """The last turn, and then earlier ones as far as the room reaches."""
        said = self.dialogue
        room.give(said.steps, each=200, share=0.06)
        room.give(said.commands.pieces, share=0.05)
        room.give(said.remarks, each=600, share=0.15)
        room.give(said.conclusions[:3], each=1_400, share=0.25)
        room.give(said.words, each=1_200, share=0.1)
        room.give(said.fetched, each=700, share=0.07)
        room.give(said.earlier_remarks, each=400, share=0.3)
        room.give(said.conclusions, each=600, share=0.2)
        room.give(said.proposals, each=1_500, share=0.1)
        room.give(said.conclusions, each=1_400, share=0.2)

    def give_the_rest(self, room: Room) -> None:
        said = self.dialogue
        room.give(said.steps, each=300)
        for each in (1_000, 2_500, 20_000):
            for pieces in (said.task.pieces, said.words, said.proposals, said.conclusions, said.remarks, said.fetched):
                room.give(pieces, each)
            room.give([*self.failures.pieces, *self.todo.pieces, *said.earlier_remarks], each)

    def _add_about(self, heading: str, reader: Reader) -> None:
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
            elif last.has_work and isinstance(last.last_step, events.Stop):  # A transcript marks no end.
                sentences.append(f"{last.title} had ended its turn.")
        if any(event.source == "teammate" for event in work.events):
            sentences.append("It was imported: a teammate's words are not this user's.")
        if work.journal.is_copy and not self.dialogue.task.pieces:  # Or it has been said above the task.
            sentences.append(COPIED)
        if reader.folder and not self.workspace.contains(reader.folder):
            sentences.append(f"Its paths and commands start from {code(self.workspace.root, 300)}.")
        if work.events:
            sentences.append(f"All of it, with what is cut here: {reader.way_to(work)}")
        self.about.add(" ".join(sentences), whole=True)

    def _add_skill(self) -> None:
        for skill in self.work.of(events.Skill)[-1:]:
            since = sum(request.time > skill.time + 1 for request in self.work.requests)
            if since <= _REQUESTS_OF_A_SKILL:
                when = f", begun {count(since, 'request')} ago" if since else ""
                self.state.add(f"**Skill:** {code(skill.text, 100)}{when}.", whole=True)

    def _add_files(self) -> None:
        """Say where the work is, and what became of each edit there."""
        here, place = self.workspace, self.work.place
        files, where = self.evidence.files, ""
        tree = here.sibling(place.worktree)
        if tree and tree is not here and place.source != "teammate":
            files = edited_files(tree, self.work, git.status_if_any(tree, 2))
            where = f" in the work tree {code(here.relative(tree.root) or tree.root, 300)}"
        if place.branch:
            now = git.branch(here)
            other = f" This work tree is on {code(now, 100)}." if now != place.branch else ""
            self.state.add(f"**Branch:** {code(place.branch, 100)}{where}.{other}", whole=True)

        inferred = self.work.inferred
        self._add_fates("**Edited:** ", [file for file in files if file.path not in inferred])
        self._add_fates("**Changed by a command, or the user meanwhile:** ", [f for f in files if f.path in inferred])
        if elsewhere := list(dict.fromkeys(event.text for event in reversed(self.work.of(events.Elsewhere)))):
            self.state.add(f"**Edited outside this work tree:** {name_some(elsewhere, _OTHER_FILES)}.", whole=True)
        edited = set(self.work.edited)
        reads = (read.path for read in reversed(self.work.of(events.Read)) if not read.search)
        if unedited := [path for path in dict.fromkeys(reads) if path not in edited][:_OTHER_FILES]:
            self.state.add(f"**Read last:** {name_some(unedited, _OTHER_FILES)}.", whole=True)
        if git.timed_out():
            self.state.add("git took too long, so what became of the edits is not known.", whole=True)

    def _add_fates(self, label: str, files: list[EditedFile]) -> None:
        groups = []
        for fate in dict.fromkeys(file.fate for file in files):
            paths = [file.path for file in files if file.fate == fate]
            names = name_some(paths, _OTHER_FILES if fate == "committed" else _FILES_IN_PROGRESS)
            groups.append(f"{names} ({FATES[fate]})" if FATES[fate] else names)
        if groups:
            self.state.add("; ".join(groups) + ".", label, head_share=1)

    def _add_checks(self) -> None:
        evidence = self.evidence
        failures = evidence.failures[:_MOST_FAILURES]
        if sentences := evidence.sentences(with_error=evidence.check not in failures):
            self.state.add(" ".join(sentences), "**Checks:** ", head_share=1)
        if not any(failure.is_check for failure in failures):  # A script may have been meant to exit so.
            self.failures.heading = "**Ended with an error when last run:**"
        for failure in failures:
            from context_harness.record.checks import failure_lines

            label = f"$ {one_line(failure.command, 220)}"
            if any(isinstance(event, events.Edit) for event in evidence.events[failure.position :]):
                label += " (not run since later edits)"
            lines = failure_lines(failure.event.output, failure.error) if failure.error else ""
            self.failures.add(lines, f"{label}\n ")
