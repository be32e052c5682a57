"""Which guards judge a tool call, and what the user's settings and the assistant make of their verdict."""

import os
import re
from collections.abc import Callable
from functools import lru_cache

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.hook_log import key_of, live_conversations
from context_harness.assistants.tools import ToolCall, action_of, arguments_of, shell_command
from context_harness.base.errors import HarnessError
from context_harness.config import Config
from context_harness.config.rules import with_rules
from context_harness.guards import ERASING_WORDS, TIDYING_WORDS
from context_harness.guards.verdict import Verdict, mode_of, strongest

OnFault = Callable[[Exception], None]
# Most commands are made of these alone, and no built-in rule concerns them. They are told apart here, and not by
# shell.steps and shell.wrappers, because loading those adds a twentieth to the work of every hook.
_HARMLESS = {
    "": "cd pwd ls cat head tail wc grep rg sed nl echo sort uniq cut jq diff sleep which true mkdir touch find gh go "
    "cargo pytest mypy ruff pip tsc eslint prettier biome jest vitest playwright next vite rspec make",
    "git": "status diff log show add commit fetch pull branch blame grep ls-files rev-parse merge-base remote",
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "test install ci add build lint typecheck dev"),
}
_HARMLESS_WRAPPERS = "npx,bunx,pnpm exec,uv run,poetry run,bundle exec,python -m,python3 -m"
# Unless the command holds one of these words, which may be in quotes.
_NOT_HARMLESS_WITH = {"find": ("-delete", "-exec", "-ok"), "make": (*ERASING_WORDS, *TIDYING_WORDS)}
_SIGNS_OF_WRITING = ("sed -i", "sed -Ei", " --in-place", " --write", " --fix", " format ", "touch ")
_GIT_TAKES = ("add", "commit", "stash", "checkout", "switch", "restore", "reset", "clean")
_LITERAL = r"""(?s)'[^']*'|"(?:[^"\\$`]|\\.)*"|\\."""
_MAX_PLAIN = 5_000  # characters. Longer text is left to the interpreter, which has a time limit.


def judge_call(config: Config, call: ToolCall, can_ask: bool, on_fault: OnFault) -> Verdict | None:
    """Return what is to be done about a call. `can_ask` tells whether a question would reach the user."""
    command = shell_command(call)
    config = _with_rules(config, call, on_fault)
    verdicts = [_judge_protected(config, call, command)]
    if action_of(call) == "shell":
        verdicts.append(_judge_command(config, call, command, on_fault))
    verdict = strongest(config, filter(None, verdicts))
    if verdict is None or verdict.action == "unchecked":
        verdict = _judge_edits(config, call, command) or verdict
    if verdict and mode_of(config, verdict.guard) == "off":
        verdict = None
    try:
        verdict = _together(config, verdict, _judge_collision(config, call, command))
    except Exception as error:  # It must not cost another guard its verdict.
        on_fault(error)
    if verdict is None:
        return None
    if verdict.action != "unchecked" and mode_of(config, verdict.guard) == "warn":
        return verdict._replace(action="warn")
    if verdict.action == "ask" and not (can_ask and ASSISTANTS[call.assistant].can_ask):
        return verdict._replace(action="deny")
    return verdict


def judge_by_team(config: Config, call: ToolCall, runs_here: bool, on_fault: OnFault) -> Verdict | None:
    """Judge a call only by what a project protects and, if a command `runs_here`, denies."""
    config = _with_rules(config, call, on_fault)
    if not runs_here:
        config = config._replace(guards=config.guards._replace(deny=()))
    if not config.guards.deny and not config.guards.protected:
        return None
    command = shell_command(call)
    verdicts = [_judge_protected(config, call, command)]
    if command:
        verdicts.append(_judge_command(config, call, command, on_fault))
    return next((verdict for verdict in verdicts if verdict and verdict.guard == "team"), None)


def _with_rules(config: Config, call: ToolCall, on_fault: OnFault) -> Config:
    if "rules.md" in str(arguments_of(call)):  # The rules are protected too, but that guard runs only given a pattern.
        config = config._replace(guards=config.guards._replace(protected=(*config.guards.protected, "/.git/rules.md")))
    try:
        return with_rules(config)
    except HarnessError as error:  # The other guards still hold.
        on_fault(error)
        return config


def _together(config: Config, verdict: Verdict | None, collision: Verdict | None) -> Verdict | None:
    """Return the stronger verdict with both reasons, so that the model always learns whose work is at stake."""
    if not verdict or not collision or verdict.action == "unchecked":
        return collision or verdict
    first = strongest(config, [verdict, collision]) or verdict
    return first._replace(reason=f"{verdict.reason} {collision.reason}")


def may_write(call: ToolCall) -> bool:
    """Tell cheaply whether a call may change a file that it names."""
    command = shell_command(call)
    if not command:
        return action_of(call) not in (None, "shell", "read", "search", "fetch")
    program, *arguments = command.split() or [""]
    gives_a_script_files = program in ("python", "python3", "node") and len(arguments) > 1 and arguments[0] != "-m"
    if gives_a_script_files or any(sign in command for sign in _SIGNS_OF_WRITING):
        return True
    return not is_plainly_harmless(command, _shell(call))


