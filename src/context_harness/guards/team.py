"""Paths in `guards.protected`, commands in `guards.deny`, and the person's rules that add to either.

A clone can bring any text in those settings, so a reason never quotes one. It does quote a rule, which no clone brings.
"""

import os
import re
import sys
from collections.abc import Iterable

from context_harness.base.errors import HarnessError
from context_harness.base.text import code, shorten
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.config import Config
from context_harness.config.rules import Rule, load_rules
from context_harness.shell import family_of, has_words, program_name, split_words

_WAY_OUT = "Do not try another way. If it is needed, have the user do it, or change that setting."
_SHORT_VERBS = {"i": "install", "un": "uninstall", "t": "test"}


def protected_among(config: Config, paths: Iterable[str]) -> list[str]:
    """Return those of the paths that are protected, as the project names them."""
    paths = list(paths)
    rules = [path for path in paths if _holds_rules(config.workspace, path)]
    return rules + _matching(config.workspace, config.guards.protected, paths)


def _holds_rules(workspace: Workspace, path: str) -> bool:
    if not path.endswith("rules.md"):
        return False
    files = (os.path.realpath(workspace.rules_file(user)) for user in (False, True))
    return os.path.realpath(workspace.path(path)) in files


def _matching(workspace: Workspace, protected: Iterable[str], paths: list[str]) -> list[str]:
    patterns = [_fold(_as_git_writes_it(pattern)) for pattern in protected]
    # A path that lacks the longest plain part of every pattern matches none, and then pathspec need not be loaded.
    plain_parts = [max(re.split(r"[*?/!\\]|\[.*\]", pattern), key=len) for pattern in patterns]
    names = dict.fromkeys(name for path in paths for name in _names(workspace, path))
    candidates = [name for name in names if any(part in _fold(name) for part in plain_parts)]
    if not candidates:
        return []
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    for pattern in patterns:
        try:
            spec += GitIgnoreSpec.from_lines([pattern])
        except ValueError:  # Git, too, lets a malformed pattern match nothing.
            continue
    return [name for name in candidates if spec.match_file(_fold(name))]


def _names(workspace: Workspace, path: str) -> list[str]:
    """Return what the project calls a path: a link has two names, and a folder's ends in a slash."""
    folder, last = os.path.split(workspace.path(path))
    try:
        parent = workspace.relative(folder)
        names = [parent and f"{parent}/{last}".removeprefix("./"), workspace.relative(path)]
    except OSError:  # A link that may not be read, as in /proc.
        return []
    ending = "/" if os.path.isdir(workspace.path(path)) else ""
    return [name + ending for name in names if name and _is_the_projects(name)]


def _fold(text: str) -> str:
    return text if sys.platform == "linux" else text.lower()


def _is_the_projects(path: str) -> bool:
    """`*.lock` is not meant for git's files, nor for ours."""
    is_state = path.startswith(f"{FOLDER}/") and not path.startswith(f"{FOLDER}/config")
    return path != "." and ".git" not in path.split("/") and not is_state


def protected_reason(config: Config, changer: str, path: str) -> str:
    workspace, change = config.workspace, f"{changer} would change {shorten(path, 300)}"
    if _holds_rules(workspace, path):
        return f"{change}, which only the user edits. To add a rule, run `harness-cli remember` with their exact words."
    for rule in _rules(workspace):
        if _matching(workspace, rule.protect, [path]):
            return f"{change}, {_against(workspace, rule)}"
    return f"{change}, which this project protects (guards.protected). {_WAY_OUT}"


def _rules(workspace: Workspace) -> list[Rule]:
    try:
        return load_rules(workspace)
    except HarnessError:  # The team's settings still hold.
        return []


def _against(workspace: Workspace, rule: Rule) -> str:
    from context_harness.work.rules import cleaned

    quote = shorten(cleaned(workspace, rule.text), 500)
    return f'against the user\'s rule {rule.number}: "{quote}". Follow the rule, or ask the user.'


def _forms_of(command: list[str]) -> list[list[str]]:
    """Return a command as given and by its usual names: `pip3` and `pip` for `pip3.12`, `npm install` for `npm i`."""
    name, rest = program_name(command[0]), command[1:]
    usual = [family_of(name), *rest]
    if name == "docker-compose":
        usual.insert(1, "compose")
    elif usual[0] == "py":
        usual[0] = "python"
    elif name in ("npm", "pnpm", "bun"):
        usual = [_SHORT_VERBS.get(word, word) for word in usual]
    return [[name, *rest], [re.sub(r"\.\d+$", "", name), *rest], usual]


def denied_reason(config: Config, arguments: list[str]) -> str:
    """Say why a program may not run with these arguments, or return an empty string."""
    forms = _forms_of(arguments)
    for denied in config.guards.deny:
        # A rule is taken as written: whoever denies `pip2` or `docker-compose` wants the usual name instead.
        program, *words = split_words(denied.replace("\\", "/")) or [""]
        if any(form[0] == program_name(program) and has_words(form, [[word] for word in words]) for form in forms):
            command = code(" ".join(arguments), 200)
            for rule in _rules(config.workspace):
                if denied in rule.deny:
                    return f"Running {command} goes {_against(config.workspace, rule)}"
            return f"This project does not let an assistant run {command} (guards.deny). {_WAY_OUT}"
    return ""


def _as_git_writes_it(pattern: str) -> str:
    """People also write ./db and db\\migrations, which git would match with nothing."""
    pattern = re.sub(r"\\(?=\w|$)", "/", pattern)
    return re.sub(r"^(!?)\./", r"\1/", pattern)
