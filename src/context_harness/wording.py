# ruff: noqa: SIM905
"""All that we read from a request's words: whether it asks to go on, or starts with `remember:`."""

import re
from functools import lru_cache
from itertools import dropwhile

from context_harness.assistants import ASSISTANTS
from context_harness.base.text import size

_GO_ON = """continue|continuing|resume|proceed|carry on|go on|keep going|keep working|pick up|pick it up|pick this up
|take over|where were we|where was i|where did we leave off|where we left off|what s next|what s left
|continua|continúa|continuar|continuemos|sigue|sigamos|prossiga|continuez|continuons|reprends|weiter|weitermachen
|mach weiter|continuiamo|prosegui|ga verder|kontynuuj|devam|devam et|продолжи|продолжай|продолжить|продолжаем
|продовжуй|lanjutkan|tiếp tục|fortsätt|fortsett|fortsæt|jatka|pokračuj|जारी रखें|تابع|استمر|המשך|ทำต่อ"""
_PHRASES = tuple(sorted((f"{phrase.strip()} " for phrase in _GO_ON.split("|")), key=len, reverse=True))
_GO_ON_UNSPACED = ("继续", "繼續", "続けて", "続きを", "続行", "계속")  # These scripts join a word to the next.
_POLITE = frozenset(
    "ok okay so now please pls and then hi hey yes let s lets can could you we just por favor bitte 请".split()
)
# What may follow "continue" in a request to go on. "Continue the loop when a row is empty" is a task of its own.
_LINKS = frozenset("| with from where and but working con avec mit".split())
_ABOUT_THE_WORK = frozenset("the on what this that it our my your work session task left off stopped".split())
_OPENERS = _POLITE | {"|"}
_PUNCTUATION = str.maketrans(dict.fromkeys(".,;:!?\n—–-", " | ") | dict.fromkeys("'’", " "))
_NAMES = frozenset(assistant.short_name for assistant in ASSISTANTS.values())
#   7f3a91      20260314-091500123-9bf8bf28cd64.2      an assistant's own id for a conversation
_ID = r"(?<![\w#/-])(?=[\w-]{0,80}\d)(?:[0-9a-f]{6}|\w[\w-]{14,80}(?:\.\d{1,3})?)(?![\w/-])"
_OPENING_CHARACTERS = 200
_BARE_BYTES, _BARE_WORDS = 24, 3


def asks_to_go_on(request: str) -> bool:
    """Tell whether a request opens with "continue" or the like. More may follow."""
    rest = _after_going_on(request)
    if rest is None:
        return False
    if not rest or rest[0] in _LINKS | _POLITE or only_goes_on(request):
        return True
    return rest[0].endswith("ing") and "continue" in request[:_OPENING_CHARACTERS].casefold()


def only_goes_on(request: str) -> bool:
    """Tell whether a request says "continue" and nothing more."""
    rest = _after_going_on(request) if len(request) < _OPENING_CHARACTERS else None
    return rest is not None and set(rest) <= _LINKS | _POLITE | _NAMES | _ABOUT_THE_WORK


def gives_a_rule(request: str) -> bool:
    return request[:_OPENING_CHARACTERS].lstrip("\ufeff \t\n").lower().startswith("remember:")


def is_bare(request: str) -> bool:
    """Tell whether a request is too short to be understood alone, such as "ok", "2" or "yes, go ahead"."""
    return (size(request) <= _BARE_BYTES and len(request.split()) <= _BARE_WORDS) or only_goes_on(request)


def ids_in(request: str) -> list[str]:
    """Return the words near a request's start that may be the id of some work or of a conversation."""
    opening = request[:2_000]
    return re.findall(_ID, opening) if any(digit in opening for digit in "0123456789") else []


@lru_cache(maxsize=1024)
def _after_going_on(request: str) -> list[str] | None:
    """Return the words after an opening "continue", with "|" for a pause; None if it opens otherwise."""
    opening = request[:_OPENING_CHARACTERS].casefold().strip()
    if opening.removeprefix("请").startswith(_GO_ON_UNSPACED):
        return [] if len(opening) <= 8 else ["|", opening]
    line = " ".join(dropwhile(_OPENERS.__contains__, _words(opening))) + " "
    if not line.startswith(_PHRASES):
        return None
    for name in ids_in(opening):
        line = line.replace(" ".join(_words(name)), "")
    return line.removeprefix(next(filter(line.startswith, _PHRASES))).split()


def _words(text: str) -> list[str]:
    return text.translate(_PUNCTUATION).split()
