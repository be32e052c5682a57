"""Check a project's set-up. Nothing is changed, and each problem comes with its fix."""

import json
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing

from context_harness.base import git, state
from context_harness.base.errors import HarnessError
from context_harness.base.findings import Finding
from context_harness.base.text import age, count, shorten
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.config import LOCAL_FILE, TEAM_FILE, Config, config_despite_mistakes, read_config, settings_in
from context_harness.config.settings import GUARDS, GuardSettings
from context_harness.faults import recent_faults
from context_harness.index.storage import index_health
from context_harness.install.detect import set_up_in
from context_harness.install.doctor.assistants import check_assistants
from context_harness.install.plan import UserPlan
from context_harness.orchestrators.choose import check_orchestrator
from context_harness.redact import redact
from context_harness.session.store import all_sessions, latest_session

_FAULT_DAYS = 7
_FAULTS_SHOWN = 5
_LEAST_FREE_BYTES = 1_000_000
_SLOW_GIT_SECONDS = 1  # about the share of a prompt's time that git may take
_STRENGTH = ("off", "warn", "block")


def examine(workspace: Workspace) -> list[Finding]:
    if workspace.is_home:
        warning = Finding("project", "warn", "This folder is not a project.", "Run this in your project's folder.")
        return [warning, *check_assistants(Config(workspace))] if set_up_in(UserPlan()) else [warning]
    try:
        config = read_config(workspace)
        settings = [*check_config(config), *check_guards(config), *check_orchestrator(config)]
    except HarnessError as error:
        config, _ = config_despite_mistakes(workspace)
        fix = "Correct the file. Until then, hooks keep only its guards and off switches, and most commands refuse."
        settings = [Finding("config", "fail", str(error), fix)]
    return [
        *settings,
        *check_git(workspace),
        *check_index(workspace),
        *check_links(workspace),
        *check_sessions(workspace),
        *check_assistants(config),
        *check_faults(workspace),
    ]


def check_config(config: Config) -> Iterator[Finding]:
    files = [name for name in ("config.json", "config.local.json") if os.path.exists(config.workspace.state(name))]
    yield Finding("config", "ok", f"Valid: {', '.join(files)}." if files else "None, so the defaults apply.")
    for warning in config.warnings:
        trust = "Run `harness-cli trust` if you accept it, or else correct or remove the setting."
        yield Finding(
            "config", "warn", warning, trust if "`harness-cli trust`" in warning else "Remove it, or upgrade."
        )


def check_guards(config: Config) -> Iterator[Finding]:
    guards = config.guards
    modes = ", ".join(f"{guard}={getattr(guards, guard)}" for guard in GUARDS)
    rules = f"{count(len(guards.deny), 'denied command')}, {count(len(guards.protected), 'protected pattern')}"
    checks = ", ".join(guards.checks) or "well-known test runners only"
    yield Finding("guards", "ok", f"Where an assistant runs their hooks: {modes}; {rules}; checks: {checks}.")
    for key, (name, value) in _cloned_settings(config.workspace).items():
        if _weakens(key, value):
            message = f"{name} comes with the repository, and weakens the guards: {key} is {json.dumps(value)}."
            fix = f"Correct it, or set {key} as you want it in an untracked {LOCAL_FILE}."
            yield Finding("guards", "warn", message, fix)


def _cloned_settings(workspace: Workspace) -> dict[str, tuple[str, object]]:
    """Return each setting that a file in git decides, with that file and the value."""
    shipped = state.tracked(workspace)
    deciding: dict[str, tuple[str, object]] = {}
    for name in (TEAM_FILE, LOCAL_FILE):
        deciding |= {key: (name, value) for key, value in settings_in(workspace, name).items()}
    is_borrowed = "" in shipped  # Our folder itself is a submodule or a link.
    return {key: entry for key, entry in deciding.items() if is_borrowed or os.path.basename(entry[0]) in shipped}


def _weakens(key: str, value: object) -> bool:
    guard = key.removeprefix("guards.")
    if guard in GUARDS:
        return _STRENGTH.index(str(value)) < _STRENGTH.index(getattr(GuardSettings(), guard))
    return key == "user_hooks" and not value


