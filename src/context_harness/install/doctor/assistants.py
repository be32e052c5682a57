"""For each assistant: are its files in place, do its hook lines run, and has it fired them?"""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.hook_log import last_fired
from context_harness.assistants.setup import Feature, load_setup
from context_harness.base.errors import HarnessError
from context_harness.base.findings import Finding
from context_harness.base.text import age
from context_harness.config import Config
from context_harness.install import team_config
from context_harness.install.detect import is_set_up
from context_harness.install.doctor.lines import check_lines
from context_harness.install.jsonc import loads
from context_harness.install.lines import NAME, Program, program_of
from context_harness.install.parts import Hooks, Part, parts_of, problems_of
from context_harness.install.plan import Plan, State


def check_assistants(config: Config) -> Iterator[Finding]:
    plan = Plan(config.workspace)
    set_up = [name for name in ASSISTANTS if is_set_up(plan, name)]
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
        self.lines = _installed_lines(plan, name)
        # The files are judged by the program that they name. Whether that is the right one is a finding of its own.
        programs = [path for path in map(program_of, self.lines) if os.path.isabs(path)]
        self.parts = parts_of(name, plan, Program(programs[0] if programs else NAME))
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
        yield from check_lines(self.config.workspace, self.name, self.lines, self.init)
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
        installed = [
            part.entries.file.events.get(event, {})
            for part in self.parts
            if isinstance(part, Hooks)
            for event, state in self._states(part, ["prompt"]).items()
            if state != "missing"
        ]
        return bool(installed) and all("prompt" in features for features in installed)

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
        for state, problem in problems_of(part, states):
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
                setting = loads(self.plan.read(path) or "{}")
            except HarnessError:
                continue
            for key in keys:
                setting = setting.get(key) if isinstance(setting, dict) else None
            if setting is value:
                yield Finding(self.name, "warn", f"{path} switches all hooks off.", f"Remove {'.'.join(keys)} there.")

    def _check_firings(self) -> Finding:
        fired = last_fired(self.config.workspace).get(self.name)
        if not fired:
            return Finding(self.name, "ok", f"No hook has fired yet. {self.setup.approval}")
        latest_first = sorted(fired, key=lambda event: fired[event], reverse=True)
        times = (f"{event} {age(time.time() - fired[event])}" for event in latest_first)
        return Finding(self.name, "ok", f"Last fired: {', '.join(times)}.")


def _installed_lines(plan: Plan, name: str) -> list[str]:
    lines = []
    for part in parts_of(name, plan, Program(NAME)):
        with suppress(HarnessError):
            lines += part.lines(plan)
    return list(dict.fromkeys(lines))
