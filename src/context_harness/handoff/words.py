# ruff: noqa: SIM905
"""The person's words: what they want now, the goal, and all that they said, cut by content where it does not fit."""

import heapq
import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import islice, pairwise, takewhile

from context_harness.assistants.prompts import user_words
from context_harness.base.text import fence, one_line, shorten, size
from context_harness.events import PERSONS_WORDS, REQUESTS, Event
from context_harness.session.conversations import Work, title_of
from context_harness.session.subject import has_subject, is_question, only_goes_on

CUT = "[…]"
_SHORT_BYTES = 320  # A message up to this long is kept whole or not at all.
_SHORT_LINES = 4
_START_BYTES, _END_BYTES = 220, 160  # of a longer one
_PIECE_BYTES = 400
_PROPOSAL_BYTES, _OLD_PROPOSAL_BYTES = 640, 200
_MOST_MESSAGES = 200  # More could not fit, so of the earlier ones only firm rules are looked at.
_RECENT_REQUESTS = 2
_BARE_WORDS = 20
_NUMBER_BYTES = 12  # "[12] ", a line end, and perhaps the mark of a cut after it
# What a rule, a correction or a decision is usually worded with.
_FIRM_WORDS = frozenset("never always must don dont remember nunca siempre jamais immer никогда".split())
_FIRM_PHRASES = ("do not", "from now on", "不要", "必须")
_RULE_WORDS = frozenset(
    """no nope wait stop not doesn shouldn won only instead rather avoid keep leave ensure prefer actually revert undo
    important without should use let lets stick want every each rule decide decided sempre toujours nie niemals nicht
    kein keine não nao pas non mejor solo всегда не только""".split()
)
_RULE_PHRASES = ("make sure", "go with", "d like", "en vez", *"不能 必須 别 只 ないで 必ず 禁止 반드시 항상".split())
_WISH = r"(?i)\b(?:can|could|should|shall|would) (?:we|you|it)\b|\b(?:what|how) about\b|\bwhy not\b|[.!] \w"
_ACCEPTS = (
    r"(?i)^\W*(?:(?:y|yes|yeah|yep|yup|ok|okay|sure|s[ií]|sim|oui|ja|да|agreed|go|let'?s|both|all|options?|sounds"
    r"|(?:please )?(?:do|fix|implement|apply|add|try) (?:it|that|this|them|those|both|all|options?))\b|#?\d|[a-d]\W*$)"
)
#   2      option B      let's do #2, with tests      but not "retry 3 times"
_OPTION = (
    r"(?i)\b(?:options?|opci[oó]n|approach|number|for) +#?([1-9b-d]|a(?! \w))\b|(?:^|[ #(])([1-9a-d])(?:\W*$|[,.)] )"
)
# Indented; after a shell's prompt; with a date, a level or a frame; in columns; or ending as code does.
_MACHINE_LINE = (
    r"^(?:\s\s|\t|[$>❯%] |\W{0,3}\d{2,4}[-/:]\d\d|\W{0,4}[A-Z]{3,7}\b[\]: ].*\d|(?:at|File) \S+[:,])"
    r"|\S {3,}\S|[\\{};]$"
)
_ORDINALS = {"first": "1", "second": "2", "third": "3"}


class Worth(IntEnum):
    """The order in which the pieces of the person's messages are given up."""

    ACKNOWLEDGEMENT = 0
    PASTE = 1
    SIDE_QUESTION = 2
    DETAIL = 3  # the middle of a long message
    PROPOSAL = 4  # what a bare "yes" accepted
    REQUEST = 5
    RULE = 6
    FIRM_RULE = 7


class Piece:
    """A part of a message that is kept or cut whole."""

    def __init__(self, text: str, worth: Worth) -> None:
        self.text, self.worth, self.size = text, worth, size(text)
        self.is_kept = True


