"""What was said and done in a piece of work, in order and each thing once, as pieces that compete for room."""

import re
from collections.abc import Sequence

from context_harness import events
from context_harness.assistants import title_of
from context_harness.base.text import code, compact, one_line, size
from context_harness.events import Command, Event, Plan, Reply, Request
from context_harness.handoff.fit import CUT, Piece, Section, both_ends
from context_harness.record import markdown
from context_harness.record.parts import stored_suites
from context_harness.wording import only_goes_on

_TURNS_WITH_REPLIES = 60
_MOST_TURNS = 400  # More could not fit, even in a line each.
_TURNS_WITH_REMARKS, _TURNS_WITH_ANNOUNCEMENTS = 6, 4  # Before these, only a turn's closing reply is told.
_LEANING_BYTES = 200  # A latest request up to this long may lean on what came before it,
_SHORT_BYTES = 60  # and an earlier one up to this long.
_LEAD_IN_REPLY, _LEAD_IN_REQUEST = 420, 240  # bytes of each that stand beside such a request
_LISTING_CHARACTERS = 160  # A shorter block of code in a reply is a command or a setting.
_MOST_COMMANDS, _COMMAND_CHARACTERS = 8, 120
_MOVED = "[under Task]"
Turn = list[Event]


class Dialogue:
    """The sections hold the pieces in the order of events. The lists hold the same pieces by kind, the newest first."""

    def __init__(self, happened: Sequence[Event], root: str, with_task: bool, failing: set[str]) -> None:
        """`failing` has the ids of the commands whose errors are quoted elsewhere."""
        self.task = Section("")
        self.lead_in = Section("It follows on from:")
        until = "before that" if with_task else "so far"
        self.earlier = Section(f"**The dialogue {until}**, oldest first. Later words override earlier ones.", gaps=True)
        self.last_turn = Section("**Since that request**, step by step:", gaps=True)
        self.outside = Section("**What came from outside** in earlier turns, oldest first:")
        self.commands = Section("**Commands that worked here:**")
        self.words: list[Piece] = []  # the person's, and notes
        self.proposals: list[Piece] = []  # plans, and replies that a short request answered
        self.conclusions: list[Piece] = []  # the reply that closed each turn
        self.remarks: list[Piece] = []  # the other replies of the last turn
        self.earlier_remarks: list[Piece] = []
        self.steps: list[Piece] = []
        self.fetched: list[Piece] = []

        self._failing = failing
        # Claude Code reports a plan as rejected when the person approves it with a fresh context.
        self._approved = {event.text.strip() for event in happened if isinstance(event, Plan) and event.approved}
        self._last_plan = next((event.id for event in reversed(happened) if isinstance(event, Plan)), "")
        self._last_fetches = {e.text: e.id for e in happened if isinstance(e, Command) and e.output and not e.exit_code}
        turns = _turns([_with_short_paths(event, root) for event in happened])
        turns = [*turns[:1], *turns[1:][-_MOST_TURNS:]]
        last = turns.pop() if with_task and turns else []
        if last and turns and size(last[0].text) <= _LEANING_BYTES:
            turns = self._with_lead_in_moved(turns)
        for number, turn in enumerate(turns):
            following = [*turns, last][number + 1]
            self._add_earlier_turn(turn, following[0].text if following else "", turns_ago=len(turns) - number)
        while self.earlier.pieces and self.earlier.pieces[-1].text == _MOVED:  # The lead-in says where these stand.
            piece = self.earlier.pieces.pop()
            for kind in (self.words, self.conclusions, self.proposals):
                kind[:] = [other for other in kind if other is not piece]
        self._add_last_turn(last)
        self._add_commands(happened, told=last)

    def _with_lead_in_moved(self, turns: list[Turn]) -> list[Turn]:
        """Quote the requests before a short one, and the end of the last reply, beside it and not in the dialogue."""
        requests: list[Request] = []
        for turn in reversed(turns[-3:]):
            if isinstance(turn[0], Request) and sum(size(request.text) for request in requests) < _SHORT_BYTES:
                requests.insert(0, turn[0])
        left: dict[str, str] = {}  # what stays in the dialogue, by event
        for request in requests:
            self.lead_in.add(both_ends(compact(request.text), _LEAD_IN_REQUEST), f"{markdown.person(request)}: ")
            if size(request.text) <= _LEAD_IN_REQUEST and not request.images:
                left[request.id] = _MOVED
        for reply in [event for event in turns[-1] if isinstance(event, Reply) and not event.subagent][-1:]:
            start, end = _split_off_end(compact(reply.text))
            self.lead_in.add(f"{CUT} {end}" if start else end, _label(reply))
            left[reply.id] = f"{start} [ends under Task]" if start else _MOVED
            after = turns[-1][turns[-1].index(reply) :]
            actions = [event for event in after if isinstance(event, events.Edit | events.Declined)]
            if actions:  # The reply was not the last thing that the person saw.
                self.lead_in.add(f"[Then: {one_line(markdown.action(actions[-1]), 120)}.]", whole=True)
        return [[event.replace(text=left[event.id]) if event.id in left else event for event in turn] for turn in turns]

    def _add_earlier_turn(self, turn: Turn, answer: str, turns_ago: int) -> None:
        if turns_ago > _TURNS_WITH_REPLIES:  # They would get no room.
            turn = [event for event in turn if isinstance(event, (*events.PERSONS_WORDS, Plan, events.Note))]
        closing = _closing_replies(turn)
        is_answered = 0 < size(answer) <= (_LEANING_BYTES if turns_ago == 1 else _SHORT_BYTES)
        for event in turn:
            if isinstance(event, Reply) and (event.id in closing or event.subagent):
                text = event.text if turns_ago == 1 else _without_listings(event.text)
                self.conclusions.insert(0, self.earlier.add(text, _label(event)))
                if is_answered and [event.id] == closing[-1:]:
                    self.proposals.insert(0, self.conclusions[0])
            elif isinstance(event, Reply):
                # A last sentence that ends in a colon only announces the next tool call.
                text = re.sub(r"(?<=[.!?])\s[^.!?\n]*+(?<=:)$", f" {CUT}", event.text.strip())
                if turns_ago <= (_TURNS_WITH_ANNOUNCEMENTS if text.endswith(":") else _TURNS_WITH_REMARKS):
                    self.earlier_remarks.insert(0, self.earlier.add(text, _label(event)))
            elif isinstance(event, events.Stop) and event.cause == "interrupt":
                self.words.insert(0, self.earlier.add("[The user interrupted this turn.]", whole=True))
            elif self._last_fetches.get(event.text, event.id) != event.id and isinstance(event, Command):
                continue  # The same command has since given a newer answer.
            elif not self._add_fetched(self.outside, event):
                self._add_words(self.earlier, event)

    def _add_last_turn(self, turn: Turn) -> None:
        if turn and isinstance(request := turn[0], Request):
            whose = "A teammate's" if request.source == "teammate" else "The user's"
            to = f" to {title_of(request.assistant)}" if request.assistant else ""
            self.task.heading = f"{whose} latest request{to}, quoted:"
            self.task.add(markdown.said(request))
            turn = turn[1:]
        closing = _closing_replies(turn)
        last_times = {markdown.action(event): event.id for event in turn}  # A step that was repeated is told once.
        for event in turn:
            if isinstance(event, Reply):
                kind = self.conclusions if event.id in closing or event.subagent else self.remarks
                kind.insert(0, self.last_turn.add(event.text, _label(event)))
            elif self._add_fetched(self.last_turn, event):
                continue
            elif (line := markdown.action(event)) and last_times[line] == event.id and not _only_looks(event):
                printed = "" if event.id in self._failing else _printed(event)
                self.steps.insert(0, self.last_turn.add(printed, f"- {line}\n ", head_share=0.3))
            else:
                self._add_words(self.last_turn, event)

    def _add_fetched(self, section: Section, event: Event) -> bool:
        """Add what an event brought from outside the project, and tell whether it brought any."""
        if isinstance(event, events.Fetched):
            self.fetched.insert(0, section.add(event.text, f"- {markdown.action(event)}\n "))
        elif isinstance(event, Command) and event.purpose == "fetch" and event.output.strip():
            self.fetched.insert(0, section.add(event.output, f"- Ran {code(event.text, 160)}\n "))
        else:
            return False
        return True

    def _add_words(self, section: Section, event: Event) -> None:
        """Add what the person said or decided, and notes."""
        who = markdown.person(event)
        match event:
            case Request() if not only_goes_on(event.text):
                self.words.insert(0, section.add(markdown.said(event), f"{who}: "))
            case events.Answer():
                self.words.insert(0, section.add(event.text, f"{who}, asked {code(event.question, 200)}: "))
            case events.Declined():
                self.words.insert(0, section.add(f"[{markdown.action(event)}.]", whole=True))
            case events.Note():
                self.words.insert(0, section.add(event.text, _label(event)))
            case Plan(approved=False) if event.text.strip() not in self._approved:
                self.words.insert(0, section.add("[A plan, which the user rejected.]", whole=True))
            case Plan() if event.id != self._last_plan:
                self.conclusions.insert(0, section.add("[A plan, since replaced by a later one.]", whole=True))
            case Plan():
                self.conclusions.insert(0, section.add(event.text, _label(event)))
                self.proposals.insert(0, self.conclusions[0])
            case events.BundleMade() if event.diagnosis.strip():
                label = f"Opinion of the {one_line(event.orchestrator, 40)} model, unverified: "
                self.conclusions.insert(0, section.add(event.diagnosis, label))

    def _add_commands(self, happened: Sequence[Event], told: Turn) -> None:
        """List the commands whose last run worked, the most used first. Scripts are too long to repeat."""
        runs: dict[str, list[Command]] = {}
        for event in happened:
            if isinstance(event, Command) and (event.core or event.purpose == "fetch") and event.source != "teammate":
                runs.setdefault(event.core or event.text, []).append(event)
        told_ids = {event.id for event in told}
        worked = []
        for line, (*_, last) in reversed(runs.items()):
            is_script = len(line) > _COMMAND_CHARACTERS or "<<" in line or line.endswith(" -")
            if _is_worth_repeating(last, len(runs[line])) and last.id not in told_ids and not is_script:
                worked.append(line)
        for line in sorted(worked, key=lambda line: -len(runs[line]))[:_MOST_COMMANDS]:
            self.commands.add(one_line(line, 200), whole=True)


