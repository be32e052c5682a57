"""Put a name to a mistake in a config file. Loaded only when there is one."""

import json
from collections.abc import Collection
from difflib import get_close_matches

_NO_COMMENTS = 'JSON allows no comments. Remove it, or make it a key that starts with "//"'
_BY_NEXT_CHARACTER = {
    "/": _NO_COMMENTS,
    "#": _NO_COMMENTS,
    "`": "this is a Markdown fence. Remove it, and the one that closes it",
    "\xa0": "this is a no-break space, as copied from a web page. Type a plain one",
    **dict.fromkeys("'‘’“”", 'JSON needs straight double quotes, as in "mock"'),
}


def syntax_mistake(error: json.JSONDecodeError) -> str:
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


def nearest_key(key: str, known: Collection[str]) -> str:
    """Return the setting that was probably meant, in any section but preferably its own, or ""."""
    section, _, name = key.rpartition(".")
    own_section_last = sorted(known, key=lambda other: other.rpartition(".")[0] == section)
    by_name = {other.rpartition(".")[2]: other for other in own_section_last}
    return next((by_name[match] for match in get_close_matches(name, by_name, n=1, cutoff=0.72)), "")


def orchestrator_hint(name: str) -> str:
    """Any unknown name is taken for a plug-in, which needs trust. Say so if it looks more like a slip."""
    matches = get_close_matches(name, ("mock", "ollama", "bedrock"), n=1, cutoff=0.72)
    return f' Or did you mean "{matches[0]}"?' if matches and matches[0] != name else ""
