"""What must never be recorded again: forgotten texts and conversations, and passwords that the person has typed.

A text is kept only as a salted hash. Where neither list exists, asking costs two failed opens.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator

from context_harness.base import state
from context_harness.base.hints import Any, NamedTuple
from context_harness.base.text import json_object
from context_harness.base.workspace import Workspace

FORGOTTEN, PASSWORDS = "forgotten.hashes", "passwords.hashes"
_MOST_PASSWORDS = 50  # the latest ones
_MARK = "[REDACTED]"
# These fields hold our own words or ids, and a journal cannot be read without them.
_STRUCTURE = frozenset(
    "kind id ids joined assistant conversation host_id job source worktree work copy to purpose result cause form "  # noqa: SIM905
    "guard action".split()
)
_SHAPE_BYTES = 12
_LOWEST_BIT = b"01" * 128
#   \n    \u00e9    \ud83d\ude00        JSON inside JSON has more backslashes.
_ESCAPE = r"\\++(?:[nrt]|u[dD][89abAB][0-9a-fA-F]{2}\\++u[0-9a-fA-F]{4}|u[0-9a-fA-F]{4})?"


class Fingerprint(NamedTuple):
    """Enough to find a text inside another, whatever its letter case, escapes and line breaks."""

    salt: str
    digest: str
    length: int  # in bytes, once folded
    spaces: int  # A match may have no more, so that "Acme" is not found in "Mac menu".
    shape: str  # one bit of each of its first bytes, which spares hashing at nearly every place


class Forgotten:
    def __init__(self, prints: Iterable[Fingerprint] = (), conversations: Iterable[str] = ()) -> None:
        self.prints = list(prints)
        self.conversations = set(conversations)

    def is_in(self, text: str) -> bool:
        return any(self._spans(text))

    def removed_from(self, value: Any) -> Any:
        """Return a text, or the fields of an event, with each occurrence marked as redacted."""
        if not self.prints:
            return value
        if isinstance(value, dict):
            return value | {key: self.removed_from(value[key]) for key in value.keys() - _STRUCTURE}
        if isinstance(value, list | tuple):
            return type(value)(map(self.removed_from, value))
        if not isinstance(value, str):
            return value
        pieces, done = [], 0
        for start, end in sorted(self._spans(value)):
            if start >= done:
                pieces += [value[done:start], _MARK]
            done = max(done, end)
        return "".join([*pieces, value[done:]])

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        yield from self._spans_in(text, text, r"(?s).")
        if "\\" in text:
            yield from self._spans_in(text, re.sub(_ESCAPE, _unescaped, text), rf"(?s){_ESCAPE}|.")

    def _spans_in(self, text: str, as_read: str, character: str) -> Iterator[tuple[int, int]]:
        """`as_read` is the text with or without its escapes, and `character` matches one character of that in it."""
        folded = _folded(as_read)
        bits = folded.translate(_LOWEST_BIT)
        origins: list[tuple[int, int]] = []  # of each folded byte; slow to make, so it waits for a match
        for each in self.prints:
            at = -1
            while (at := bits.find(each.shape.encode(), at + 1)) >= 0:
                if _digest(each.salt, folded[at : at + each.length]) != each.digest:
                    continue
                origins = origins or [m.span() for m in re.finditer(character, text) for _ in _folded(_unescaped(m))]
                start, end = origins[at][0], origins[at + each.length - 1][1]
                if len(re.findall(r"(?<!\\[nrt])(?<=\S) +(?=[^\s\\])", text[start:end])) <= each.spaces:
                    yield start, end


def load_forgotten(workspace: Workspace) -> Forgotten:
    found = Forgotten()
    for row in [*_rows(workspace, FORGOTTEN), *_rows(workspace, PASSWORDS)[-_MOST_PASSWORDS:]]:
        match row:
            case {"text": [str(salt), str(digest), int(length), int(spaces), str(shape)]}:
                found.prints.append(Fingerprint(salt, digest, length, spaces, shape))
            case {"conversation": str(conversation)} if conversation:
                found.conversations.add(conversation)
    return found


def is_forgotten(workspace: Workspace, *conversations: str) -> bool:
    """Tell whether a saved conversation must stay unread. Give its id and, if it is a fork, its parent's."""
    return not load_forgotten(workspace).conversations.isdisjoint(conversations)


def without_forgotten(workspace: Workspace, text: str) -> str:
    """For a text that is saved outside a journal."""
    return str(load_forgotten(workspace).removed_from(text))


def keep_out(workspace: Workspace, new: Forgotten, name: str = FORGOTTEN) -> None:
    rows = [*({"text": each} for each in new.prints), *({"conversation": each} for each in sorted(new.conversations))]
    with state.open_to_append(workspace, name) as file:
        file.write("".join(f"\n{json.dumps(row)}" for row in rows).encode())  # A cut line must not swallow the next.
        file.flush()
        os.fsync(file.fileno())


def fingerprint_of(text: str) -> Fingerprint:
    folded, salt = _folded(text), os.urandom(16).hex()
    shape = folded[:_SHAPE_BYTES].translate(_LOWEST_BIT).decode()
    return Fingerprint(salt, _digest(salt, folded), len(folded), len(text.split()) - 1, shape)


def _rows(workspace: Workspace, name: str) -> list[dict[str, Any] | None]:
    try:
        return list(map(json_object, state.read(workspace, name).splitlines()))
    except OSError:
        return []


def _folded(text: str) -> bytes:
    """Return a text in one letter case and Unicode form, without white space or backslashes."""
    if not text.isascii():
        from unicodedata import normalize

        text = normalize("NFKD", text)
    return "".join(text.casefold().split()).replace("\\", "").encode("utf-8", "replace")


def _unescaped(found: "re.Match[str]") -> str:
    if len(found[0]) == 1 or found[0].endswith("\\"):
        return found[0]
    return str(json.loads('"' + re.sub(r"\\+", r"\\", found[0]) + '"'))


def _digest(salt: str, folded: bytes) -> str:
    from hashlib import blake2s

    return blake2s(salt.encode() + folded).hexdigest()
