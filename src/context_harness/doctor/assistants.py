"""For each assistant: are its files in place, do its hook lines run, and has it fired them?"""

import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import product

from context_harness import __version__
from context_harness.assistants import ASSISTANTS
from context_harness.assistants.firings import last_fired
from context_harness.assistants.setup import Feature, load_setup
from context_harness.config import Config
from context_harness.doctor.findings import Finding
from context_harness.doctor.probe import answering_version
from context_harness.errors import HarnessError
from context_harness.install import jsonc, project, team_config
from context_harness.install.lines import NAME, Program, find_program, own_program, program_of, shell_of
from context_harness.install.parts import Part, parts_of
from context_harness.install.plan import Plan
from context_harness.install.stamps import State
from context_harness.text import age, count


def check_assistants(config: Config) -> Iterator[Finding]:
    plan = Plan(config.workspace)
    set_up = [name for name in ASSISTANTS if project.is_set_up(plan, name)]
    for name in ASSISTANTS:
        if name in set_up:
            yield from _Checkup(config, plan, name).findings()
        else:
            yield Finding(name, "ok", f"Not set up. `{NAME} init --assistant {name}` adds it.")
    if not set_up:
        yield Finding("hooks", "warn", "No assistant is set up, so /harness is not available.", f"Run `{NAME} init`.")


class _Checkup:
    def __init__(self, config: Config, plan: Plan, name: str) -> None:
        self.config, self.plan, self.name = config, plan, name
        self.setup = load_setup(name)
        # Files with the bare name are the team's: off PATH they are not outdated, though their lines will fail.
        self.parts = parts_of(name, plan, Program(NAME))
        if any(program_of(line) not in ("", NAME) for line in self._lines()):
            self.parts = parts_of(name, plan, find_program())
        self.is_minimal = self._has_only_the_prompt_hook()
        self.init = f"`{NAME} init --assistant {name}{' --minimal' if self.is_minimal else ''}`"

    def findings(self) -> Iterator[Finding]:
        features = self._features()
        problems = [finding for part in self.parts for finding in self._check_part(part, features)]
        yield from problems
        if not problems:
            roles = dict.fromkeys(part.role for part in self.parts if part.states(self.plan, features))
            minimal = " It has the prompt hook alone, so no guards." if self.is_minimal else ""
            yield Finding(self.name, "ok", f"Up to date: {', '.join(roles)}.{minimal}")
        yield from self._check_off_switches()
        yield from self._check_lines()
        yield self._check_firings()
        if (aside := ASSISTANTS[self.name].unread_edits_aside) and self.config.guards.unread_edits != "off":
            yield Finding(self.name, "ok", f"The unread-edits guard stands aside: {aside}")

    def _features(self) -> set[Feature]:
        try:
            return {"prompt"} if self.is_minimal else team_config.features(self.config.workspace)
        except HarnessError:  # The broken config has its own finding.
            return {"prompt", "journal", "commands", "edits"}

    def _has_only_the_prompt_hook(self) -> bool:
        """Tell an `init --minimal` from a full set-up that lost a file."""
        states = [self._states(part, ["prompt"]) for part in self.parts if part.role == "hooks"]
        events = [(file, event) for file, found in zip(self.setup.hook_files, states, strict=True) for event in found]
        has_any = any(state != "missing" for found in states for state in found.values())
        return has_any and all("prompt" in file.events.get(event, ()) for file, event in events)

    def _states(self, part: Part, features: Collection[Feature]) -> dict[str, State]:
        try:
            return part.states(self.plan, features)
        except HarnessError:
            return {}

    def _check_part(self, part: Part, features: Collection[Feature]) -> Iterator[Finding]:
        try:
            states = part.states(self.plan, features)
        except HarnessError as error:
            fix = f"Correct that, then run {self.init}."
            yield Finding(self.name, "fail" if part.role == "hooks" else "warn", f"{part.path}: {error}.", fix)
            return
        for state, problem in project.problems_of(part, states):
            fix = {
                "changed": f"Nothing, if you meant it. To get ours, remove it and run {self.init}.",
                "foreign": f"Rename it, then run {self.init}.",
                "newer": "Upgrade context-harness.",
            }.get(state, f"Run {self.init}.")
            is_fatal = state == "missing" and "missing" in self._states(part, ["prompt"]).values()
            yield Finding(self.name, "fail" if is_fatal else "warn", problem, fix)

    def _check_off_switches(self) -> Iterator[Finding]:
        for path, keys, value in self.setup.off_switches:
            try:
                setting = jsonc.loads(self.plan.read(path) or "{}")
            except HarnessError:
                continue
            for key in keys:
                setting = setting.get(key) if isinstance(setting, dict) else None
            if setting is value:
                yield Finding(self.name, "warn", f"{path} switches all hooks off.", f"Remove {'.'.join(keys)} there.")

    def _check_lines(self) -> Iterator[Finding]:
        """Run a line only if this program would write it: any other may be a cloned repository's own command."""
        installed = self._lines()
        if gone := [path for path in map(program_of, installed) if os.path.isabs(path) and not os.path.exists(path)]:
            yield Finding(self.name, "fail", f"Its hooks run {gone[0]}, which does not exist.", f"Run {self.init}.")
            return
        runnable = sorted(self._own_lines().intersection(installed))
        try:
            versions = {answering_version(self.config.workspace, line, shell_of(self.setup)) for line in runnable}
        except HarnessError as error:
            cause = "" if shutil.which(NAME) else f" {NAME} is not on PATH."
            fix = "Install context-harness again." if not cause else f"Put it on PATH, or run {self.init}."
            yield Finding(self.name, "fail", f"`{runnable[0]}` {error}.{cause}", fix)
            return
        if others := versions - {__version__}:
            message = f"Its hooks run release {min(others)}, and this is {__version__}."
            yield Finding(self.name, "warn", message, f"Upgrade or remove {shutil.which(NAME)}.")
        elif runnable:
            yield Finding(self.name, "ok", f"Ran {count(len(runnable), 'hook line')} with a test payload.")
        elif installed:
            message = f"Did not run `{installed[0]}`: this program would not write that line."
            yield Finding(self.name, "warn", message, f"Test it yourself, or run {self.init}.")

    def _own_lines(self) -> set[str]:
        events = ["", *(event for file in self.setup.hook_files for event in file.events)]
        events += [text.event for text in self.setup.texts]
        choices = product((Program(NAME), own_program()), events, (shell_of(self.setup), self.setup.windows_shell))
        return {program.line(self.name, self.setup, event, shell) for program, event, shell in choices}

    def _lines(self) -> list[str]:
        lines = []
        for part in self.parts:
            with suppress(HarnessError):
                lines += part.lines(self.plan)
        return list(dict.fromkeys(lines))

    def _check_firings(self) -> Finding:
        fired = last_fired(self.config.workspace).get(self.name)
        if not fired:
            return Finding(self.name, "ok", f"No hook has fired yet. {self.setup.approval}")
        times = (f"{event} {age(time.time() - fired[event])}" for event in sorted(fired, key=fired.__getitem__)[::-1])
        return Finding(self.name, "ok", f"Last fired: {', '.join(times)}.")
