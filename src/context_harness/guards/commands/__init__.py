"""Guard 1: follow a command as its shell would, running none of it, and refuse the catastrophic.

`interpreter` follows the text, `programs` says what each program would do, and `rules` says what may not be done.
"""

import re
from contextlib import suppress

from context_harness.base.text import without_escapes
from context_harness.config import Config
from context_harness.guards.commands.analysis import UNKNOWN, Analysis, Refusal, TooComplex
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.interpreter.follow import follow_process
from context_harness.guards.commands.programs import model_of
from context_harness.guards.verdict import Verdict, strongest
from context_harness.shell import without_first

_FOLLOW_SECONDS = 0.3
_SKIM_SECONDS = 0.1  # for each of three parts
_MAX_STATEMENT = 1_000  # characters
#   Remove-Item      $env:TEMP      $out = "build"
_POWERSHELL_SIGNS = r"(?i)(^|[;|({\n]) *+((get|set|new|remove|copy|move|test|where|foreach)-\w+|\$\w+ *+=)|\$env:"
#   out=build      ; do      <<EOF      2>/dev/null
_BASH_SIGNS = r"(^|[;&\n]) *+((export )?\w+=|(do|then)\s)|<<|/dev/null"
#   %USERPROFILE%      rd /s /q
_CMD_SIGNS = r"(?i)%\w\w+%| /[sqd](?=[ /]|$)"


def judge_command(
    config: Config, command: str, cwd: str, *, assistant: str = "", conversation: str = "", shell: str = "bash"
) -> Verdict | None:
    """Return "deny", "ask" or "unchecked", or None if nothing speaks against the command.

    `shell` is "bash", which stands for any POSIX shell, "powershell", "cmd", or "any" if the host does not say.
    """
    text = command.removeprefix("\ufeff").replace("\r\n", "\n")
    text = text.encode("utf-8", "backslashreplace").decode()  # JSON allows lone surrogates, and no path does.
    cwd = cwd or config.workspace.root
    verdicts = []
    for language in _plausible_languages(text) if shell == "any" else [shell]:
        analysis = Analysis(config, text, cwd, assistant, conversation)
        _follow(analysis, text, language)
        verdicts += analysis.verdicts
        if analysis.gap:
            verdicts.append(Verdict("commands", "unchecked", f"The command was not fully checked: {analysis.gap}."))
    verdict = strongest(config, verdicts)
    return verdict and verdict._replace(reason=without_escapes(verdict.reason))


def uncommitted_taken(config: Config, command: str, cwd: str, shell: str) -> set[str]:
    """Return the uncommitted files that a command would stage, commit, stash, discard or take to another branch."""
    from context_harness.guards.commands.repository import Git

    language = _plausible_languages(command)[0] if shell == "any" else shell
    analysis = Analysis(config, command, cwd)
    _follow(analysis, command, language)
    git = Git(Shell(analysis, model_of), analysis.root)
    repository = git.repository
    if not (repository.pending or repository.work or repository.branch):
        return set()
    before, after = git.status([]), git.work()
    if repository.branch:
        return before.paths()
    return after.taken | (after.staged - before.staged)


def _plausible_languages(text: str) -> list[str]:
    """Leave out a language that the text is plainly not in, since a misreading could refuse a harmless command."""
    if re.search(_POWERSHELL_SIGNS, text):
        return ["powershell"]
    if re.search(_CMD_SIGNS, text):
        return ["cmd"] if re.search(r"(?i)\bcd /d ", text) else ["powershell", "cmd"]
    if re.search(_BASH_SIGNS, text):
        return ["bash"]
    has_windows_path = re.search(r"[\w.:]\\\w", text)
    return ["powershell"] if has_windows_path else ["powershell", "bash"]


def _follow(analysis: Analysis, text: str, language: str) -> None:
    analysis.allow(_FOLLOW_SECONDS, len(text))
    with suppress(Refusal):
        try:
            _follow_in(language, Shell(analysis, model_of), text)
        except (TooComplex, RecursionError):
            analysis.gap = "it is too long or too deeply nested to follow, so it was only skimmed"
            _skim(Shell(analysis, model_of), text, language)
        if language == "bash" and analysis.meant_for:
            _follow(analysis, text, analysis.meant_for)


def _follow_in(language: str, shell: Shell, text: str) -> None:
    if language in ("powershell", "cmd"):
        from context_harness.guards.commands.programs.windows import SHELLS

        SHELLS[language](shell, text)
    else:
        follow_process(shell, text)


def _skim(shell: Shell, text: str, language: str) -> None:
    """Judge each plain step alone: those of the beginning, of the last line, and of its innermost substitution."""
    from context_harness.shell.steps import steps_of

    shell.knows_environment = False  # A part that is left out may set any variable.
    last_line = text.rstrip().rpartition("\n")[2]
    for part in dict.fromkeys([text, last_line, last_line.rpartition("$(")[2]]):
        steps = steps_of(part)
        shell.analysis.allow(_SKIM_SECONDS, len(text))
        for step in steps:
            statement = " ".join(without_first(step.typed, "do", "then", "else", "{"))
            if len(statement) <= _MAX_STATEMENT and not shell.analysis.is_late():
                with suppress(TooComplex, RecursionError):
                    _follow_in(language, shell, statement)
        if re.search(r"(?i)\b(cd|pushd|set-location) ", text):
            shell.cwd = UNKNOWN