def check_git(workspace: Workspace) -> Iterator[Finding]:
    try:
        version = git.run(workspace.root, "--version").decode().strip()
        if not workspace.has_git:
            yield Finding("git", "warn", "This is not a repository, so bundles show no changes.", "Run `git init`.")
            return
        tracked = git.split_paths(git.run(workspace.root, "ls-files", "-z", "--", FOLDER))
    except git.GitError as error:
        yield Finding("git", "fail" if workspace.has_git else "warn", str(error), "Make `git status` work here.")
        return
    yield Finding("git", "ok", f"{version}, on {redact(git.branch(workspace))}.")
    if private := [path for path in tracked if os.path.basename(path) not in ("config.json", ".gitignore")]:
        message = f"Git tracks {count(len(private), 'private file')} of ours, such as {private[0]}. None is used."
        fix = f"Run `git rm -r --cached {FOLDER}`, then `git add {FOLDER}/config.json`."
        yield Finding("git", "warn", message, fix)
    if _is_slow(workspace) and _is_slow(workspace):  # The first run may only have filled the disk's cache.
        message = f"`git status` takes over {_SLOW_GIT_SECONDS} s here, so hooks answer without the latest changes."
        fix = "Ignore large untracked folders, or try `git config core.untrackedCache true` and `core.fsmonitor`."
        yield Finding("git", "warn", message, fix)
    yield from _check_default_branches(workspace)


def _is_slow(workspace: Workspace) -> bool:
    try:
        git.status(workspace, _SLOW_GIT_SECONDS)
    except git.GitError as error:
        return isinstance(error, git.GitTimeout)
    return False


def _check_default_branches(workspace: Workspace) -> Iterator[Finding]:
    """The command guard protects a remote's default branch as last fetched, or else main and master."""
    for remote in git.repository(workspace).remotes:
        branches = {reference.remote_head for reference in remote.refs}
        if branches and branches.isdisjoint(("HEAD", "main", "master")):
            message = f"The default branch of {remote.name} is unknown, so the guard allows a force-push to it."
            yield Finding("git", "warn", message, f"Run `git remote set-head {remote.name} --auto`.")


def check_index(workspace: Workspace) -> Iterator[Finding]:
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE VIRTUAL TABLE probe USING fts5(text)")
    except sqlite3.Error:
        fix = "Install context-harness with another Python, such as one from python.org or uv."
        yield Finding("index", "fail", "This Python's SQLite has no FTS5.", fix)
        return
    health = index_health(workspace)
    if health.state == "damaged":
        yield Finding("index", "warn", health.detail, "Run `harness-cli orchestrate --prompt TASK` to rebuild it now.")
    else:
        yield Finding("index", "ok", health.detail)


def check_links(workspace: Workspace) -> Iterator[Finding]:
    if os.path.islink(workspace.state()):  # That is a failure of the next check.
        return
    paths = (
        os.path.join(folder, name) for folder, inner, files in os.walk(workspace.state()) for name in inner + files
    )
    odd = sorted(path for path in paths if os.path.islink(path) or not (os.path.isfile(path) or os.path.isdir(path)))
    if odd:
        first = os.path.relpath(odd[0], workspace.root).replace(os.sep, "/")
        message = f"Our folder holds links or special files, such as {first}. Nothing is saved there."
        yield Finding("sessions", "warn", message, "Remove each link itself, not what it points to.")


def check_sessions(workspace: Workspace) -> Iterator[Finding]:
    folder = workspace.state() if os.path.lexists(workspace.state()) else workspace.root
    if os.path.islink(folder) or not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        fix = "Make it a real folder, not a link, that you can write to."
        yield Finding("sessions", "fail", f"Nothing can be saved in {folder}.", fix)
        return
    disk = shutil.disk_usage(folder)
    if disk.total and disk.free < _LEAST_FREE_BYTES:  # Some network drives report no size at all.
        yield Finding("sessions", "fail", "The disk is full, so work is not being recorded.", "Free some space.")
    journal = latest_session(workspace)
    if not journal:
        yield Finding("sessions", "ok", "None on this branch yet.")
        return
    try:
        events = journal.events()
    except (HarnessError, OSError) as error:
        fix = "Start another with `harness-cli orchestrate --new-session --prompt TASK`."
        yield Finding("sessions", "fail", str(error), fix)
        return
    latest = f"{count(len(events), 'event')}, the last {age(time.time() - journal.updated())}"
    yield Finding("sessions", "ok", f"{len(all_sessions(workspace)):,} kept. This branch's has {latest}.")


def check_faults(workspace: Workspace) -> Iterator[Finding]:
    now = time.time()
    faults = [fault for fault in recent_faults(workspace) if now - fault.time < _FAULT_DAYS * 86400]
    if not faults:
        yield Finding("faults", "ok", f"None in the last {_FAULT_DAYS} days.")
    repeats: dict[tuple[str, str], list[float]] = {}
    for fault in reversed(faults):
        last_line = fault.message.strip().rpartition("\n")[2]  # of a traceback, the exception
        repeats.setdefault((fault.where, shorten(last_line, 300)), []).append(fault.time)
    for (where, message), times in list(repeats.items())[:_FAULTS_SHOWN]:
        when = age(now - times[0]) + (f", {len(times)} times" if len(times) > 1 else "")
        fix = f"If it names no cause of yours, report it with {FOLDER}/cache/faults.json. Delete that file to clear it."
        yield Finding("faults", "warn", f"{where} ({when}): {message}", fix)
