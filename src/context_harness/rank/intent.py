"""What a task's own words ask for, in English and Spanish, and which of them are boilerplate.

This ranks and advises; it never hides anything.
"""

import re
from collections.abc import Collection, Sequence

from context_harness.base.kinds import is_test
from context_harness.collect.records import Failure

_OPENING = 300  # What is asked for comes first; a long report then mentions everything.
_UNACCENTED = str.maketrans("áéíóúüñ’", "aeiouun'")

# The earliest match in a task wins; of two at one place, the first listed.
_INTENTS = {
    "tester": (
        r"(?:add|write|create|generate|need|more|improve|increase|anad\w+|agreg\w+|escrib\w+|crea\w*|genera\w*)"
        r"(?: (?!and |with |y |con )\w+){0,3} (?:tests?|specs?|coverage|pruebas?|cobertura)"
        r"|^(?:unit[ -])?test(?= \w)(?!.{0,60}\b(?:fail|broke|crash))|test coverage|^prueba(?= )|testea\w*"
    ),
    "reviewer": (
        r"review(?:ing)?(?! (?:page|form|button|model))|audit(?! log)|proofread|look over|sanity.check"
        r"|(?:check|summari[sz]e|explain|describe) (?:my|the|this|these|our) (?:\w+ )?(?:changes?|diff|commit|pr|patch)"
        r"|what (?:did i |has |have i )?changed?|commit message|ready to (?:merge|commit|ship)"
        r"|revis(?:a|ar|e|ion)|audita\w*|mis cambios"
    ),
    "refactorer": (
        r"refactor\w*|renam(?:e|ing)|clean ?up|simplify|^extract|restructure|reorgani[sz]\w+|de-?duplicate|tidy|^split"
        r"|^inline|decouple|moderni[sz]e|^move|renombr\w+|limpi\w+|simplifica\w*|extrae\w*|reestructur\w+"
    ),
    "debugger": (
        r"debug(?:ging)?|fix(?:es|ing)?|bugs?|crash\w*|fail\w*|\w*errors?|\w*exceptions?|traceback|stack ?trace"
        r"|broken?|breaks|panic\w*|segfault\w*|regression|hangs?|throws?|raises|wrong\w*|incorrect\w*|flaky|leaks?"
        r"|troubleshoot|diagnose|50[023]s?|(?:not|n't|stopped|no longer) work\w*|doesn't"
        r"|depur\w+|arregl\w+|corrig\w+|corregir|fall(?:a|an|o|os|ando)|errores|excepcion\w*|rot[oa]|romp\w+"
        r"|no funciona\w*|se (?:cae|cuelga|bloquea)|solucion(?:a|ar)|repara\w*"
    ),
    "implementer": (
        r"add|implement\w*|create|build(?= (?:a|an|the) )|introduce|feature|integrate|migrate"
        r"|(?:^|(?<=please )|(?<=you ))(?:support|write|make|allow|enable|update|change|remove|let)"
        r"|anad\w+|agreg\w+|crea|crear|construy\w+|^(?:escrib\w+|permit\w+|cambia\w*|actualiza\w*|haz|elimina\w*)"
    ),
    "general": (
        r"^(?:explain|describe|document|how (?:does|do|is|are)|where (?:is|are|do|does)|what is|explica\w*|donde|como)"
        r"(?!.{0,80}\b(?:fail|crash|error|wrong|broke|fix|falla|arregl))"
    ),
}
# Words that say that something is wrong, but not what.
TROUBLE = """fix debug bug crash crashes fail failed failure error exception broken broke problem issue wrong work log
    traceback trace stack test build app code please help look see last latest new now just again keep get still going
    happen find out investigate cause not doesn don run make pass all no up check thing server program
    arregla arreglar corrige depura fallo falla fallan excepción problema roto funciona qué favor pruebas aplicación"""
# How people describe a fault without calling it one. A hyphen joins the words of a phrase.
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
_CHANGES = ("implementer", "refactorer")
_BEFORE_AN_ORDER = ("", ".", ",", ";", ":", "!", "?", "-", "]", "please", "you", "and", "so", "let's")
_REQUEST_WORDS = """please can could would you i i'd we want need like let let's me us to a an the new for now also ok
    add implement allow support enable make introduce create build write update upgrade change improve refactor rename
    review explain ability possibility feature it possible fix help how where what do does is are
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


def intent(task: str) -> str:
    """Return the role that the wording asks for, or ""."""
    match = _first_intent(_opening(task))
    return (match.lastgroup or "") if match else ""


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
    if match := _first_intent(opening):
        lead_in = re.findall(r"[\w']+|\S", opening[: match.start()]) or [""]
        if lead_in[-1] in _BEFORE_AN_ORDER:  # "..., add a test", but not "when I add an item"
            return False
    words = "-".join(["", *re.findall(r"[\w']+", opening), ""])
    if words.startswith(tuple(f"-{order}-" for order in _OTHER_ORDERS.split())):
        return False
    return any(f"-{symptom}-" in words for symptom in _SYMPTOMS.split())


def _opening(task: str) -> str:
    return task[:_OPENING].strip(" \n¿¡").lower().translate(_UNACCENTED)


def _first_intent(opening: str) -> re.Match[str] | None:
    either = "|".join(f"(?P<{role}>{words})" for role, words in _INTENTS.items())
    return re.search(rf"(?:\b|(?=n't))(?:{either})\b", opening, re.ASCII)


def split_request(task: str) -> tuple[str, str]:
    """Split a task into the opening words that only state the request, such as "please add a", and the rest."""
    words = "|".join(_REQUEST_WORDS.split())
    opening = re.match(rf"(?i)(?:feat!?: *)?(?:(?:{words})(?:e?[sd]|ing)?[ ,:]+)*", task)
    assert opening
    return opening[0], task[opening.end() :]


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
