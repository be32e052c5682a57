"""`rules.md`: each list item is one of the person's rules. Headings and prose around them are theirs, and stay.

- we use pnpm here, never npm
  - deny: `npm install`
"""

import json
import os
import re
import time
from contextlib import suppress

from context_harness.base.errors import HarnessError
from context_harness.base.files import Lock, read_bytes, write_atomic
from context_harness.base.hints import NamedTuple
from context_harness.base.text import code, decode, id_from, json_object, without_escapes
from context_harness.base.workspace import Workspace
from context_harness.config.settings import Config

RULES_BYTES = 2_000
MODELS_CALL = "models-call"  # in the cache, from the hook before a model's `remember` or `forget` to the one after
_ITEM = r"(?:[-*+•–]|\d+[.)])\s+(.*)"
_GUARD = r"(?i)(deny|protect)\s*:\s*(.+)"
_NO_RULES = r"(?ms)<!--.*?-->|^(```+|~~~+).*?^\1"  # comments and code blocks
_LOCK_SECONDS = 5


class Rule(NamedTuple):
    text: str
    deny: tuple[str, ...] = ()  # as in guards.deny
    protect: tuple[str, ...] = ()  # as in guards.protected
    user: bool = False  # it holds in every project
    number: int = 0  # It never comes to mean another rule.
    numbered: float = 0  # when it was given that
    lines: tuple[int, ...] = ()  # where it stands in its file, counted from 0


def load_rules(workspace: Workspace) -> list[Rule]:
    """Return the rules to show to someone. A new rule's number is saved, so that it stays the same."""
    if not workspace.rules_files():
        return []
    return _numbered(workspace, _unnumbered(workspace))


def _unnumbered(workspace: Workspace) -> list[Rule]:
    """Return the project's rules, then the user's."""
    rules: list[Rule] = []
    for user in (False, True):
        if text := _read(workspace.rules_file(user)):
            rules += (rule._replace(user=user) for rule in _parse(text))
    return rules


def _numbered(workspace: Workspace, rules: list[Rule]) -> list[Rule]:
    """rule-numbers.json lists every rule that this project has seen, and when. The third in that list is rule 3."""
    path = os.path.join(os.path.dirname(workspace.rules_file()), "rule-numbers.json")
    stored = {}
    with suppress(OSError):
        stored = json_object(read_bytes(path)) or {}
    keys = [id_from(f"{rule.user} {rule.text}".encode()) for rule in rules]
    seen: dict[str, float] = {}
    for key, when in stored.items():
        if key not in keys:  # It was dropped or reworded. If it comes back, it is a new rule.
            key = f"gone {len(seen)}"
        seen[key] = when if isinstance(when, float) else 0.0
    for key in keys:
        seen.setdefault(key, time.time())
    if seen != stored and not workspace.is_read_only:
        with suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            write_atomic(path, json.dumps(seen), 0o600)
    numbers = {key: number for number, key in enumerate(seen, 1)}
    return [rule._replace(number=numbers[key], numbered=seen[key]) for rule, key in zip(rules, keys, strict=True)]


def with_rules(config: Config) -> Config:
    """Return the settings with the guards that the rules add."""
    rules = _unnumbered(config.workspace)
    deny = (*config.guards.deny, *(words for rule in rules for words in rule.deny))
    protected = (*config.guards.protected, *(pattern for rule in rules for pattern in rule.protect))
    return config._replace(guards=config.guards._replace(deny=deny, protected=protected))


def may_change_rules(command: str) -> bool:
    return "remember:" in command or ("harness" in command and (" remember" in command or " forget" in command))


def other_lines(path: str) -> list[int]:
    """Return the numbers of the lines that hold prose, which a person may have meant as a rule."""
    text = _read(path)
    used = {place for rule in _parse(text) for place in rule.lines}
    lines = enumerate(_visible_lines(text))
    return [place + 1 for place, line in lines if line.strip() and not _is_layout(line) and place not in used]


def rewrite(workspace: Workspace, rule: Rule, drop: bool = False) -> None:
    """Add a rule or its new guards, or drop it. No other line changes."""
    path = os.path.realpath(workspace.rules_file(rule.user))  # It may be a link into the person's dotfiles.
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with Lock(f"{path}.lock", _LOCK_SECONDS):
        text = _read(path).rstrip() or "# Rules\n"
        lines = text.split("\n")
        old = next((each for each in _parse(text) if each.text == rule.text), None)
        if old and drop:
            lines = [line for place, line in enumerate(lines) if place not in old.lines]
        elif old:
            end = old.lines[-1] + 1
            lines[end:end] = _guard_lines(rule, old)
        elif not drop:
            lines += [f"- {rule.text}", *_guard_lines(rule, Rule(""))]
        write_atomic(path, "\n".join(lines) + "\n", 0o600, durable=True)


def _guard_lines(rule: Rule, old: Rule) -> list[str]:
    lines = [f"  - deny: {code(words, RULES_BYTES)}" for words in rule.deny if words not in old.deny]
    return lines + [f"  - protect: {code(path, RULES_BYTES)}" for path in rule.protect if path not in old.protect]


def _read(path: str) -> str:
    try:
        return decode(read_bytes(path))
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise HarnessError(f"Your rules in {path} cannot be read: {error.strerror}. Repair or remove it.") from error


def _parse(text: str) -> list[Rule]:
    rules: list[Rule] = []
    depth, is_open = 0, False  # the indentation of the last rule, and whether a line may still belong to it
    for place, line in enumerate(_visible_lines(text)):
        words = " ".join(line.split())
        indentation = len(line) - len(line.lstrip())
        if item := re.fullmatch(_ITEM, words):
            words = item[1]
        if not words:
            continue
        if _is_layout(line):
            is_open = False
        elif is_open and indentation > depth:
            rules[-1] = _continued(rules[-1], words, place)
        elif item:
            rules.append(Rule(words, lines=(place,)))
            depth, is_open = indentation, True
        elif is_open and rules[-1].lines[-1] == place - 1:  # An editor wrapped a long line.
            rules[-1] = _continued(rules[-1], words, place)
        else:
            is_open = False
    return rules


def _continued(rule: Rule, words: str, place: int) -> Rule:
    rule = rule._replace(lines=(*rule.lines, place))
    guard = re.fullmatch(_GUARD, words)
    if not guard:
        return rule._replace(text=f"{rule.text} {words}")
    values = [span.strip() for _, span in re.findall(r"(`+)(.+?)\1", guard[2])] or [guard[2].strip("\"'“”")]
    if guard[1].lower() == "deny":
        return rule._replace(deny=(*rule.deny, *values))
    # An exception would lift what the team's config protects.
    return rule._replace(protect=(*rule.protect, *(value for value in values if not value.startswith("!"))))


def _visible_lines(text: str) -> list[str]:
    visible = re.sub(_NO_RULES, lambda hidden: "\n" * hidden[0].count("\n"), text)
    return without_escapes(visible).replace("\0", "").expandtabs(4).split("\n")


def _is_layout(line: str) -> bool:
    """Tell a heading, a ruler or an empty item."""
    return line.startswith("#") or not line.strip(" -*_=")
