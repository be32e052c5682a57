"""How an assistant describes its set-up. `init`, `uninstall` and `doctor` all work from this one description."""

import os
from collections.abc import Callable, Collection, Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from context_harness.assistants import ASSISTANTS

Feature = Literal[
    "prompt",  # /harness itself: all that --minimal keeps
    "journal",  # the record of the work, for handoffs and the "done" guard
    "commands",  # the command guard
    "edits",  # the guards against edits of unread and of protected files
    "protected",  # the second of those alone, where a hook for every edit is too intrusive to have by default
    "warm-up",  # loading a local model before the first prompt
]
# The shell that runs a hook on Windows. "sh" is Git Bash, or PowerShell on a machine that lacks it.
Shell = Literal["sh", "powershell", "cmd"]
ANY = ""  # the matcher that takes every tool


class Hook(NamedTuple):
    event: str
    matcher: str
    line: str
    seconds: int


class HookFile(NamedTuple):
    """A JSON file with our hooks under its "hooks" key, beside any of the user's own."""

    path: str
    events: Mapping[str, Mapping[Feature, str]]  # for each event, the features that need it and their matchers
    entry: Callable[[Hook], dict[str, Any]]
    required: Mapping[str, Any] = MappingProxyType({})  # other keys that the host needs
    defaults: Mapping[str, Any] = MappingProxyType({})  # other keys for a new file, never added to the user's
    user_defaults: Mapping[str, Any] = MappingProxyType({})  # those that differ in the user's own folder
    names_event: bool = False  # the line carries --event
    event_key: str = ""  # set where "hooks" is one list, and this key of an entry holds its event

    def matcher(self, event: str, features: Collection[Feature]) -> str | None:
        """Return the narrowest matcher that serves the features, or None if none needs the event."""
        needed = [matcher for feature, matcher in self.events.get(event, {}).items() if feature in features]
        if not needed:
            return None
        return ANY if ANY in needed else "|".join(needed)


class TextFile(NamedTuple):
    """A file that is wholly ours, rendered from templates/install/."""

    path: str
    template: str
    role: str  # what the host calls it: "skill", "rule"...
    feature: Feature = "prompt"
    event: str = ""  # set where the file is a single hook
    is_plug_in: bool = False  # the file is code that starts our hook itself, for every event
    is_for_user: bool = True  # the assistant also looks for it in the user's own folder


class UserFolder(NamedTuple):
    """Where an assistant keeps the user's own settings. It takes the place of the first folder in each of our paths."""

    default: str
    variable: str = ""  # the environment variable that moves it
    inside: str = ""  # its name in the folder that the variable names, unless it is that folder
    keeps_default: bool = False  # some of its programs ignore the variable, so both folders are in use

    @property
    def paths(self) -> list[str]:
        folders = []
        if self.variable and (moved := os.environ.get(self.variable)):
            folders.append(os.path.join(moved, self.inside))
        if self.keeps_default or not folders:
            folders.append(self.default)
        paths = [os.path.abspath(os.path.expanduser(folder)) for folder in folders]
        return list({os.path.realpath(path): path for path in paths}.values())  # One may be a link to the other.

    def places_of(self, project_path: str) -> list[str]:
        return [os.path.join(folder, *project_path.split("/")[1:]) for folder in self.paths]


class OffSwitch(NamedTuple):
    """A setting that stops all hooks."""

    path: str
    keys: tuple[str, ...]
    value: bool


class Setup(NamedTuple):
    hook_files: tuple[HookFile, ...]
    texts: tuple[TextFile, ...]
    approval: str  # what the user must still do in the assistant
    windows_shell: Shell
    user_folder: UserFolder
    user_approval: str = ""  # what is left to do after `init --user`, if that differs
    marks: tuple[str, ...] = ()  # signs that it is in use: glob patterns in the project, or under ~
    major_version: int = 0  # the latest that our files work with, where each major version needs its own
    shell_syntax: bool = True  # False where the exit code matters, or the line may run without a shell
    takes_links: bool = True  # it loads a project's hook file that is reached through a link
    instructions: tuple[str, ...] = ()  # the user's own instruction files, of which one gets our paragraph
    off_switches: tuple[OffSwitch, ...] = ()
    flags: tuple[str, ...] = ()  # for each hook line

    def for_user(self) -> "Setup":
        """Return the set-up in the user's own folder, which serves every project."""
        places_of = self.user_folder.places_of
        files = [file._replace(defaults={**file.defaults, **file.user_defaults}) for file in self.hook_files]
        texts = [text for text in self.texts if text.is_for_user]
        return self._replace(
            hook_files=tuple(file._replace(path=path) for file in files for path in places_of(file.path)),
            texts=tuple(text._replace(path=path) for text in texts for path in places_of(text.path)),
            approval=self.user_approval or self.approval,
            instructions=(),  # They would go to the model in every folder, project or not.
            off_switches=tuple(off._replace(path=path) for off in self.off_switches for path in places_of(off.path)),
            flags=("--user",),
        )


def load_setup(assistant: str) -> Setup:
    setup: Setup = ASSISTANTS[assistant].load("setup").SETUP
    return setup


def matching(hook: Hook) -> dict[str, str]:
    return {"matcher": hook.matcher} if hook.matcher else {}


def grouped_entry(hook: Hook, ticks_per_second: int = 1) -> dict[str, Any]:
    """Return the entry that Claude Code, Codex and Gemini CLI share."""
    handler = {"type": "command", "command": hook.line, "timeout": hook.seconds * ticks_per_second}
    return {**matching(hook), "hooks": [handler]}