def _is_worth_repeating(command: Command, times: int) -> bool:
    """A look-up or a choice of tests that was made once served only its moment."""
    if command.purpose == "fetch":
        return command.exit_code == 0 and "|" not in command.text and times > 1
    picks_tests = any(suite.filters for suite in stored_suites(command.suites))
    has_ended = bool(command.output) or command.exit_code is not None  # Some transcripts keep no results.
    is_behind_a_pipe = has_ended and command.result == "unknown"
    was_quiet = is_behind_a_pipe and not re.search("(?i)fail|error", command.output)
    return (command.result == "passed" or was_quiet) and not command.error and not picks_tests


def _turns(happened: Sequence[Event]) -> list[Turn]:
    """Split at each request. A bare "continue" starts no turn: it goes on with the one before."""
    turns: list[Turn] = []
    for event in happened:
        is_request = isinstance(event, Request) and bool(event.text.strip() or event.images)
        if not turns or (is_request and not only_goes_on(event.text)):
            turns.append([])
        turns[-1].append(event)
    return turns


def _closing_replies(turn: Turn) -> list[str]:
    """Return the ids of the last reply before each "continue", and of the last of all."""
    last: dict[int, str] = {}
    requests = 0
    for event in turn:
        if isinstance(event, Request):
            requests += 1
        elif isinstance(event, Reply) and not event.subagent:
            last[requests] = event.id
    return list(last.values())


