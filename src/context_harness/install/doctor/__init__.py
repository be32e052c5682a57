"""Check a project's set-up. Nothing is changed, and each problem comes with its fix."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.findings import Finding
from context_harness.base.text import age, count, shorten
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.config import Config, read_config
from context_harness.faults import recent_faults
from context_harness.index.health import index_health
from context_harness.install.doctor.assistants import check_assistants
from context_harness.orchestrators.checkup import check_orchestrator
from context_harness.redact import redact
from context_harness.session.store import all_sessions, latest_session

_FAULT_DAYS = 7
_FAULTS_SHOWN = 5
_LEAST_FREE_BYTES = 1_000_000


def examine(workspace: Workspace) -> list[Finding]:
    if workspace.is_home:
        return [Finding("project", "warn", "This folder is not a project.", "Run this in your project's folder.")]
    try:
        config = read_config(workspace)
        settings = [*check_config(config), *check_model(config)]
    except HarnessError as error:
        config = Config(workspace)
        fix = "Correct the file. Until then, hooks use the default settings and most commands refuse to run."
        settings = [Finding("config", "fail", str(error), fix)]
    return [
        *settings,
        *check_git(workspace),
        *check_index(workspace),
        *check_sessions(workspace),
        *check_assistants(config),
        *check_faults(workspace),
    ]


def check_config(config: Config) -> Iterator[Finding]:
    files = [name for name in ("config.json", "config.local.json") if os.path.exists(config.workspace.state(name))]
    yield Finding("config", "ok", f"Valid: {', '.join(files)}." if files else "None, so the defaults apply.")
    for warning in config.warnings:
        trust = "Run `harness-cli trust` if you accept it, or else correct or remove the setting."
        yield Finding("config", "warn", warning, trust if "trust" in warning else "Remove it, or upgrade.")
    guards = config.guards
    modes = f"commands {guards.commands}, unread_edits {guards.unread_edits}, done {guards.done}"
    yield Finding("guards", "ok", f"{modes}; checks: {', '.join(guards.checks) or 'well-known test runners only'}.")


def check_model(config: Config) -> Iterator[Finding]:
    findings: list[Any] = check_orchestrator(config)  # SHIM
    for finding in findings:
        if isinstance(finding, Finding):
            yield finding
            continue
        level, message = finding
        fix = "" if level == "ok" else 'Do as that says, or set "orchestrator" to "mock", which answers meanwhile.'
        yield Finding("orchestrator", level, message, fix)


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
        message = f"Git tracks {count(len(private), 'private file')} of ours, such as {private[0]}."
        fix = f"Run `git rm -r --cached {FOLDER}`, then `git add {FOLDER}/config.json`."
        yield Finding("git", "warn", message, fix)
    yield from _check_default_branches(workspace)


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


def check_sessions(workspace: Workspace) -> Iterator[Finding]:
    folder = workspace.state() if os.path.lexists(workspace.state()) else workspace.root
    if not (workspace.contains(folder) and os.path.isdir(folder) and os.access(folder, os.W_OK)):
        fix = "Make it a folder inside the project that you can write to."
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
