"""Check a project's set-up. Nothing is changed, and each problem comes with its fix."""

import json
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.findings import Finding
from context_harness.base.text import age, count, shorten
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.config import LOCAL_FILE, TEAM_FILE, Config, config_despite_mistakes, read_config, settings_in
from context_harness.config.settings import GUARDS, GuardSettings
from context_harness.faults import recent_faults
from context_harness.index.storage import index_health
from context_harness.install.doctor.assistants import check_assistants
from context_harness.install.init import set_up_in
from context_harness.install.plan import InstallPlan, UserPlan
from context_harness.install.texts import IGNORE_FILE, ignores_our_folder
from context_harness.orchestrators.choose import check_orchestrator
from context_harness.record import Record
from context_harness.record.files import own_files
from context_harness.redact import redact
from context_harness.work import all_work
from context_harness.work.view import SESSION_VIEW, would_be_published

_FAULT_DAYS = 7
_FAULTS_SHOWN = 5
_LEAST_FREE_BYTES = 1_000_000
_SLOW_GIT_SECONDS = 1  # about the share of a prompt's time that git may take
_STRENGTH = ("off", "warn", "block")


def examine(workspace: Workspace) -> list[Finding]:
    if workspace.is_home:
        warning = Finding("project", "warn", "This folder is not a project.", "Run this in your project's folder.")
        if set_up_in(UserPlan()):
            return [warning, *check_assistants(Config(workspace))]
        return [warning]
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
        *check_sessions(config),
        *check_ignore_rules(workspace),
        *check_assistants(config),
        *check_faults(workspace),
    ]


def check_config(config: Config) -> Iterator[Finding]:
    files = [os.path.basename(name) for name in (TEAM_FILE, LOCAL_FILE) if os.path.exists(config.workspace.path(name))]
    yield Finding("config", "ok", f"Valid: {', '.join(files)}." if files else "None, so the defaults apply.")
    for warning in config.warnings:
        fix = "Remove it, or upgrade."
        if "`harness-cli trust`" in warning:
            fix = "Run `harness-cli trust` if you accept it, or else correct or remove the setting."
        yield Finding("config", "warn", warning, fix)


def check_guards(config: Config) -> Iterator[Finding]:
    guards = config.guards
    modes = ", ".join(f"{guard}={getattr(guards, guard)}" for guard in GUARDS)
    rules = f"{count(len(guards.deny), 'denied command')}, {count(len(guards.protected), 'protected pattern')}"
    checks = ", ".join(guards.checks) or "well-known test runners only"
    yield Finding("guards", "ok", f"Where an assistant runs their hooks: {modes}; {rules}; checks: {checks}.")
    overridden = settings_in(config.workspace, LOCAL_FILE)
    for name in (TEAM_FILE, LOCAL_FILE):
        for key, value in settings_in(config.workspace, name).items():
            decides = name == LOCAL_FILE or key not in overridden
            if decides and _weakens(key, value) and not own_files(config.workspace, config.workspace.path(name)):
                message = f"{name} comes with the repository, and weakens the guards: {key} is {json.dumps(value)}."
                fix = f"Correct it, or set {key} as you want it in an untracked {LOCAL_FILE}."
                yield Finding("guards", "warn", message, fix)


def _weakens(key: str, value: object) -> bool:
    guard = key.removeprefix("guards.")
    if guard in GUARDS:
        return _STRENGTH.index(str(value)) < _STRENGTH.index(getattr(GuardSettings(), guard))
    return key == "user_hooks" and not value


def check_git(workspace: Workspace) -> Iterator[Finding]:
    try:
        version = git.run(workspace.root, "--version").decode().strip()
        if workspace.is_parent:
            yield Finding("git", "ok", f"{version}. Each edit is also recorded in the repository that holds it.")
            return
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
    # The command guard protects a remote's default branch as last fetched, or else main and master.
    for remote in git.repository(workspace).remotes:
        branches = {reference.remote_head for reference in remote.refs}
        if branches and branches.isdisjoint(("HEAD", "main", "master")):
            message = f"The default branch of {remote.name} is unknown, so the guard allows a force-push to it."
            yield Finding("git", "warn", message, f"Run `git remote set-head {remote.name} --auto`.")


def _is_slow(workspace: Workspace) -> bool:
    try:
        git.status(workspace, _SLOW_GIT_SECONDS)
    except git.GitError as error:
        return isinstance(error, git.GitTimeout)
    return False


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
    tops = dict.fromkeys([workspace.path(FOLDER), workspace.record, workspace.own])
    paths = [*tops]
    for top in (top for top in tops if not os.path.islink(top)):
        paths += [os.path.join(folder, name) for folder, inner, files in os.walk(top) for name in inner + files]
    for path in sorted(filter(os.path.lexists, paths)):
        if os.path.islink(path) or not (os.path.isfile(path) or os.path.isdir(path)):
            first = os.path.relpath(path, workspace.root).replace(os.sep, "/")
            message = f"Our folder holds links or special files, such as {first}. Nothing is saved there."
            yield Finding("sessions", "warn", message, "Remove each link itself, not what it points to.")
            return


def check_sessions(config: Config) -> Iterator[Finding]:
    workspace = config.workspace
    folder = workspace.record
    if not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    is_link = os.path.islink(folder) and not workspace.has_git
    if is_link or not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        fix = "Make it a real folder, not a link, that you can write to. In an assistant's sandbox, this is expected."
        yield Finding("sessions", "fail", f"Nothing can be saved in {folder}.", fix)
        return
    disk = shutil.disk_usage(folder)
    if disk.total and disk.free < _LEAST_FREE_BYTES:  # Some network drives report no size at all.
        yield Finding("sessions", "fail", "The disk is full, so work is not being recorded.", "Free some space.")
    problems: list[str] = []
    times = [work.updated for work in all_work(Record(config), problems=problems)]
    for problem in problems[:_FAULTS_SHOWN]:
        yield Finding("sessions", "fail", problem, "Make that file readable to you, or upgrade context-harness.")
    if times:
        latest = age(time.time() - max(times))
        yield Finding("sessions", "ok", f"{len(times):,} kept in {workspace.record}, the last from {latest}.")
    elif not problems:
        yield Finding("sessions", "ok", "None yet.")


def check_ignore_rules(workspace: Workspace) -> Iterator[Finding]:
    """`init` did not add them before 0.3.0, and packaging tools read no other ignore file."""
    plan = InstallPlan(workspace)
    with plan.reporting(IGNORE_FILE):
        is_packaged = os.path.exists(workspace.path(SESSION_VIEW)) and would_be_published(workspace)
        if (is_packaged or set_up_in(plan)) and not ignores_our_folder(plan):
            message = f"{IGNORE_FILE} does not cover {FOLDER}/, so a package built here could publish your prompts."
            yield Finding("git", "warn", message, f"Run `harness-cli init`, or add the line /{FOLDER}/* yourself.")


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
        when = age(now - times[0])
        if len(times) > 1:
            when += f", {len(times)} times"
        log = workspace.state("cache/faults.json")
        fix = f"If it names no cause of yours, report it with {log}. Delete that file to clear it."
        yield Finding("faults", "warn", f"{where} ({when}): {message}", fix)