def edited_paths(config: Config, call: ToolCall, with_git: bool = False) -> list[str]:
    from context_harness.assistants.tools.actions import events_of
    from context_harness.events import Edit

    return [event.path for event in events_of(call, config.workspace, with_git) if isinstance(event, Edit)]


def _judge_collision(config: Config, call: ToolCall, command: str) -> Verdict | None:
    moves_work = "git " in command and any(f" {verb}" in command for verb in _GIT_TAKES)
    if config.guards.collisions == "off" or not (moves_work or may_write(call)):
        return None
    live = live_conversations(config.workspace) - {key_of(call.conversation)}
    if not live:
        return None
    paths = set(edited_paths(config, call))
    if moves_work or "rm " in command:
        from context_harness.guards.commands import uncommitted_taken

        paths |= uncommitted_taken(config, command, folder_of(config, call), _shell(call))
    if not paths:
        return None
    from context_harness.guards.collisions import judge_collision

    return judge_collision(config, call, live, paths)


def _judge_command(config: Config, call: ToolCall, command: str, on_fault: OnFault) -> Verdict | None:
    has_team_rules = config.guards.deny or config.guards.protected
    if config.guards.commands == config.guards.data == "off" and not has_team_rules:
        return None
    if not command:
        return Verdict("commands", "unchecked", "The assistant did not say which command it would run.")
    if not has_team_rules and is_plainly_harmless(command, _shell(call)):
        return None
    from context_harness.guards.commands import judge_command

    cwd = folder_of(config, call)
    try:
        return judge_command(
            config, command, cwd, assistant=call.assistant, conversation=call.conversation, shell=_shell(call)
        )
    except Exception as error:
        on_fault(error)
        return Verdict("commands", "unchecked", "The command guard failed. `harness-cli doctor` shows how.")


@lru_cache(maxsize=1)
def is_plainly_harmless(command: str, shell: str = "bash") -> bool:
    """Tell whether a command needs no interpreter: it expands nothing, writes no file and runs only _HARMLESS."""
    if len(command) > _MAX_PLAIN:
        return False
    text = command
    if shell == "bash" and any(quote in text for quote in "'\"\\"):
        text = re.sub(_LITERAL, "_", text)
    for redirection in (" 2>&1", " 2>/dev/null", " >/dev/null", " > /dev/null"):
        text = text.replace(redirection, "")
    if any(sign in text for sign in "$`(){}<>#\r") or text.count("'") % 2 or text.count('"') % 2:
        return False
    for separator in ";&|":
        text = text.replace(separator, "\n")
    return all(_is_harmless_step(step.strip(), command.lower()) for step in text.split("\n") if step.strip())


def _is_harmless_step(step: str, command: str) -> bool:
    for wrapper in _HARMLESS_WRAPPERS.split(","):
        step = step.removeprefix(f"{wrapper} ")
    program, argument, *_ = *step.split(), ""
    if (program, argument) == ("npm", "run"):
        program = "make"
    if program in _HARMLESS[""].split():
        return not any(word in command for word in _NOT_HARMLESS_WITH.get(program, ()))
    if program in _HARMLESS:
        return argument in _HARMLESS[program].split()
    # A script on disk is never opened, and the built-in rules know only Django's by name.
    script = (argument if program in ("python", "python3", "node") else program).lower()
    is_script = script.endswith((".py", ".js", ".mjs")) and not script.startswith("-") and "=" not in script
    return is_script and not script.endswith("manage.py")


def _judge_protected(config: Config, call: ToolCall, command: str) -> Verdict | None:
    """Judge an edit tool, or a patch given to the shell. The command guard knows the shell's other ways to write."""
    if not config.guards.protected or (command and "apply_patch" not in command):
        return None
    paths = edited_paths(config, call, with_git=True)
    named = str(arguments_of(call).get("path"))  # The rules may lie outside the project, where no edit is an event.
    if named.endswith("rules.md") and action_of(call) in ("edit", "append", "delete"):
        paths.append(named)
    if not paths:
        return None
    from context_harness.guards.team import protected_among, protected_reason

    if found := protected_among(config, paths):
        return Verdict("team", "deny", protected_reason(config, "This edit", found[0]))
    return None


def _judge_edits(config: Config, call: ToolCall, command: str) -> Verdict | None:
    if command and "<<" not in command and "apply_patch" not in command:
        return None
    from context_harness.guards.seen import Seen, watches_reads

    if not watches_reads(config, call.assistant):
        return None
    from context_harness.assistants.tools.actions import events_of
    from context_harness.guards.seen import judge_edits

    workspace = config.workspace
    return judge_edits(Seen(workspace, call.assistant, call.conversation), events_of(call, workspace))


def folder_of(config: Config, call: ToolCall) -> str:
    start = call.cwd if os.path.isdir(call.cwd) else config.workspace.root
    folder = arguments_of(call).get("cwd")
    moved = os.path.join(start, folder) if isinstance(folder, str) else start
    return moved if os.path.isdir(moved) else start


def _shell(call: ToolCall) -> str:
    """On Windows, a tool may run any shell unless it is named for one. Codex calls its PowerShell Bash too."""
    name = call.name.lower()
    if "pwsh" in name or "powershell" in name:
        return "powershell"
    is_bash = os.name != "nt" or ("bash" in name and ASSISTANTS[call.assistant].has_bash_on_windows)
    return "bash" if is_bash else "any"
