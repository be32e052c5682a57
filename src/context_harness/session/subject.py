# ruff: noqa: SIM905
"""What a request is about, as far as its words show: "carry on" is about nothing of its own."""

import re
from collections.abc import Iterable

_POINTING_BACK = frozenset(
    "continue continuing resume proceed carry finish review previous earlier left handoff takeover diagnosis diagnosed "
    "findings suggested proposed discussed remaining kiro cursor claude codex gemini copilot "
    "continua continúa continuar sigue seguir retoma termina revisa revisar anterior".split()
)
_GENERAL = _POINTING_BACK | frozenset(
    "about add after again ahead all also and any anything apply are back been before bug but call can change check "
    "code commit correct could def did does doing done don edit error everything explain fail failing failure far file "
    "find fine fix fixed for from function get going good got had has have hello help here how implement instead into "
    "issue its just keep let like look made make more need new next not now off okay old one only other our out over "
    "pass pick plan please problem project rest run same see self should some src start step still stop stopped sure "
    "take task tell test than thank that the their them then there these they thi this those try update use using "
    "want was way were what when where which who why will with work working would write yes yet you your "
    "arregla arréglalo cambio con del donde esta esto favor hazlo las los para por que tarea trabajo una".split()
)
_ENDINGS = frozenset("tsx jsx java json yaml yml toml html css cpp php".split())


def subject_words(texts: Iterable[str]) -> set[str]:
    """Return the words that could tell this work from another, with identifiers split and plurals dropped."""
    words = {word for text in texts for word in _words(text) if word not in _GENERAL}
    return {word.removesuffix("s") for word in words} - _GENERAL - _ENDINGS


def has_subject(text: str) -> bool:
    """Tell a request that stands alone from "continue" or "fix it"."""
    is_long_in_any_script = sum(character > "\u024f" for character in text[:200]) > 12
    return bool(subject_words([text])) or is_long_in_any_script


def says_something(text: str) -> bool:
    """Tell a request worth repeating, such as "review the fix", from "continue" or "go on"."""
    return len(text[:200].split()) > 2 or has_subject(text)


def points_back(text: str) -> bool:
    """Tell whether a request opens by referring to work already under way."""
    words = _words(text[:200])
    opening = " ".join(text[:200].lower().split()) + " "
    phrases = (
        "fix it ",
        "fix that ",
        " the fix ",
        " that fix ",
        "so far",
        "pick up",
        "take over",
        "keep going",
        "go on ",
    )
    return not _POINTING_BACK.isdisjoint(words) or any(phrase in re.sub("[.,;:!?]", " ", opening) for phrase in phrases)


def _words(text: str) -> list[str]:
    return [
        word.lower() for word in re.findall("[A-ZÀ-Ý]?[a-zß-ÿ]{2,}|[A-Z]{3,}(?![a-z])", text[:4000]) if len(word) > 2
    ]
