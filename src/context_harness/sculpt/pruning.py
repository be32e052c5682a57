"""Which old output can go or be shortened, and whether that is worth breaking the prompt cache."""

import os
import re
from collections.abc import Mapping

from context_harness.base.kinds import TEST, kind_of
from context_harness.base.text import count
from context_harness.events import Read
from context_harness.sculpt.steps import ModelContext, ToolStep

CACHED_PRICE = 0.1  # of the list price of input
NEW_PRICE = 1.25
HIDDEN = "[Hidden: "

# Turns for which a result stays. A read's age counts from the last call that names its file.
OUTPUT_TURNS = 3
CONDENSE_TURNS = 1  # then a long read keeps only the definitions under discussion
READ_TURNS = 5
LIKELY_EDIT_TURNS = 14  # for a file that is likely to be edited next
OTHER_TURNS = 10  # web pages and MCP results, which cost more to get again
SMALLEST_RESULT = 200  # characters
SMALLEST_BATCH = 8_000
_WORTHWHILE_SHARE = 0.2  # of a listing or of a crowded context: a smaller cut gains too little
TURNS_TO_PAY_BACK = 20
CROWDED_TOKENS = 140_000  # near enough to the smallest window that the host would soon compact

# These tools return the user's words or instructions, which no call would bring back.
_USERS_TOOLS = ("askuserquestion", "ask_user", "request_user_input", "exitplanmode", "skill", "activate_skill")
CONDENSED = "[Partly hidden: read the file again to see the lines marked `...`.]"
_SMALLEST_LISTING = 6_000  # characters
_SHORTEST_GAP = 8  # lines
_LEAD_IN = 3  # lines before a definition, such as decorators
#    120→    async def total(self):        export class Cart {        func (c *Cart) Total() int {
_DEFINITION = re.compile(
    r" {0,8}(?:\d{1,9}[→\t|:])?[ \t]{0,40}(?:[a-z]{1,9} ){0,3}"
    r"(?:def|class|function|func|fn|struct|impl|interface) (?:\([^)]{0,80}\) )?(?P<name>\w{1,100})"
)


def can_hide(step: ToolStep) -> bool:
    is_users = step.tool.lower() in _USERS_TOOLS or step.result.startswith("The user ")
    return len(step.result) >= SMALLEST_RESULT and not is_users and not step.result.startswith(HIDDEN)


def placeholder(step: ToolStep, summary: str = "") -> str:
    """Return the line that stands for a result and says how to get it again."""
    again = {"read": "Read the file again", "edit": "Read the file", "shell": "Rerun the command, if safe,"}
    facts = count(step.result.count("\n") + 1, "line")
    if step.failed:
        facts += ", failed"
    line = f"{HIDDEN}{facts}. {again.get(step.kind, 'Repeat the call')} to see them.]"
    return "\n".join(filter(None, [line, summary]))


def stale_results(context: ModelContext) -> dict[str, str]:
    """Return a placeholder for each result that is superseded, repeated or old."""
    steps = context.steps
    latest_run = next((step for step in reversed(steps) if step.run), None)
    likely_edits, mentioned, stale = _likely_edits(steps), mentioned_names(context), {}
    for index, step in enumerate(steps):
        is_open_failure = step is latest_run and step.failed
        if not can_hide(step) or step.kind == "agent" or is_open_failure:
            continue
        later = steps[index + 1 :]
        age = len(context.turns) - _last_use(step, later)
        if _is_superseded(step, later) or age >= _lifetime(step, likely_edits):
            stale[step.id] = placeholder(step)
        elif _is_read(step) and age >= CONDENSE_TURNS and (shorter := condense(step.result, mentioned)):
            stale[step.id] = shorter
    return stale


def saving(context: ModelContext, hide: Mapping[str, str]) -> int:
    """Return the characters that hiding would remove."""
    return sum(len(step.result) - len(hide[step.id]) for step in context.steps if step.id in hide)


