"""What a task's own words ask for, in English and Spanish, and which of them are boilerplate.

This ranks and advises; it never hides anything. Every hook is a new process, and to compile a pattern costs far more
than to look for words, so most tables here hold phrases for `says`.
"""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from context_harness.base.kinds import is_test
from context_harness.collect.failures import Failure
from context_harness.index.words import terms

_OPENING = 300  # What is asked for comes first; a long report then mentions everything.
_UNACCENTED = str.maketrans("áéíóúüñ’", "aeiouun'")

# The earliest phrase in a task wins; of two at one place, the first listed.
_INTENTS = {
    "tester": "test-coverage ^prueba testea*",
    "reviewer": """review reviewing audit proofread look-over sanity-check what-changed what-did-i-change
        what-has-changed what-have-i-changed commit-message write-a-commit-message write-a-pr ready-to-merge
        ready-to-commit ready-to-ship revisa revisar revise revision audita* mis-cambios""",
    "refactorer": """refactor* rename renaming cleanup clean-up clean-this-up clean-it-up simplify ^extract restructure
        reorganis* reorganiz* deduplicate de-duplicate tidy ^split ^inline decouple modernise modernize ^move
        renombr* limpi* simplifica* extrae* reestructur*""",
    "debugger": """debug debugging fix fixes fixing bug bugs crash* fail* *error *errors *exception *exceptions
        traceback stacktrace stack-trace broke broken breaks panic* segfault* regression hang hangs throw throws raises
        wrong* incorrect* flaky leak leaks troubleshoot diagnose 500 500s 502 502s 503 503s not-work* *n't-work*
        stopped-work* no-longer-work* doesn't test-is-red tests-are-red ci-is-red depur* arregl* corrig* corregir
        falla fallan fallo fallos fallando errores excepcion* roto rota romp* no-funciona* se-cae se-cuelga se-bloquea
        soluciona solucionar repara*""",
    "implementer": """add implement* create build-a build-an build-the introduce feature integrate migrate ^upgrade
        ^bump ^support ^write ^make ^allow ^enable ^update ^change ^remove ^let anad* agreg* crea crear construy*
        ^escrib* ^permit* ^cambia* ^actualiza* ^haz ^elimina*""",
    "general": """^explain ^describe ^document ^how-does ^how-do ^how-is ^how-are ^where-is ^where-are ^where-do
        ^where-does ^what-is ^explica* ^donde ^como""",
}
# Wordings with other words in between: each role's pattern, and the phrases without which it is not tried.
_LOOSE_INTENTS = {
    "tester": (
        r"\b(?:add|write|create|generate|need|more|improve|increase|anad\w+|agreg\w+|escrib\w+|crea\w*|genera\w*)"
        r"(?: (?!and |with |y |con )\w+){0,3} (?:tests?|specs?|coverage|pruebas?|cobertura)\b"
        r"|^(?:unit[ -])?test(?= \w)(?!.{0,60}\b(?:fail|broke|crash))",
        "test tests spec specs coverage prueba* cobertura",
    ),
    "reviewer": (
        r"\b(?:check|summari[sz]e|explain|describe) (?:my|the|this|these|our) (?:\w+ )?"
        r"(?:changes?|diff|commit|pr|patch)\b",
        "change changes diff commit pr patch",
    ),
    "implementer": (
        r"(?:(?<=please )|(?<=you ))(?:support|write|make|allow|enable|update|change|remove|let)\b",
        "please you",
    ),
}
_NO_REVIEW = "review-page review-form review-button review-model audit-log*"
_FAULT_TO_EXPLAIN = "fail* crash* error* wrong* broke* fix* falla* arregl*"
_NOWHERE = 10 * _OPENING
# Words that say that something is wrong, but not what.
TROUBLE = """fix debug bug crash crashes fail failed failure error exception broken broke problem issue wrong work log
    traceback trace stack test build app code please help look see last latest new now just again keep get still going
    happen find out investigate cause not doesn don run make pass all no up check thing server program
    arregla arreglar corrige depura fallo falla fallan excepción problema roto funciona qué favor pruebas aplicación"""
# How people describe a fault without calling it one.
_SYMPTOMS = """not never cannot can't won't don't isn't aren't wasn't didn't no-longer anymore stopped stops
    instead-of rather-than expected unexpected unexpectedly supposed-to but-returns but-gives but-get but-got but-it
    but-is but-shows off-by is-off are-off twice duplicated missing lost loses gone disappear disappears vanishes
    ignored ignores skipped skips misses stuck freezes times-out timeout stale truncated garbled corrupted blank
    overlaps overlapping cut-off inconsistent inaccurate invalid weird strange nan undefined even-if even-when
    even-though although too-high too-low too-many too-early too-late problem problems issue-with issue-when
    nunca ya-no no-se en-vez-de en-lugar-de pero dos-veces falta faltan desaparece desaparecen mal"""
