"""The bodies of private keys, line by line, however they are quoted or cut."""

import re
from collections.abc import Iterator

from context_harness.redact.values import Span, is_random, pattern, places

# One line of a key's body, after whatever quotes, escapes, comment signs or armour headers lead to it.
_BODY_LINE = (
    r"(?:\\+[nr]|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*|(?<=\s)\+|^[ \t]*(?://|\d+[\t:→])|b(?=[\"'])"
    r"|[\s\"'`,.#*>\\-]){0,200}+([A-Za-z\d+/=]+)"
)
# The short line before END: alone, as a hunk or an output's tail may show it, or behind a log's prefix.
_LAST_LINE = (
    r"(?m)(?:^[ \t\"'+-]{0,40}|\\n)([A-Za-z\d+/]{4,}+=*)(?:\\n|[\s\"'+,]){0,60}-{0,6}\Z"
    r"|(?:[A-Za-z\d+/]{64}|REDACTED\])\r?\n.{0,100} ([A-Za-z\d+/]{4,}+=*)\r?\n.{0,100}\Z"
)
_ENDS_LINE = r"\\+[nr]|[\"'`]|[ \t\r]*(?:$|-----END)"


def private_keys(text: str, plain: bytes) -> Iterator[Span]:
    """Yield each line of a key's body. Code that only mentions the BEGIN line has no body."""
    for at in places(b"PRIVATE KEY", plain):
        armour = pattern(r"(BEGIN|END) [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)? ?-+").search(text, max(at - 26, 0), at + 24)
        if armour and armour[1] == "BEGIN":
            yield from _body(text, armour.end(), first=True)
        elif armour:
            line = pattern(_LAST_LINE).search(text, max(armour.start() - 400, 0), armour.start())
            if line and line.lastindex and not (line[line.lastindex].isalpha() and line[line.lastindex].islower()):
                yield line.span(line.lastindex)


def _body(text: str, at: int, *, first: bool) -> Iterator[Span]:
    while line := pattern("(?m)" + _BODY_LINE).match(text, at):
        at = line.end()
        whole = len(line[1]) >= 16 and (is_random(line[1]) or _ends_line(text, at) or text.startswith("...", at))
        if whole or line[1].startswith(("MI", "b3Bl")) or (not first and len(line[1]) >= 4 and _ends_line(text, at)):
            yield line.span(1)
        if not whole and not text.startswith("\n=", at):  # PGP ends with a checksum line.
            return
        first = False


def _ends_line(text: str, at: int) -> "re.Match[str] | None":
    return pattern("(?m)" + _ENDS_LINE).match(text, at)


def stray_key_lines(text: str, runs: list[Span]) -> Iterator[Span]:
    """Yield lines of a key whose BEGIN line is out of view, as in a hunk, or cut off from them by a log's prefixes."""
    done = 0
    for start, end in runs:
        escaped = text[start - 1 : start + 1] == "\\n"
        start += escaped or text[start] in "+-"
        line = text[start:end]
        if start < done or "_" in line or "-" in line or line.islower() or line.isupper() or not is_random(line):
            continue
        lead = text[max(start - 200, 0) : start].rpartition("\n")[2]
        alone = not lead.strip(" \t+-") and pattern(r"(?m)=*\r?$").match(text, end)
        in_key_width = len(line) in (63, 64, 70) and (escaped or lead.endswith((" ", "\t", '"', "'", "+", "→")))
        if not alone and not (
            in_key_width and not pattern(r"[=:][ \"']*\Z").search(lead[-4:]) and _ends_line(text, end)
        ):
            continue
        spans = list(_body(text, start, first=False))
        done = spans[-1][1] if spans else end
        armour = text[max(start - 120, 0) : start].rpartition("-----BEGIN ")
        if not armour[1] or "PRIVATE" in armour[2]:  # Certificates and public keys are no secret.
            yield from spans