def worth_hiding(context: ModelContext, stale: dict[str, str]) -> dict[str, str]:
    """Return the batch to hide now, which is mostly none: all text after the first change is paid for again."""
    sizes = context.sizes()
    if context.turns[-1].usage.input > CROWDED_TOKENS and saving(context, stale) > sum(sizes) * _WORTHWHILE_SHARE:
        return stale
    best, best_gain, removed = 0, 0.0, 0
    for step in reversed([step for step in context.steps if step.id in stale]):
        removed += len(step.result) - len(stale[step.id])
        was_cached = sum(sizes[step.turn - 1 : -1])
        gain = removed * CACHED_PRICE * TURNS_TO_PAY_BACK - (was_cached - removed) * (NEW_PRICE - CACHED_PRICE)
        if gain > best_gain and removed >= SMALLEST_BATCH:
            best, best_gain = step.turn, gain
    return {step.id: stale[step.id] for step in context.steps if step.id in stale and 0 < best <= step.turn}


def _likely_edits(steps: list[ToolStep]) -> set[str]:
    """Return the reads most likely to be edited next: those of the first and the latest source file still unedited.

    An assistant finds the fault, then spends many turns on reproducing it without naming the file.
    """
    edited = {edit.path for step in steps for edit in step.edits}
    paths = [read.path for step in steps for read in step.reads if kind_of(read.path) != TEST]
    wanted = set(paths[:1] + paths[-1:]) - edited
    return {step.id for step in steps if any(read.path in wanted for read in step.reads)}


def _is_superseded(step: ToolStep, later: list[ToolStep]) -> bool:
    shown = [other for other in later if not other.result.startswith((HIDDEN, CONDENSED))]
    if step.kind == "read" and step.reads:
        # A host may answer a repeated read with one line, so only a real listing counts.
        reads = [read for other in shown if len(other.result) >= SMALLEST_RESULT for read in other.reads]
        return all(any(_covers(newer, read) for newer in reads) for read in step.reads)
    return step.kind in ("shell", "search") and any(other.subject == step.subject for other in shown)


def _covers(newer: Read, read: Read) -> bool:
    return newer.path == read.path and (not newer.end or (newer.start <= read.start and 0 < read.end <= newer.end))


def _is_read(step: ToolStep) -> bool:
    return step.kind == "read" or bool(step.reads and not step.run)


def _lifetime(step: ToolStep, likely_edits: set[str]) -> int:
    if step.id in likely_edits:
        return LIKELY_EDIT_TURNS
    if _is_read(step):
        return READ_TURNS
    if step.kind == "other":
        return OTHER_TURNS
    return OUTPUT_TURNS


def _last_use(step: ToolStep, later: list[ToolStep]) -> int:
    """Return the turn of a result or, for a read, that of the last call that names its file."""
    if not _is_read(step):
        return step.turn
    names = {os.path.basename(path) for path in [read.path for read in step.reads] or [step.subject]}
    return max((other.turn for other in later if any(name in other.arguments for name in names)), default=step.turn)


def condense(listing: str, mentioned: set[str]) -> str | None:
    """Return the listing without the bodies of unmentioned definitions, or None if that would gain little."""
    if len(listing) < _SMALLEST_LISTING or listing.startswith(CONDENSED):
        return None
    lines = listing.split("\n")
    starts = [(number, found["name"]) for number, line in enumerate(lines) if (found := _DEFINITION.match(line))]
    if not any(name in mentioned for _, name in starts):
        return None
    ends = [number - _LEAD_IN for number, _ in starts[1:]] + [len(lines) - _LEAD_IN]
    for (start, name), end in reversed(list(zip(starts, ends, strict=True))):
        if name not in mentioned and end - start > _SHORTEST_GAP:
            lines[start + 1 : end] = ["..."]
    shorter = "\n".join([CONDENSED, *lines])
    return shorter if len(shorter) < (1 - _WORTHWHILE_SHARE) * len(listing) else None


def mentioned_names(context: ModelContext) -> set[str]:
    said = [text for turn in context.turns for text in (*turn.prompts, turn.text, turn.thinking)]
    done = [step.arguments for step in context.steps] + [step.output for step in context.steps if step.failed]
    return set(re.findall(r"\w+", " ".join([*said, *context.waiting, *done]))) | {"__init__", "constructor"}