# A task that opens with one of these asks for something, whatever follows: "use a set instead of a list".
_OTHER_ORDERS = """use replace switch convert show display hide return print log set keep ignore skip drop delete handle
    accept reject ensure prevent avoid expose improve warn send store do don't never please i-want i'd-like we-need can
    could usa cambia muestra evita quiero"""
_VAGUE_WORDS = """make clean cleanup up tidy refactor simplify improve optimize optimise polish fix finish help please
    better fast faster quicker nicer cleaner simpler prettier slow good ok okay right wrong broken look looks work
    works working doesn not code things stuff something everything all bit more too now just any ideas thoughts think
    yes no go ahead again retry next keep going"""
_CHANGES = ("implementer", "refactorer")
_BEFORE_AN_ORDER = ("", ".", ",", ";", ":", "!", "?", "-", "]", "please", "you", "and", "so", "let's")
_REQUEST_WORDS = """please can could would you i i'd we want need like let let's me us to a an the new for now also ok
    add implement allow support enable make introduce create build write update upgrade change improve refactor rename
    review explain ability possibility feature feat feat! it possible fix help how where what do does is are
    añade agrega implementa crea permite actualiza cambia revisa quiero por favor un una el la"""
ROUTINE_WORDS = """bug issue problem fix debug broken wrong incorrect incorrectly correct correctly expected unexpected
    actual behavior behaviour reproduce steps describe description please thanks work works working seem seems happen
    think believe like just also only see following example instead however still now some any other sure able about
    after before because since even get got try tried use used using want need make cause result doesn don didn isn
    cannot not no am im ve very there here something anymore properly possible maybe probably currently version
    traceback most recent last always really specific improve inconsistent inconsistency
    arregla corrige depura falla fallo problema favor funciona"""
# A language's own errors are caught all over a project, and say nothing of where this one arose.
_STOCK_ERRORS = (
    *("AttributeError", "TypeError", "ValueError", "KeyError", "IndexError", "RuntimeError", "AssertionError"),
    *("NullPointerException", "object has no attribute", "Cannot read property", "Cannot read properties"),
)
_REPORT_KINDS = ("Feature request", "Feature Request", "feature request", "Bug report", "Bug Report", "bug report")
_COMMENTS_AND_LINKS = r"(?s)<!--.{0,2000}?-->|(?:!\[[^\]\n]{0,100}\]\(|<img [^>]{0,200}?)?https?://\S+"
_ISSUE_NUMBER = r"(?<= )#\d{2,5}\b"
#   ### Steps to reproduce     **Expected behaviour**     numpy: 1.19.2     - OS: macOS 14.1
_FORM_LINE = (
    r"#{1,6} [A-Za-z ]{3,40}[:?]?$|(\*\*|__)[^`*]{3,90}\1:?$|[-* ]*[\w. -]{2,30}(?::|==| ) *v?(?:\d+\.\d\S*|None)$"
    r"|(?i:[-* ]*(?:os|operating system|browser|device|platform)(?: name and version| version)?\W{0,2}:)"
)
#   File "cart.py", line 8, in total     cart.py:8: in total     (each with its line of code)     at total (cart.js:8:3)
_FRAME = r'(?m)^[ \t]*(?:(?:File ".+", line \d.*|\S+:\d+: in \S+)(?:\r?\n[ \t]+(?!File ")\S.*)?|at \S.*:\d+\)?\r?$)'
_TELLING = 0.5  # the weight from which a failure alone makes the task one of debugging


def says(task: str, phrases: str) -> bool:
    """Tell whether a task's opening has one of the phrases.

    A hyphen joins the words of a phrase, ^ is the start of the task, and * at either end stands for any letters.
    """
    return _place(_opening(task), phrases) < _NOWHERE


def other_words(task: str, known: str) -> list[str]:
    """Return a task's words that are neither fillers nor known. Stems would take "worker" for "work"."""
    vocabulary = set(known.lower().split())
    words = re.findall(r"\w+", task[: 10 * _OPENING].lower())
    return [word for word in words if word not in vocabulary and terms(word)]


def names_nothing(task: str) -> bool:
    """Tell "clean this up" or "yes" from a task with a subject of its own, however short."""
    return not other_words(task, _VAGUE_WORDS)


