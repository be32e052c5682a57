"""From a config file's text to checked values, or to an error that names the line."""

import json
import re

from context_harness.base.errors import HarnessError
from context_harness.base.hints import Any
from context_harness.config.settings import GUARDS, MAX_BUDGET, MIN_BUDGET, Config

_MODES = ("block", "warn", "off")
_GUARD_MODES = [f"guards.{guard}" for guard in GUARDS]
_RANGES: dict[str, tuple[float, float]] = {
    "budget": (MIN_BUDGET, MAX_BUDGET),
    "context_sources.max_files": (1, 200),
    "ollama.window": (1024, 131_072),
    **{f"{section}.timeout": (0.01, 3600) for section in ("ollama", "openai", "bedrock")},
}
_WHOLE_NUMBERS = ("budget", "context_sources.max_files", "ollama.window", "sculpt.max_tokens")
_SETTINGS = {name: value for name, value in Config._field_defaults.items() if name != "warnings"}
_SECTIONS = {name: value._asdict() for name, value in _SETTINGS.items() if hasattr(value, "_asdict")}
_DEFAULTS = {name: value for name, value in _SETTINGS.items() if name not in _SECTIONS} | {
    f"{section}.{name}": value for section, values in _SECTIONS.items() for name, value in values.items()
}
_COMMENT_KEYS = ("$", "//", "_")
_QUOTES = "\"'‘’“”"
_NO_COMMENTS = 'JSON allows no comments. Remove it, or make it a key that starts with "//"'
_BY_NEXT_CHARACTER = {
    "/": _NO_COMMENTS,
    "#": _NO_COMMENTS,
    "`": "this is a Markdown fence. Remove it, and the one that closes it",
    "\xa0": "this is a no-break space, as copied from a web page. Type a plain one",
    **dict.fromkeys("'‘’“”", 'JSON needs straight double quotes, as in "mock"'),
}
# What must hold even in a broken file: the settings that protect something or switch something off.
_SAFEGUARDS = (
    *(key for key in _DEFAULTS if key.startswith("guards.")),
    *("user_hooks", "handoff.auto", "mcp.disabled_tools", "context_sources.recent_diffs"),
)
# A comment, a string in any quotes, a bare word or a sign.
_TOKEN = r"""(?P<comment>(?://|#).*|/\*[\s\S]*?\*/)|"(?:\\.|[^"\n])*"|'[^'\n]*'|[“‘][^”’\n]*[”’]|[\w.-]+|[][{}:=]"""


class _Members(list[tuple[str, Any]]):
    """A JSON object with its repeated keys kept."""


