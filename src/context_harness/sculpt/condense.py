"""Shorten a long source listing to the definitions that the conversation talks about."""

import re

from context_harness.sculpt.steps import Context

CONDENSED = "[Partly hidden: read the file again to see the lines marked `...`.]"
_SMALLEST_LISTING = 6_000  # characters
_SHORTEST_GAP = 8  # lines
_LEAD_IN = 3  # lines before a definition, such as decorators
#    120→    async def total(self):        export class Cart {        func (c *Cart) Total() int {
_DEFINITION = re.compile(
    r" {0,8}(?:\d{1,9}[→\t|:])?[ \t]{0,40}(?:[a-z]{1,9} ){0,3}"
    r"(?:def|class|function|func|fn|struct|impl|interface) (?:\([^)]{0,80}\) )?(?P<name>\w{1,100})"
)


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
    return shorter if len(shorter) < 0.8 * len(listing) else None


def mentioned_names(context: Context) -> set[str]:
    said = [text for turn in context.turns for text in (*turn.prompts, turn.text, turn.thinking)]
    done = [step.arguments + (step.output if step.failed else "") for step in context.steps]
    return set(re.findall(r"\w+", " ".join([*said, *context.waiting, *done]))) | {"__init__", "constructor"}
