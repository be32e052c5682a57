"""The person's words: what they want now, the goal, and all that they said."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile

from context_harness.assistants.prompts import user_words
from context_harness.base.text import fence, one_line, shorten, size
from context_harness.events import PERSONS_WORDS, REQUESTS, Event
from context_harness.handoff.cutting import (
    CUT,
    SHORT_BYTES,
    Piece,
    Worth,
    both_ends,
    first_words,
    fitted,
    may_be_a_firm_rule,
    pieces_of,
    tidy,
)
from context_harness.session.conversations import Work, goal_of, title_of
from context_harness.session.subject import has_subject, is_question, only_goes_on

_PROPOSAL_BYTES, _OLD_PROPOSAL_BYTES = 640, 200
_MOST_MESSAGES = 200  # More could not fit, so of the earlier ones only firm rules are looked at.
_RECENT_REQUESTS = 2
_OPENING_CHARACTERS = 20
_BARE_WORDS = 20
_WISH = r"(?i)\b(?:can|could|should|shall|would) (?:we|you|it)\b|\b(?:what|how) (?:about|if)\b|\bwhy not\b|[.!] \w"
_ACCEPTS = (
    r"(?i)^\W*(?:(?:y|yes|yeah|yep|yup|ok|okay|sure|s[ií]|sim|oui|ja|да|agreed|go|let'?s|both|all|options?|sounds"
    r"|(?:please )?(?:do|fix|implement|apply|add|try) (?:it|that|this|them|those|both|all|options?))\b|#?\d|[a-d]\W*$)"
)
#   2      option B      let's do #2, with tests      but not "retry 3 times"
_OPTION = (
    r"(?i)\b(?:options?|opci[oó]n|approach|number|for) +#?([1-9b-d]|a(?! \w))\b|(?:^|[ #(])([1-9a-d])(?:\W*$|[,.)] )"
)
_ORDINALS = {"first": "1", "second": "2", "third": "3"}


def lead(work: Work, room: int) -> str:
    """Return what stands under Task: the last request, what it refers to, and how the work began."""
    request = work.current_request
    if not request or not (text := _typed(request)):
        return ""
    asked = f" to {title_of(request.assistant)}" if request.assistant else ""
    parts = [f"The user's latest request{asked}, quoted:\n{fence(fitted(text, room, room // 3))}"]
    earlier = _before(work.events, request)
    goal = goal_of(event._replace(text=_typed(event)) for event in earlier)
    if size(text) <= SHORT_BYTES:
        parts += _context(work, len(earlier), goal, room)
    if goal:
        parts.append(f"The work began with:\n{fence(one_line(goal, min(room // 7, SHORT_BYTES)))}")
    return "\n".join(parts)


def _context(work: Work, position: int, goal: str, room: int) -> list[str]:
    """A short request is often an answer, or a remark on the way to what was asked just before."""
    text, proposal_room = _typed(work.events[position]), min(room // 3, _PROPOSAL_BYTES)
    before = [earlier for earlier in reversed(range(position)) if work.events[earlier].kind in REQUESTS]
    since_the_goal = takewhile(lambda words: words != goal, (_typed(work.events[earlier]) for earlier in before))
    recent = islice(filter(_says_something, since_the_goal), _RECENT_REQUESTS)
    lines = "\n".join(f"- {both_ends(' '.join(words.split()), min(room // 6, 240))}" for words in recent)
    parts = [f"The requests before it, newest first:\n{fence(lines)}"] if lines else []
    if proposal := _proposal(work, position, proposal_room):
        answered = f"The assistant had just said:\n{fence(proposal)}"
        if leans_on_a_reply(text):
            return [answered, *parts]
        return [*parts, answered] if len(text.split()) <= _BARE_WORDS and "?" in proposal[-200:] else parts
    # It broke into a turn, so what the person had agreed to is still being done.
    is_agreed = before and leans_on_a_reply(_typed(work.events[before[0]]))
    if is_agreed and (proposal := _proposal(work, before[0], proposal_room)):
        parts.append(f"The request before it answered:\n{fence(proposal)}")
    return parts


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
        if len(messages) >= _MOST_MESSAGES and not may_be_a_firm_rule(event.text):
            if messages[-1]:
                messages.append([])  # stands for all that are passed over
            continue
        text = _typed(event)
        if not text or (text in seen and not re.search(_ACCEPTS, text)):
            continue
        seen.add(text)
        if event is under_task:
            shown = text if size(text) <= SHORT_BYTES else "[the latest request, above]"
            messages.append([Piece(shown, Worth.FIRM_RULE)])
        else:
            messages.append(_message(work, position, text))
    return [] if under_task and len(messages) == 1 else messages[::-1]


def leans_on_a_reply(text: str) -> bool:
    """Tell whether a request means little without what was said before it: "yes", "option 2", "let's do that"."""
    if not has_subject(text):
        return True
    is_objection = " but " in text and text.endswith("?")
    is_short = len(text.split()) <= _BARE_WORDS and not is_objection
    picks = re.search(_OPTION, text) if size(text) <= SHORT_BYTES else None
    return bool(is_short and re.search(_ACCEPTS, text)) or bool(picks and picks.start() < _OPENING_CHARACTERS)


def _says_something(text: str) -> bool:
    """Tell "commit this" from "yes", "thanks" and "go on"."""
    return has_subject(text) or (" " in text and not only_goes_on(text) and not re.search(_ACCEPTS, text))


def _typed(event: Event) -> str:
    """Older journals may hold machine text that the filter of their day let through."""
    return tidy(user_words(event.text) if event.kind == "prompt" else event.text)


def _before(events: Sequence[Event], event: Event) -> Sequence[Event]:
    return events[: next(position for position, other in enumerate(events) if other is event)]


def _proposal(work: Work, position: int, room: int) -> str:
    """Return the part of the last reply that a request answers: the option that it picks, or else the end."""
    earlier = (work.events[earlier] for earlier in reversed(range(position)))
    said = next((e for e in earlier if e.kind in ("reply", *REQUESTS) and not only_goes_on(e.text)), None)
    if not said or said.kind != "reply" or said.data.get("agent"):
        return ""
    reply = tidy(said.text)
    if reply.endswith(":"):  # It announced a step, and proposed nothing.
        return ""
    if size(reply) <= room:
        return reply
    if picked := _option(reply, work.events[position].text):
        return f"{CUT}\n{shorten(picked, room)}"
    start = first_words(reply.partition("\n")[0], room // 4) if room > SHORT_BYTES else ""
    if not start and "?" in reply.rpartition("```")[2]:  # In so little room, the end of a listing says nothing.
        reply = "\n" + reply.rpartition("```")[2]
    end = reply.encode(errors="replace")[size(start) - room :].decode(errors="ignore")
    boundary = r"\n" if "\n" in end[: room // 3] else r"(?<=[.!?:]) |\n"
    return f"{start} {CUT} ".lstrip() + re.split(boundary, end, maxsplit=1)[-1]


def _option(reply: str, answer: str) -> str:
    """Return the item of the reply's last list that an answer such as "option 2" picks."""
    if not reply or "\n2." in answer:  # A list of answers picks no single item.
        return ""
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
    accepts = size(text) <= SHORT_BYTES and (re.match(_ACCEPTS, text) or re.search(_OPTION, text))
    proposal = _proposal(work, position, _OLD_PROPOSAL_BYTES) if accepts and leans_on_a_reply(text) else ""
    if "?" in proposal or _option(proposal.removeprefix(CUT), text):
        answered = Piece(f" [in answer to: {' '.join(proposal.split())}]", Worth.PROPOSAL)
        return [*pieces_of(text, Worth.REQUEST if has_subject(text) else Worth.PROPOSAL), answered]
    if not has_subject(text):
        return pieces_of(text, Worth.ACKNOWLEDGEMENT)
    is_aside = _was_only_answered(work.events, position) and is_question(text)
    # "Could we keep it local?" is a wish, however it is answered.
    is_aside = is_aside and not re.search(_WISH, text)
    return pieces_of(text, Worth.SIDE_QUESTION if is_aside else Worth.REQUEST)


def _was_only_answered(events: Sequence[Event], position: int) -> bool:
    """Tell whether the turn that starts here brought a reply and no edit."""
    later = (events[later].kind for later in range(position + 1, len(events)))
    kinds = set(takewhile(lambda kind: kind not in REQUESTS, later))
    return "reply" in kinds and "edit" not in kinds