def lead(work: Work, room: int) -> str:
    """Return what stands under Task: the last request, what it refers to, and the goal."""
    request = work.current_request
    if not request or not (text := _typed(request)):
        return ""
    asked = f" to {title_of(request.assistant)}" if request.assistant else ""
    parts = [f"The user's latest request{asked}, quoted:\n{fence(fitted(text, room))}"]
    before = _before(work.requests, request)
    goal = next((event for event in before if has_subject(_typed(event))), None)
    later = (_typed(event) for event in takewhile(lambda event: event is not goal, reversed(before)))
    recent = list(islice(filter(has_subject, later), _RECENT_REQUESTS))
    position = len(_before(work.events, request))
    is_bare = leans_on_a_reply(text)
    proposal = _proposal(work, position, min(room // 4, _PROPOSAL_BYTES)) if size(text) <= _SHORT_BYTES else ""
    answered = [f"The assistant had just said:\n{fence(proposal)}"] if proposal else []
    if is_bare:
        parts += answered
    # A short request is often a remark on the way to what was asked just before.
    if size(text) <= _SHORT_BYTES and recent:
        lines = "\n".join(f"- {one_line(fitted(words, min(room // 12, 240)), 240)}" for words in recent)
        parts.append(f"The requests before it, newest first:\n{fence(lines)}")
    if not is_bare and "?" in proposal[-200:]:
        parts += answered
    if goal:
        parts.append(f"The goal at the start:\n{fence(one_line(_typed(goal), min(room // 8, _SHORT_BYTES)))}")
    return "\n".join(parts)


def messages_of(work: Work, under_task: Event | None = None) -> list[list[Piece]]:
    """Return the person's messages in order, each in pieces. A long one that is `under_task` is not repeated."""
    messages: list[list[Piece]] = []
    seen = set()
    for position in reversed(range(len(work.events))):
        event = work.events[position]
        if event.kind == "plan" and event.data.get("approved") is False:
            messages.append([Piece("[rejected the assistant's plan]", Worth.REQUEST)])
        if event.kind not in PERSONS_WORDS:
            continue
        if len(messages) >= _MOST_MESSAGES and not _may_be_a_firm_rule(event.text):
            if messages[-1]:
                messages.append([])  # stands for all that are passed over
            continue
        text = _typed(event)
        if not text or only_goes_on(text) or (text in seen and has_subject(text)):
            continue
        seen.add(text)
        if event is under_task:
            shown = text if size(text) <= _SHORT_BYTES else "[the latest request, above]"
            messages.append([Piece(shown, Worth.FIRM_RULE)])
        else:
            messages.append(_message(work, position, text))
    return [] if under_task and len(messages) == 1 else messages[::-1]


def listed(messages: list[list[Piece]], room: int) -> str:
    """Return messages as a numbered list in `room` bytes."""
    _cut(messages, room - _NUMBER_BYTES, room // 2)
    lines: list[str] = []
    for number, pieces in enumerate(messages, 1):
        if any(piece.is_kept for piece in pieces):
            lines.append(f"[{number}] {_joined(pieces)}")
        elif lines[-1:] != [CUT]:
            lines.append(CUT)
    return "\n".join(lines)


def fitted(text: str, room: int) -> str:
    """Return one text in `room` bytes, with both of its ends and as many of its rules as fit."""
    pieces = _pieces(_tidy(text), Worth.REQUEST)
    _cut([pieces], room, room // 2)
    return _joined(pieces) if any(piece.is_kept for piece in pieces) else shorten(_tidy(text), room)


def outlined(plan: str, room: int) -> str:
    """Return a plan in `room` bytes. Its headings, the first line under each and its rules are kept longest."""
    pieces = _pieces(_tidy(plan), Worth.REQUEST)
    for before, piece in pairwise(pieces):
        if piece.text.startswith("#") and piece.worth != Worth.PASTE:
            piece.worth = Worth.RULE
        elif before.text.startswith("#") or re.match(r"\d+[.)] ", piece.text):
            piece.worth = Worth.REQUEST
        elif piece.worth > Worth.DETAIL and _worth_by_wording(piece.text) < Worth.FIRM_RULE:
            piece.worth = Worth.DETAIL
    _cut([pieces], room, room)
    return _joined(pieces)


def leans_on_a_reply(text: str) -> bool:
    """Tell whether a request means little without what was said before it: "yes", "option 2", "let's do that"."""
    return not has_subject(text) or bool(len(text.split()) <= _BARE_WORDS and re.search(_ACCEPTS, text))


def _typed(event: Event) -> str:
    """Older journals may hold machine text that the filter of their day let through."""
    return _tidy(user_words(event.text) if event.kind == "prompt" else event.text)


def _tidy(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.strip().split("\n") if line.strip())


def _before(events: Sequence[Event], event: Event) -> Sequence[Event]:
    return events[: next(position for position, other in enumerate(events) if other is event)]


def _proposal(work: Work, position: int, room: int) -> str:
    """Return the part of the last reply that a request answers: the option that it picks, or else the end."""
    earlier = (work.events[earlier] for earlier in reversed(range(position)))
    said = next((e for e in earlier if e.kind in ("reply", *REQUESTS) and not only_goes_on(e.text)), None)
    if not said or said.kind != "reply" or said.data.get("agent"):
        return ""
    reply = _tidy(said.text)
    if size(reply) <= room:
        return reply
    if picked := _option(reply, work.events[position].text):
        return f"{CUT}\n{shorten(picked, room)}"
    start = shorten(reply.partition("\n")[0], room // 4, "") if room > _SHORT_BYTES else ""
    end = reply.encode(errors="replace")[size(start) - room :].decode(errors="ignore")
    boundary = r"\n" if "\n" in end[: room // 3] else r"(?<=[.!?:]) |\n"
    return f"{start} {CUT} ".lstrip() + re.split(boundary, end, maxsplit=1)[-1]


def _option(reply: str, answer: str) -> str:
    """Return the item of the reply's last list that an answer such as "option 2" picks."""
    found = re.search(_OPTION, answer[:80])
    label = (
        (found[1] or found[2])
        if found
        else next((digit for word, digit in _ORDINALS.items() if word in answer.lower()), "")
    )
    item = r"(?im)^[#*\-| ]*(?:(?:option|opci[oó]n|approach) +{0}\b|\(?{0}[.):]\W)"
    starts = [match.start() for match in re.finditer(item.format(label), reply)] if label else []
    if not starts:
        return ""
    first, _, rest = reply[starts[-1] :].partition("\n")
    following = re.search(item.format(chr(ord(label) + 1)), rest)
    return f"{first}\n{rest[: following.start()] if following else rest}".strip()


def _message(work: Work, position: int, text: str) -> list[Piece]:
    event = work.events[position]
    if event.kind == "answer":
        return [
            Piece(f"[asked: {one_line(str(event.data.get('question', '')), 200)}] {shorten(text, 600)}", Worth.RULE)
        ]
    accepts = size(text) <= _SHORT_BYTES and (re.search(_ACCEPTS, text) or re.search(_OPTION, text[:40]))
    proposal = _proposal(work, position, _OLD_PROPOSAL_BYTES) if accepts and leans_on_a_reply(text) else ""
    if "?" in proposal or _option(proposal.removeprefix(CUT), text):
        answered = Piece(f" [in answer to: {' '.join(proposal.split())}]", Worth.PROPOSAL)
        return [*_pieces(text, Worth.REQUEST if has_subject(text) else Worth.PROPOSAL), answered]
    if not has_subject(text):
        return _pieces(text, Worth.ACKNOWLEDGEMENT)
    is_aside = is_question(text) and _was_only_answered(work.events, position)
    # "Could we keep it local?" is a wish, however it is answered.
    is_aside = is_aside and not re.search(_WISH, text)
    return _pieces(text, Worth.SIDE_QUESTION if is_aside else Worth.REQUEST)


def _was_only_answered(events: Sequence[Event], position: int) -> bool:
    """Tell whether the turn that starts here brought a reply and no edit."""
    kinds = set()
    for later in range(position + 1, len(events)):
        if events[later].kind in REQUESTS:
            break
        kinds.add(events[later].kind)
    return "reply" in kinds and "edit" not in kinds


def _pieces(text: str, worth: Worth) -> list[Piece]:
    """Split a long message into lines and sentences. Its ends have the message's own worth."""
    lines = text.splitlines(keepends=True)
    if size(text) <= _SHORT_BYTES and len(lines) <= _SHORT_LINES:
        return [Piece(text, max(worth, _worth_by_wording(text)))]
    parts = [part for line in lines for part in _sentences(line)]
    pieces, offset, is_fenced, total = [], 0, False, size(text)
    for number, part in enumerate(parts):
        is_fence = part.lstrip().startswith("```")
        is_fenced ^= is_fence
        is_outermost = number in (0, len(parts) - 1)
        is_near_an_end = offset < _START_BYTES or offset + size(part) > total - _END_BYTES
        if is_fence or is_fenced or not _is_prose(part):
            own = worth if is_outermost else Worth.PASTE
        elif is_near_an_end:
            own = max(worth, _worth_by_wording(part))
        else:  # In a long text, a rule's words are too common to outweigh a whole message.
            own = {Worth.FIRM_RULE: Worth.RULE, Worth.RULE: Worth.PROPOSAL}.get(_worth_by_wording(part), Worth.DETAIL)
        pieces.append(Piece(part, own))
        offset += size(part)
    return pieces


def _sentences(line: str) -> list[str]:
    """Return a line in parts that are short enough to keep or drop. Together they are the line."""
    sentences = re.split(r"(?<=[.!?;] )|(?<=[。！？])", line) if size(line) > _START_BYTES else [line]
    step = _PIECE_BYTES if line.isascii() else _PIECE_BYTES // 3
    return [sentence[at : at + step] for sentence in sentences for at in range(0, len(sentence), step)]


def _is_prose(text: str) -> bool:
    """Tell a sentence from a line of code, of a log, of a terminal or of a table."""
    if re.match(r"\s*(?:[-*•] |\d+[.)-] |#+ )[^\W\d]", text):  # an item or a heading
        return True
    if re.search(_MACHINE_LINE, text) or (text.isascii() and len(text.split()) < 3):
        return False
    letters = sum(character.isalpha() or character == " " for character in text)
    return letters >= 0.75 * len(text.rstrip())


def _may_be_a_firm_rule(text: str) -> bool:
    lowered = text[:1000].lower()
    return any(word in lowered for word in (*_FIRM_WORDS, *_FIRM_PHRASES))


def _worth_by_wording(text: str) -> Worth:
    lowered = text.lower()
    words = set(re.findall(r"\w+", lowered))
    if words & _FIRM_WORDS or any(phrase in lowered for phrase in _FIRM_PHRASES):
        return Worth.FIRM_RULE
    if words & _RULE_WORDS or any(phrase in lowered for phrase in _RULE_PHRASES):
        return Worth.RULE
    return Worth.ACKNOWLEDGEMENT


def _cut(messages: list[list[Piece]], room: int, paste_room: int) -> None:
    """Give up pieces until the rest fits: the least worth first, and among equals those of the longest message.

    Pasted output must leave space for today's code, so it goes as soon as the whole exceeds `paste_room`.
    """
    for piece in (piece for pieces in messages for piece in pieces):
        piece.is_kept = True
    sizes = [_size(pieces) for pieces in messages]
    total = sum(sizes)
    for worth in Worth:
        limit = paste_room if worth == Worth.PASTE else room
        if total <= limit:
            continue
        candidates = [_from_the_middle([piece for piece in pieces if piece.worth == worth]) for pieces in messages]
        longest = [(-sizes[number], number) for number, pieces in enumerate(candidates) if pieces]
        heapq.heapify(longest)
        while total > limit and longest:
            _, number = heapq.heappop(longest)
            excess = min(total - limit, sizes[number] // 4)
            while candidates[number] and excess >= 0:
                piece = candidates[number].pop()
                piece.is_kept = False
                excess -= piece.size
            before, sizes[number] = sizes[number], _size(messages[number])
            total += sizes[number] - before
            if candidates[number]:
                heapq.heappush(longest, (-sizes[number], number))


def _from_the_middle(pieces: list[Piece]) -> list[Piece]:
    """Return the pieces with those in the middle last, to be given up first."""
    order = sorted(range(len(pieces)), key=lambda place: min(place, 2 * (len(pieces) - 1 - place)))
    return [pieces[place] for place in order]


def _size(pieces: list[Piece]) -> int:
    return size(_joined(pieces)) + _NUMBER_BYTES if any(piece.is_kept for piece in pieces) else 0


def _joined(pieces: list[Piece]) -> str:
    parts: list[str] = []
    for piece in pieces:
        if piece.is_kept:
            parts.append(piece.text)
            continue
        if parts and parts[-1].rstrip() == CUT:
            parts.pop()
        parts.append(CUT + ("\n" if piece.text.endswith("\n") else " "))
    return "".join(parts).rstrip()