def _label(event: Event) -> str:
    return f"{markdown.speaker(event)}: "


def _with_short_paths(event: Event, root: str) -> Event:
    """Name the project's files from its root, in all but the person's own words. A link to one is only its name."""
    if root not in event.text or not isinstance(event, Reply | Command | events.Declined):
        return event
    text = re.sub(rf"\[[^\]\n]*\]\({re.escape(root)}/([^)\n]*)\)", r"\1", event.text)
    return event.replace(text=text.replace(f"{root}/", ""))


def _without_listings(reply: str) -> str:
    """Drop the code from an old reply: the files have today's."""
    parts = reply.split("```")
    parts[1::2] = [block if len(block) < _LISTING_CHARACTERS else CUT for block in parts[1::2]]
    return "```".join(parts).replace(f"```{CUT}```", CUT)


def _split_off_end(reply: str) -> tuple[str, str]:
    """Return a reply's start, and its last few lines or sentences."""
    earliest = len(reply) - _LEAD_IN_REPLY
    if earliest <= 0:
        return "", reply
    boundary = re.compile(r"\n|(?<=[.!?:]) ").search(reply, earliest, len(reply) - _LEAD_IN_REPLY // 3)
    cut = boundary.end() if boundary else earliest
    return reply[:cut].rstrip(), reply[cut:]


def _only_looks(event: Event) -> bool:
    """The next model reads and searches for itself."""
    return isinstance(event, events.Read) or (isinstance(event, Command) and event.purpose == "browse")


def _printed(event: Event) -> str:
    """Return what a step printed, where its line does not say enough."""
    if not isinstance(event, Command) or (event.purpose == "check" and event.result == "passed"):
        return ""
    return event.error or event.output