def intent(task: str) -> str:
    """Return the role that the wording asks for, or ""."""
    return _first_intent(_opening(task))[0]


def is_about_a_fault(task: str) -> bool:
    return intent(task) == "debugger" or describes_symptom(task)


def is_order(task: str) -> bool:
    """Tell whether a task asks for a change in so many words."""
    opening = re.sub(r"^\S+: *", "", _opening(task))
    first = re.split(r"[^\w']", opening)[0]
    return bool(split_request(opening)[0]) or first in _OTHER_ORDERS.split() or intent(opening) in _CHANGES


def describes_symptom(task: str) -> bool:
    """Tell whether a task says that something misbehaves, and asks for nothing else."""
    opening = _opening(task)
    role, place = _first_intent(opening)
    lead_in = re.findall(r"[\w']+|\S", opening[:place]) or [""]
    if role and lead_in[-1] in _BEFORE_AN_ORDER:  # "..., add a test", but not "when I add an item"
        return False
    words = " ".join(re.findall(r"[\w']+", opening))
    return _place(words, _OTHER_ORDERS) > 0 and says(words, _SYMPTOMS)


def split_request(task: str) -> tuple[str, str]:
    """Split a task into the opening words that only state the request, such as "please add a", and the rest."""
    vocabulary, end = set(_REQUEST_WORDS.split()), 0
    for word, gap in re.findall(r"([^ ,:]*)([ ,:]*)", task[:_OPENING]):
        roots = (word.lower().removesuffix(ending) for ending in ("", "s", "es", "d", "ed", "ing"))
        if not gap or vocabulary.isdisjoint(roots):
            break
        end += len(word + gap)
    return task[:end], task[end:]


def _opening(task: str) -> str:
    return task[:_OPENING].strip(" \n¿¡").lower().translate(_UNACCENTED)


@lru_cache
def _first_intent(opening: str) -> tuple[str, int]:
    """Return the role that is asked for first, and where."""
    places = {role: _place(opening, phrases) for role, phrases in _INTENTS.items()}
    if places["reviewer"] == _place(opening, _NO_REVIEW):
        places["reviewer"] = _NOWHERE
    if says(opening[:90], _FAULT_TO_EXPLAIN):
        places["general"] = _NOWHERE
    for role, (pattern, cues) in _LOOSE_INTENTS.items():
        if says(opening, cues) and (match := re.search(pattern, opening)):
            places[role] = min(places[role], match.start())
    role = min(places, key=places.__getitem__)
    return (role, places[role]) if places[role] < _NOWHERE else ("", 0)


def _place(opening: str, phrases: str) -> int:
    """Return where the earliest of the phrases starts."""
    text = "^-" + re.sub(r"(?a)[^\w']|\B'|'\B", "-", opening) + "-"
    starts = (text.rfind("-", 0, text.index(needle) + 2) - 1 for needle in _needles(phrases) if needle in text)
    return min(starts, default=_NOWHERE)


@lru_cache
def _needles(phrases: str) -> list[str]:
    return [f"-{phrase}-".replace("-^", "^-").replace("-*", "").replace("*-", "") for phrase in phrases.split()]


def without_frames(text: str) -> str:
    """A trace quotes paths and code that it only passed through."""
    return re.sub(_FRAME, "", text)


def without_boilerplate(text: str) -> str:
    """Drop links and pictures, and the headings, comments and version lists of a report's form."""
    if "<!--" in text or "://" in text:
        text = re.sub(_COMMENTS_AND_LINKS, " ", text)
    for words in (*_STOCK_ERRORS, *_REPORT_KINDS):
        text = text.replace(words, " ")
    title, *rest = text.strip().split("\n")
    told = (line for line in rest if len(line) > 100 or not re.match(_FORM_LINE, line.strip()))
    return "\n".join([title, *(re.sub(_ISSUE_NUMBER, "", line) for line in told)])


def recommend_role(task: str, weighed: Sequence[tuple[Failure, float]], uncommitted: Collection[str]) -> str:
    """Return debugger, implementer, reviewer, refactorer, tester or general."""
    asked = "debugger" if describes_symptom(task) else intent(task)
    pointed_at = any(failure.requested for failure, _ in weighed)
    if asked and not (pointed_at and asked in ("implementer", "general")):
        return asked
    if pointed_at or any(weight >= _TELLING for _, weight in weighed):
        return "debugger"
    if task.strip() or not uncommitted:
        return "general"
    return "tester" if all(map(is_test, uncommitted)) else "reviewer"