class ConfigFile:
    """One file's settings in `values`, under dotted names such as `guards.done`."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self.values: dict[str, Any] = {}
        self.warnings: list[str] = []
        self._position = 0  # of the key that is being read
        try:
            document = json.loads(self.text.rstrip() or "{}", object_pairs_hook=_Members)
        except json.JSONDecodeError as error:
            raise HarnessError(f"{name}, {_syntax_mistake(error)}") from None
        except (RecursionError, ValueError):
            document = None
        if not isinstance(document, _Members):
            raise HarnessError(f'{name}, line 1: expected an object, such as {{"orchestrator": "mock"}}.')
        self._take(document, "")

    def _take(self, members: _Members, prefix: str) -> None:
        for written, value in members:
            key = prefix + written.strip().lower()
            self._position = max(self._position, self.text.find(f'"{written}"', self._position + 1))
            if value is None or written.startswith(_COMMENT_KEYS):
                continue
            if key in self.values:
                raise self._error(f'"{key}" is set twice. Remove one.')
            if key in _SECTIONS:
                if not isinstance(value, _Members):
                    raise self._error(f'"{key}" must be an object, with {", ".join(_SECTIONS[key])}.')
                self._take(value, key + ".")
            elif key in _DEFAULTS:
                try:
                    self.values[key] = _checked(key, value)
                except ValueError as expected:
                    raise self._error(f'"{key}" must be {expected}.') from None
            elif meant := _nearest_key(key):
                raise self._error(f'"{written}" is not a setting. Did you mean "{meant}"?')
            else:  # A teammate's newer release may have written it.
                self.warnings.append(str(self._error(f'"{key}" is not a setting of this release, and was ignored.')))

    def _error(self, problem: str) -> HarnessError:
        line = self.text.count("\n", 0, self._position) + 1
        return HarnessError(f"{self.name}, line {line}: {problem}")


def safeguards_in(text: str) -> dict[str, Any]:
    """Pick the safeguards out of a file that is no valid config, and perhaps no JSON."""
    tokens = [token[0] for token in re.finditer(_TOKEN, text) if not token["comment"]]
    values: dict[str, Any] = {}
    for at, sign in enumerate(tokens[1:-1], start=1):
        name = _unquoted(tokens[at - 1]).strip().lower()
        if sign not in (":", "=") or name.startswith(_COMMENT_KEYS):
            continue
        key, word = _nearest_key(name), _unquoted(tokens[at + 1]).strip().lower()
        if key not in _SAFEGUARDS or word in ("null", "{"):
            continue
        if isinstance(_DEFAULTS[key], tuple):
            values[key] = values.get(key, ()) + _strings(key, _listed(tokens[at + 1 :]))
        elif isinstance(_DEFAULTS[key], bool):
            values[key] = values.get(key, True) and word in ("true", "yes", "on", "1")
        elif word in _MODES:
            values[key] = word
    return values


def _listed(tokens: list[str]) -> list[str]:
    """Return the strings of the list that the tokens begin with, or their first string."""
    if tokens[0] != "[":
        tokens = tokens[:1]
    strings = []
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        if token in ("]", "}") or following == ":":
            break
        if token[0] in _QUOTES:
            strings.append(_unquoted(token))
    return strings


def _unquoted(token: str) -> str:
    text = token.strip(_QUOTES)
    if token.startswith('"'):
        try:
            text = json.loads(token)
        except ValueError:  # a lone backslash
            pass
    return text.replace("\0", "")


def _syntax_mistake(error: json.JSONDecodeError) -> str:
    """Return the place and the cause. The parser's own words say only what it expected instead."""
    text, position = error.doc, error.pos
    before, found = text[:position].rstrip(), text[position : position + 1]
    cause = _BY_NEXT_CHARACTER.get(found) or f"this is not valid JSON ({error.msg.removesuffix(' at')}). Correct it"
    if "trailing comma" in error.msg or (before.endswith(",") and found in ("}", "]")):
        position, cause = text.rindex(",", 0, position + 1), "JSON allows no trailing comma. Remove it"
    elif "escape" in error.msg:
        cause = "a backslash has to be doubled in JSON. In a path, write / instead"
    elif "','" in error.msg and found == '"':
        cause = "a comma is missing before this. Add it"
    place = json.JSONDecodeError(cause, text, position)
    return f"line {place.lineno}, column {place.colno}: {cause}."


def _nearest_key(key: str) -> str:
    """Return the setting that was probably meant, in any section but preferably its own, or ""."""
    from difflib import get_close_matches

    section, _, name = key.rpartition(".")
    own_section_last = sorted([*_DEFAULTS, *_SECTIONS], key=lambda other: other.rpartition(".")[0] == section)
    by_name = {other.rpartition(".")[2]: other for other in own_section_last}
    return next((by_name[match] for match in get_close_matches(name, by_name, n=1, cutoff=0.72)), "")


def _checked(key: str, value: object) -> object:
    """Return a value in the form of its default. Raise ValueError with what it should have been."""
    default = _DEFAULTS[key]
    if isinstance(default, tuple):
        return _strings(key, value)
    if isinstance(default, str):
        return _string(key, value)
    if not isinstance(default, bool):
        return _number(key, value)
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _string(key: str, value: object) -> str:
    if key in _GUARD_MODES:
        if (mode := str(value).strip().lower()) not in _MODES:
            raise ValueError(f"one of {', '.join(_MODES)}")
        return mode
    if not isinstance(value, str) or "\0" in value:
        raise ValueError("a string")
    if key == "orchestrator":
        value = value.lower()
    return value.strip()


def _strings(key: str, value: Any) -> tuple[str, ...]:
    items = value if type(value) is list else [value]
    if not all(isinstance(item, str) and "\0" not in item for item in items):
        raise ValueError("a list of strings")
    if key in ("guards.checks", "guards.deny"):
        # A command copied from a web page would never match the one that is run.
        items = [item.replace("\xa0", " ") for item in items]
    return tuple(item.strip() for item in items if item.strip())


def _number(key: str, value: Any) -> object:
    low, high = _RANGES.get(key, (0, 10**12))
    expected = f"number from {low:,} to {high:,}"
    if isinstance(value, str):
        expected += ", without quotes"
    is_in_range = type(value) in (int, float) and low <= value <= high
    if key in _WHOLE_NUMBERS:
        if not is_in_range or value % 1:
            raise ValueError(f"a whole {expected}")
        return int(value)
    if not is_in_range:
        raise ValueError(f"a {expected}")
    return value
