"""For each assistant: are its files in place, do its hook lines run, and has it fired them?"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import getitem

from context_harness import __version__
from context_harness.assistants import ASSISTANTS
from context_harness.assistants.hook_log import last_fired, puzzles
from context_harness.base.errors import HarnessError
from context_harness.base.findings import Finding
from context_harness.base.text import age
from context_harness.base.workspace import Workspace
from context_harness.config import LOCAL_FILE, Config
from context_harness.install import team_config
from context_harness.install.doctor.lines import check_desktop_path, check_lines, check_version
from context_harness.install.hook_entries import Hooks
from context_harness.install.init import parts_of, set_up_in
from context_harness.install.jsonc import loads
from context_harness.install.lines import NAME, Program, program_of
from context_harness.install.parts import Part
from context_harness.install.plan import InstallPlan, UserPlan


def check_assistants(config: Config) -> Iterator[Finding]:
    plans: list[InstallPlan] = [UserPlan()]
    if not config.workspace.is_home:
        plans.insert(0, InstallPlan(config.workspace))
    checkups = [_Checkup(plan, name) for plan in plans for name in set_up_in(plan)]
    serving = [checkup for checkup in checkups if not (checkup.plan.is_for_user and _why_no_user_hooks(config))]
    for name in ASSISTANTS:
        if own := [checkup for checkup in checkups if checkup.name == name]:
            for checkup in own:
                yield from checkup.findings()
            yield from _check_off_switches(plans, name)
            yield from check_version(name, own[0].setup)
        else:
            yield Finding(name, "ok", f"Not set up. `{NAME} init --user --assistant {name}` adds it.")
        if own_serving := [checkup for checkup in own if checkup in serving]:
            yield from _check_use(config, own_serving)
        yield from _check_payloads(config, name)

    if not checkups:
        message = "No assistant is set up, so /harness is not available and no guard is enforced."
        yield Finding("hooks", "warn", message, f"Run `{NAME} init --user`, or for a team `{NAME} init`.")
    elif len(serving) < len(checkups):
        yield Finding("hooks", "ok", f"Those of `init --user` record nothing here: {_why_no_user_hooks(config)}.")
    by_full_path = {checkup.name for checkup in serving if checkup.plan.is_for_user}
    if any(NAME in map(program_of, checkup.lines) for checkup in serving if checkup.name not in by_full_path):
        yield from check_desktop_path()


def _why_no_user_hooks(config: Config) -> str:
    if config.workspace.is_home or not (config.workspace.has_git or config.workspace.is_parent):
        return "this folder is no project in git"
    if not config.user_hooks:
        return f'"user_hooks" is false, which {LOCAL_FILE} can override'
    return ""


def _check_off_switches(plans: list[InstallPlan], name: str) -> Iterator[Finding]:
    """A switch in the user's settings stops the project's hooks too, and the other way round."""
    for plan in plans:
        for path, key, value in plan.setup(name).off_switches:
            with suppress(HarnessError, KeyError, TypeError):
                if reduce(getitem, key.split("."), loads(plan.read(path) or "{}")) is value:
                    yield Finding(name, "warn", f"{path} switches all hooks off.", f"Remove {key} there.")


def report(workspace: Workspace) -> dict[str, object]:
    """Return which events have arrived from each assistant, and the shapes of those that we did not understand."""
    fired = last_fired(workspace)
    assistants = {}
    for name in ASSISTANTS:
        arrived, not_understood = sorted(fired.get(name, {})), puzzles(workspace, name)
        if arrived or not_understood:
            assistants[name] = {"arrived": arrived, "not_understood": not_understood}
    return {"version": __version__, "system": sys.platform, "assistants": assistants}


def _check_payloads(config: Config, name: str) -> Iterator[Finding]:
    by_problem: dict[str, list[str]] = {}
    for puzzle in puzzles(config.workspace, name):
        by_problem.setdefault(puzzle["problem"], []).append(f"{puzzle['event']} {puzzle['tool']}".strip())
    for problem, kinds in by_problem.items():
        message = f"Not understood ({problem}): {', '.join(sorted(kinds))}."
        if problem in ("unknown tool", "no conversation id"):  # Most such tools only list files or wait.
            yield Finding(name, "ok", message)
        else:
            yield Finding(name, "warn", message, f"Put what `{NAME} doctor --report` prints in a bug report.")


def _check_use(config: Config, checkups: "list[_Checkup]") -> Iterator[Finding]:
    """Only a hook that has fired shows that the assistant runs it: Codex, for one, skips a changed hook in silence."""
    name, approval = checkups[0].name, checkups[0].setup.approval
    fired = last_fired(config.workspace).get(name)
    if not fired:
        yield Finding(name, "ok", f"No hook has fired yet in this project, so none is known to work. {approval}")
    else:
        latest_first = sorted(fired, key=lambda event: fired[event], reverse=True)
        times = ", ".join(f"{event} {age(time.time() - fired[event])}" for event in latest_first)
        message = f"Last fired: {times}."
        if max(fired.values()) < min(checkup.changed_at() for checkup in checkups):
            message += f" None has fired since its settings changed. {approval}"
        yield Finding(name, "ok", message)
    if all(checkup.is_minimal for checkup in checkups):
        return
    row = ASSISTANTS[name]
    if row.unread_edits_aside and config.guards.unread_edits != "off":
        yield Finding(name, "ok", f"The unread-edits guard stands aside: {row.unread_edits_aside}")
    for guard, limit in row.guard_limits:
        yield Finding(name, "ok", f"A limit of the {guard} guard: {limit}")


class _Checkup:
    """One assistant's files, in the project or in the user's own folder."""

    def __init__(self, plan: InstallPlan, name: str) -> None:
        self.plan, self.name, self.setup = plan, name, plan.setup(name)
        lines = []
        needed_by = []  # for each installed event, the features that need it
        for part in parts_of(name, plan):
            with suppress(HarnessError):
                lines += part.lines()
                if isinstance(part, Hooks):
                    needed_by += [part.file.events.get(event, {}) for event in part.states(())]
        self.lines = list(dict.fromkeys(lines))
        self.is_minimal = bool(needed_by) and all("prompt" in features for features in needed_by)
        self.init = f"`{NAME} init{plan.flag} --assistant {name}{' --minimal' if self.is_minimal else ''}`"
        try:
            self.features = team_config.features(plan, self.is_minimal)
        except HarnessError:  # The broken config has its own finding.
            self.features = {"prompt", "journal", "commands", "edits"}

    def findings(self) -> Iterator[Finding]:
        # The files are judged by the program that they name. Whether that is the right one is a finding of its own.
        program = next(filter(os.path.isabs, map(program_of, self.lines)), NAME)
        parts = parts_of(self.name, self.plan, Program(program))
        problems = [finding for part in parts for finding in self._check_part(part)]
        yield from problems
        if not problems:
            roles = dict.fromkeys(part.role for part in parts if part.states(self.features))
            where = " for every project" if self.plan.is_for_user else ""
            message = f"Up to date{where}: {', '.join(roles)}."
            if self.is_minimal:
                message += " It has the prompt hook alone, so no guards."
            yield Finding(self.name, "ok", message)
        yield from check_lines(self.plan, self.name, self.lines, self.init)

    def changed_at(self) -> float:
        paths = (self.plan.workspace.path(file.path) for file in self.setup.hook_files)
        return max((os.path.getmtime(path) for path in paths if os.path.exists(path)), default=0)

    def _check_part(self, part: Part) -> Iterator[Finding]:
        try:
            problems = list(part.problems(self.features))
        except HarnessError as error:
            fix = f"Correct that, then run {self.init}."
            yield Finding(self.name, "fail" if part.role == "hooks" else "warn", f"{part.path}: {error}.", fix)
            return
        is_linked = not self.plan.is_for_user and self.plan.resolve(part.path) != part.path
        if is_linked and part.role == "hooks" and not self.setup.takes_links:
            yield Finding(self.name, "fail", f"{part.path} is behind a link, so it is not loaded.", "Make it a copy.")
        for state, problem in problems:
            fix = {
                "changed": f"Nothing, if you meant it. To get ours, remove it and run {self.init}.",
                "foreign": f"Rename it, then run {self.init}.",
            }.get(state, f"Run {self.init}.")
            is_fatal = state == "missing" and "missing" in part.states(["prompt"]).values()
            yield Finding(self.name, "fail" if is_fatal else "warn", problem, fix)
