"""Read a command once, on its way into the record: what it was for, whether it may have edited, and how it ended."""

import os

from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.events import Command
from context_harness.shell import parse_options, runners
from context_harness.shell.steps import Step, steps_of

_GIT_WRITES = frozenset({"apply", "am", "cherry-pick", "revert", "mv", "rm"})  # The rest only move finished work about.
# What these print comes from outside: no file of the project holds it.
_FETCHERS = frozenset({"gh", "glab", "curl", "wget", "ssh", "docker", "podman", "kubectl", "journalctl"})
_INSTALLS = frozenset({"install", "i", "ci", "add", "sync"})


def read_command(config: Config, command: Command) -> Command:
    """Return the command with its `may_edit`, `purpose`, `core`, `result`, `error` and `suites`."""
    steps = [(step, runners.unwrap(step.typed) or ["true"]) for step in steps_of(command.text)]
    command = command.replace(may_edit=any(_may_edit(step, words) for step, words in steps))
    if not steps or not all(runners.browses(words) for _, words in steps):
        command = _with_result(config, command)
    elif not command.may_edit and not any(_changes_git(words) for _, words in steps):
        command = command.replace(purpose="browse")  # Most commands end here, which spares their hooks the rest.
    if command.purpose != "check" and any(words[0] in _FETCHERS for _, words in steps):
        return command.replace(purpose="fetch", core="", error="")
    return command


def _may_edit(step: Step, words: list[str]) -> bool:
    """Tell whether files that changed while a step ran are its work, and not the user's or a test's by-products."""
    if runners.runs_tests(words):
        return False
    if {step.redirects.get(">"), step.redirects.get(">>")} - {None, "/dev/null"}:
        return True
    if words[0] == "git":
        return _git_subcommand(words) in _GIT_WRITES
    in_place = words[0] in ("sed", "awk") and parse_options(words).has("-i", "--in-place")
    passes_on = words[0] in ("xargs", "tee") or "-exec" in words
    return in_place or passes_on or not runners.browses(words)


def _changes_git(words: list[str]) -> bool:
    looks = ("status", "diff", "log", "show", "grep", "blame", "ls-files", "rev-parse")
    return words[0] == "git" and _git_subcommand(words) not in looks


def _git_subcommand(words: list[str]) -> str:
    return "".join(parse_options(words, "-C -c", interspersed=False).operands[:1])


def _with_result(config: Config, command: Command) -> Command:
    from context_harness.record.checks import find_run, last_error, line_steps, never_started

    exit_code = command.exit_code
    if command.failed and exit_code is None:
        exit_code = 1
    run = find_run(command.text, command.output, exit_code, config.guards.checks)
    if not run:
        return _as_failed_set_up(command, exit_code)
    result = run.result
    if command.interrupted:
        result = "interrupted"
    elif command.background:
        result = "running"
    error = ""
    if result in ("failed", "unknown"):
        error = last_error(command.output, failed=result == "failed" or bool(exit_code))
    elif result == "passed" and (not run.is_check or is_script(run.command)):
        error = last_error(command.output, failed=False)

    workspace = config.workspace
    steps = [line_steps(command.text)[index] for index in run.steps]
    folders = [_folder_of(workspace, command.cwd, step) for step in steps]
    core = _from_the_root(workspace, command.text, steps, folders)
    command = command.replace(purpose="run", core=core, result=result, error=error)
    if not run.is_check:
        return command
    if result in ("failed", "unknown") and (complaint := never_started(command.output)):
        return command.replace(purpose="set-up", error=complaint)
    from context_harness.record.parts import suite_of

    suites = (suite_of(workspace, step, folder) for step, folder in zip(steps, folders, strict=True))
    return command.replace(purpose="check", suites=tuple(suite.as_stored() for suite in suites))


def is_script(command: str) -> bool:
    """Unlike a test runner, a script may print an exception and exit 0."""
    return any("." in "".join(runners.unwrap(step.typed)[:1]) for step in steps_of(command))


def _as_failed_set_up(command: Command, exit_code: int | None) -> Command:
    from context_harness.record.checks import last_error, line_steps

    if (exit_code == 0 and "Error" not in command.output) or command.interrupted:
        return command
    steps = [step for step in line_steps(command.text) if not runners.browses(step.words)]
    if not steps or not (error := last_error(command.output, bool(exit_code))):
        return command
    if _INSTALLS.isdisjoint(word for step in steps for word in step.words) and "Error" not in error:
        return command  # Some tool's one-off complaint says nothing about the work.
    result = "failed" if exit_code else "unknown"
    return command.replace(purpose="set-up", core=" ".join(steps[0].typed), result=result, error=error)


def _folder_of(workspace: Workspace, start: str, step: Step) -> str:
    """Return where a step ran, or ".." for outside the project. A host may report the folder after the `cd`."""
    target = os.path.join(workspace.path(start), os.path.expanduser(step.folder))
    if step.folder and "\0" not in target and os.path.isdir(target):
        return workspace.relative(target) or ".."
    return start


def _from_the_root(workspace: Workspace, line: str, steps: list[Step], folders: list[str]) -> str:
    typed = [" ".join(step.typed) for step in steps]
    if len(set(folders)) > 1:
        return " && ".join(f"({_in_folder(workspace, *pair)})" for pair in zip(folders, typed, strict=True))
    command = " && ".join(typed)
    if "<<" in line and command.split()[1:] in ([], ["-"]):
        command += " <<…"
    return _in_folder(workspace, folders[0], command)


def _in_folder(workspace: Workspace, folder: str, command: str) -> str:
    if folder in (".", ".."):  # A program's own path stays whole: without its folder, it would be looked for on PATH.
        return " && ".join(step.replace(f" {workspace.path('')}", " ") for step in command.split(" && "))
    if not all(letter.isalnum() or letter in "/._-@" for letter in folder):
        folder = "'" + folder.replace("'", "'\\''") + "'"
    return f"cd {folder} && {command}"
