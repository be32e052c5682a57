"""From a config file's bytes to checked values, or to an error that names the line."""

import json
import re
from typing import Any

from context_harness.config.settings import MAX_BUDGET, MIN_BUDGET, Config
from context_harness.errors import HarnessError

_MODES = ("block", "warn", "off")
_CHOICES = {"guards.commands": _MODES, "guards.unread_edits": _MODES, "guards.done": _MODES}
_RANGES = {
    "budget": (MIN_BUDGET, MAX_BUDGET),
    "context_sources.max_files": (1, 200),
    "ollama.window": (1024, 131_072),
    "ollama.timeout": (0.01, 3600),
    "bedrock.timeout": (0.01, 3600),
}
_WHOLE_NUMBERS = ("budget", "context_sources.max_files", "ollama.window", "sculpt.max_tokens")
_SETTINGS = {name: value for name, value in Config._field_defaults.items() if name != "warnings"}
_SECTIONS = {name: value._asdict() for name, value in _SETTINGS.items() if hasattr(value, "_asdict")}
_DEFAULTS = {name: value for name, value in _SETTINGS.items() if name not in _SECTIONS} | {
    f"{section}.{name}": value for section, values in _SECTIONS.items() for name, value in values.items()
}


class _Members(list[tuple[str, Any]]):
    """A JSON object with its repeated keys kept."""


class ConfigFile:
    """One file's settings in `values`, under dotted names such as `guards.done`."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self.values: dict[str, Any] = {}
        self.warnings: list[str] = []
        try:
            self.text = data.decode(json.detect_encoding(data))
            document = json.loads(self.text.rstrip() or "{}", object_pairs_hook=_Members)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise HarnessError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
        except json.JSONDecodeError as error:
            raise HarnessError(
                f"{name}, line {error.lineno}, column {error.colno}: {error.msg}. Correct it there: "
                "JSON needs double quotes and doubled backslashes, and allows no comments or trailing commas."
            ) from None
        except (RecursionError, ValueError):
            document = None
        if not isinstance(document, _Members):
            raise HarnessError(f'{name}, line 1: expected an object, such as {{"orchestrator": "mock"}}.')
        self._take(document, "")

    def _take(self, members: _Members, prefix: str) -> None:
        for written, value in members:
            key = prefix + written.strip().lower()
            if value is None or written.startswith(("$", "//", "_")):
                continue
            if key in _SECTIONS:
                if not isinstance(value, _Members):
                    raise self._error(written, f'"{key}" must be an object, with {", ".join(_SECTIONS[key])}.')
                self._take(value, key + ".")
            elif key not in _DEFAULTS:
                self._unknown(written, key)
            elif key in self.values:
                raise self._error(written, f'"{key}" is set twice. Remove one.')
            else:
                self.values[key] = self._checked(written, key, value)

    def _checked(self, written: str, key: str, value: Any) -> Any:
        default = _DEFAULTS[key]
        if isinstance(default, bool):
            expected, valid = "true or false", isinstance(value, bool)
        elif isinstance(default, tuple):
            value = [value] if isinstance(value, str) else value
            expected, valid = "a list of strings", type(value) is list and all(_is_text(item) for item in value)
            value = tuple(item.strip() for item in value if item.strip()) if valid else value
        elif isinstance(default, str):
            valid = _is_text(value)
            value = value.strip() if valid else value
            value = value.lower() if valid and (key in _CHOICES or key == "orchestrator") else value
            expected = "one of " + ", ".join(_CHOICES[key]) if key in _CHOICES else "a string"
            valid = valid and value in _CHOICES.get(key, (value,))
        else:
            low, high = _RANGES.get(key, (0, 10**12))
            whole = key in _WHOLE_NUMBERS
            expected = f"a {'whole ' * whole}number from {low:,} to {high:,}, without quotes"
            valid = type(value) in (int, float) and low <= value <= high and not (whole and value % 1)
            value = int(value) if valid and whole else value
        if not valid:
            raise self._error(written, f'"{key}" must be {expected}.')
        return value

    def _unknown(self, written: str, key: str) -> None:
        """Refuse a near miss, but let a stranger pass: a teammate's newer release may have written it."""
        from difflib import get_close_matches

        section, _, name = key.rpartition(".")
        known = sorted([*_DEFAULTS, *_SECTIONS], key=lambda other: other.rpartition(".")[0] == section)
        by_last_part = {other.rpartition(".")[2]: other for other in known}
        for match in get_close_matches(name, by_last_part, n=1, cutoff=0.72):
            raise self._error(written, f'"{key}" is not a setting. Did you mean "{by_last_part[match]}"?')
        self.warnings.append(str(self._error(written, f'"{key}" is not a setting of this release, and was ignored.')))

    def _error(self, written: str, problem: str) -> HarnessError:
        found = re.search(rf'"{re.escape(written)}"\s*:', self.text)
        line = self.text.count("\n", 0, found.start() if found else 0) + 1
        return HarnessError(f"{self.name}, line {line}: {problem}")


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value
