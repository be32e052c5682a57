"""Tell a secret value from a placeholder, a label or a piece of code."""

import re
from collections.abc import Iterator
from functools import cache

from context_harness.base.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import AnyStr

MARK = "[REDACTED]"
Span = tuple[int, int]
# Split where its case or digits change, a random value has "words" that are on average shorter than these.
_RANDOM_WORD, _RANDOM_WORD_WITH_NUMBERS = 2.7, 4.6


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# One of these marks the whole value as something to fill in.
_FILL_IN = word_set(
    "your yours example placeholder changeme changeit replace replaceme insert todo tbd fixme dummy redacted "
    "masked hidden filtered omitted here tu"
)
# A value made only of these says what would go there, or is a setting or a type.
_GENERIC = word_set(
    "a x my the an some new old raw user username name db admin test testing fake mock sample change me foo bar baz "
    "pass passwd password passphrase pwd pw secret secrets token key api apikey access refresh auth client id value "
    "none null nil undefined true false yes no on off not set unset empty unknown default required optional invalid "
    "missing wrong incorrect expired inherit include omit read write str string text bytes int number bool boolean "
    "any object char varchar field input bearer basic"
)


@cache
def pattern(source: str) -> "re.Pattern[str]":
    return re.compile(source, re.ASCII)


def places(literal: "AnyStr", data: "AnyStr") -> Iterator[int]:
    at = data.find(literal)
    while at >= 0:
        yield at
        at = data.find(literal, at + len(literal))


def words(name: str) -> list[str]:
    """Split `dbPassword2` into db, password and 2."""
    return [word.lower() for word in pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(name)]


def is_placeholder(value: str) -> bool:
    """Tell whether a value stands for a secret that is kept elsewhere, or not yet chosen."""
    if MARK in value or pattern(_REFERENCE).search(value):
        return True
    parts = words(value)
    if not parts:
        return value.isascii()
    if is_random(value):
        return False
    if any(part in _FILL_IN or (len(part) > 2 and not part.strip("x")) for part in parts):
        return True
    return _GENERIC.issuperset(parts) and value.isascii()


#   $TOKEN  ${TOKEN}  {{ token }}  {token}  <token>  %s  %TOKEN%  @TOKEN@  __TOKEN__  sk-...  ****  ./key.txt
_REFERENCE = (
    r"\$[{(]|\{[{%]|<[%?]|\{[\w.\[\]'\"()]{0,80}\}|^\$(?:[A-Z_][A-Z\d_]*|[A-Za-z_][A-Za-z_:.>-]*|\d)$|^<.*>$|%\(|^'?%[sdrv]'?$"
    r"|^(%|@|__)\w+\1$|\.\.\.|…|\*\*\*|^(?:~|\.\.?|/(?:run|etc|var|path|home|usr|tmp|opt))/|^(?:https?|op|vault|arn):"
    # A type or an algorithm, which has a digit as passwords do.
    r"|^(?i:u?int\d\d?|float\d\d|base64|utf-?8|sha-?(?:1|256|512)|ed25519|x509|argon2|pbkdf2(?:_sha256)?)[A-Za-z]{0,8}$"
)


def is_random(value: str) -> bool:
    """Tell whether a value looks generated rather than written: its letter case and digits keep changing."""
    if len(value) < 12 or " " in value:
        return False
    parts = words(value)
    if not parts:
        return False
    letters = sum(map(len, parts))
    unbroken = max(map(len, pattern(r"[^A-Za-z\d]").split(value)))
    numbers = sum(part.isdigit() for part in parts)
    word_length = _RANDOM_WORD_WITH_NUMBERS if numbers > 1 else _RANDOM_WORD
    return unbroken >= 8 and letters >= 12 and letters / len(parts) < word_length


def is_mixed(value: str) -> bool:
    """Tell whether a value has what passwords have and words lack: a digit or a sign among its letters."""
    return any(map(str.isalpha, value)) and pattern(r"[\d!@#$%^&*+?~]").search(value.rstrip("!?")) is not None
