"""Guard 1: follow a command as its shell would, running none of it, and refuse the catastrophic.

`interpreter` follows the text, `programs` says what each program would do, and `rules` says what may not be done.
"""

import re
from collections.abc import Iterator
from functools import partial

from context_harness.base.text import without_escapes
from context_harness.config import Config
from context_harness.guards.commands.analysis import UNKNOWN, Analysis, ForkBomb, Refusal, TooComplex
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.interpreter.follow import follow_process
from context_harness.guards.commands.programs import model_of
from context_harness.guards.verdict import Verdict, strongest

_FOLLOW_SECONDS = 0.3
_SKIM_SECONDS = 0.3
#   Remove-Item      $env:TEMP      $out = "build"
_POWERSHELL_SIGNS = r"(?i)(^|[;|({\n]) *+((get|set|new|remove|copy|move|test|where|foreach)-\w+|\$\w+ *+=)|\$env:"
#   out=build      ; do      <<EOF      2>/dev/null
_BASH_SIGNS = r"(^|[;&\n]) *+((export )?\w+=|(do|then)\s)|<<|/dev/null"
#   %USERPROFILE%      rd /s /q
_CMD_SIGNS = r"(?i)%\w\w+%| /[sqd](?=[ /]|$)"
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


def judge_command(
    config: Config, command: str, cwd: str, *, assistant: str = "", conversation: str = "", shell: str = "bash"
) -> Verdict | None:
    """Return "deny", "ask" or "unchecked", or None if nothing speaks against the command.

    `shell` is "bash", which stands for any POSIX shell, "powershell", "cmd", or "any" if the host does not say.
    """
    text = command.removeprefix("\ufeff").replace("\r\n", "\n")
    text = text.encode("utf-8", "backslashreplace").decode()  # JSON allows lone surrogates, and no path does.
    verdicts = []
    for language in _plausible_languages(text) if shell == "any" else [shell]:
        analysis = Analysis(config, text, assistant, conversation)
        try:
            _follow(analysis, text, cwd or config.workspace.root, language)
        except ForkBomb as bomb:
            verdicts.append(Verdict("commands", "deny", str(bomb)))
        except Refusal:
            pass
        verdicts += analysis.verdicts
        if analysis.gap:
            verdicts.append(Verdict("commands", "unchecked", f"The command was not fully checked: {analysis.gap}."))
    verdict = strongest(config, verdicts)
    return verdict and verdict._replace(reason=without_escapes(verdict.reason))


def _plausible_languages(text: str) -> list[str]:
    """Leave out a language that the text is plainly not in, since a misreading could refuse a harmless command."""
    is_cmd = re.search(_CMD_SIGNS, text)
    if re.search(_POWERSHELL_SIGNS, text):
        return ["powershell"]
    if re.search(_BASH_SIGNS, text) and not is_cmd:
        return ["bash"]
    if is_cmd:
        return ["cmd"] if re.search(r"(?i)\bcd /d ", text) else ["powershell", "cmd"]
    return ["powershell"] if re.search(r"[\w.:]\\\w", text) else ["powershell", "bash"]


def _follow(analysis: Analysis, text: str, cwd: str, language: str) -> None:
    models = partial(model_of, analysis.config)
    analysis.allow(_FOLLOW_SECONDS, len(text))
    try:
        _follow_in(language, Shell(analysis, cwd, models), text)
    except (TooComplex, RecursionError):
        analysis.gap = "it is too long or too deeply nested to follow, so it was only skimmed"
        analysis.allow(_SKIM_SECONDS, len(text))
        _skim(Shell(analysis, cwd, models), text, language)
    if language == "bash" and analysis.meant_for:
        _follow(analysis, text, cwd, analysis.meant_for)


def _follow_in(language: str, shell: Shell, text: str) -> None:
    if language == "powershell":
        from context_harness.guards.commands.programs.powershell import follow_powershell

        follow_powershell(shell, text)
    elif language == "cmd":
        from context_harness.guards.commands.programs.windows import follow_cmd

        follow_cmd(shell, text)
    else:
        follow_process(shell, text)


def _skim(shell: Shell, text: str, language: str) -> None:
    """For text too big to follow: pick out the statements that matter, and judge each alone."""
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
            _follow_in(language, shell.fork(), statement)
        except (TooComplex, RecursionError):
            if shell.analysis.is_late():
                return


def _statements(shell: Shell, text: str) -> Iterator[str]:
    """Yield the risky statements outside quotes, comments and heredocs."""
    in_code, in_quotes = re.compile(_IN_CODE), re.compile(_IN_QUOTES)
    nesting = ["("]
    at = 0
    for count in range(len(text)):
        if count % 1000 == 999 and shell.analysis.is_late(margin=0.1):
            ending = in_code.finditer(text, max(at, len(text) - _ENDING))
            yield from (match["statement"] for match in ending if match["statement"])
            return
        if not (match := (in_quotes if nesting[-1] == '"' else in_code).search(text, at)):
            return
        at, mark = match.end(), match["mark"]
        if mark == '"' and nesting[-1] == '"':
            nesting.pop()
        elif mark == '"':
            nesting.append('"')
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
