"""For text too big to follow: pick out the statements that matter, and judge each alone."""

import re
from collections.abc import Iterator

from context_harness.guards.commands.inquiry import UNKNOWN, TooComplex
from context_harness.guards.commands.programs import follow_in
from context_harness.guards.commands.shell.state import Shell

_RISKY = (
    r"(?i:cd|rm|sudo|git|find|chmod|chown|chgrp|rsync|dd|mkfs[.\w]*|wipefs|shred|parted|ssh|(?:ba|z)?sh|eval"
    r"|remove-item|rd|rmdir|format-volume)[ \t]"
)
_STATEMENT = r"""(?:[^\n;&|()`'"]|'[^'\n]{0,500}'|"[^"\n]{0,500}"){0,1000}+"""
_START = r"(?:^|[\n;&|(`{])[ \t]*+(?:(?:then|do|else)[ \t]++)?"
_IN_CODE = (
    rf"{_START}(?P<statement>{_RISKY}{_STATEMENT})"
    r"""|(?<!<)<<-?[ \t]*+\\?['"]?(?P<heredoc>[A-Za-z_]\w{0,50})['"]?[^\n]*"""
    r"""|\\.|'[^']*+'|(?<![^\s])#[^\n]*|"[^"$\\]*+"|(?P<mark>["()])"""
)
_IN_QUOTES = r"""\\.|(?P<mark>")|\$(?=(?P<opens>\())"""
_MAX_MOVES = 8
_ENDING = 200  # characters still read when time runs out


def skim(shell: Shell, text: str, language: str) -> None:
    moves: list[str] = []
    found: dict[str, None] = {}
    for statement in _statements(shell, text):
        if statement.startswith("cd"):
            moves = [*moves, statement] if len(moves) < _MAX_MOVES else [f"cd {UNKNOWN}"]
        else:
            found["\n".join([*moves, statement])] = None
    # There may be no time for all. The last is the likeliest to be the point, and a catastrophe is short to type.
    for statement in [*list(found)[-1:], *sorted(found, key=len)]:
        try:
            follow_in(language, shell.fork(), statement)
        except (TooComplex, RecursionError):
            if shell.inquiry.is_late():
                return


def _statements(shell: Shell, text: str) -> Iterator[str]:
    """Yield the risky statements outside quotes, comments and heredocs."""
    in_code, in_quotes = re.compile(_IN_CODE), re.compile(_IN_QUOTES)
    nesting = ["("]
    at = 0
    for count in range(len(text)):
        if count % 1000 == 999 and shell.inquiry.is_late(margin=0.1):
            ending = in_code.finditer(text, max(at, len(text) - _ENDING))
            yield from (match["statement"] for match in ending if match["statement"])
            return
        if not (match := (in_quotes if nesting[-1] == '"' else in_code).search(text, at)):
            return
        at, mark = match.end(), match["mark"]
        if mark == '"':
            nesting.pop() if nesting[-1] == '"' else nesting.append('"')
        elif mark == ")" and len(nesting) > 1:
            nesting.pop()
        elif match.lastgroup == "opens":
            nesting.append("$(")
        elif match.lastgroup == "heredoc":
            end = re.compile(rf"\n\t*+{match['heredoc']}(?=\n|$)").search(text, at)
            at = end.end() if end else len(text)
        elif mark == "(" or (match.lastgroup == "statement" and match[0][0] == "("):
            nesting[-1:] = ["("] if nesting[-1] == "$(" else [nesting[-1], "("]
        if match.lastgroup == "statement":
            yield match["statement"]
