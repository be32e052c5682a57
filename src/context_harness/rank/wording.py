"""What a task's own words ask for, in English and Spanish. This ranks and advises; it never hides anything."""

import re

_OPENING = 300  # What is asked for comes first; a long report then mentions everything.
_UNACCENTED = str.maketrans("áéíóúüñ’", "aeiouun'")

# The earliest match in a task wins; of two at one place, the first listed.
_INTENTS = {
    "tester": r"(?:add|write|create|generate|need|more|improve|missing|anad\w+|agreg\w+|escrib\w+|crea\w*|genera\w*)"
    r"(?: (?!and |with |y |con )\w+){0,3} (?:tests?|specs?|coverage|pruebas?|cobertura)|^(?:unit[ -])?test(?! \w+ (?:fail|is))(?= \w)"
    r"|test coverage|^prueba(?= )|testea\w*",
    "reviewer": r"(?<!add a )review(?:ing)?(?! (?:page|form|button|model))|audit|proofread|look over|sanity.check|revis(?:a|ar|e|ion)"
    r"|audita\w*|(?:check|summari[sz]e|explain|describe) (?:my|the|this|these|our) (?:\w+ )?(?:changes?|diff|commit|pr|patch)"
    r"|what (?:did i|has|have i) changed?|what changed|commit message|ready to (?:merge|commit|ship)|mis cambios",
    "refactorer": r"refactor\w*|renam\w+|clean ?up|simplif\w+|extract|restructur\w+|reorgani[sz]\w+|de-?duplicate|tidy|split"
    r"|inline|decouple|moderni[sz]e|^move|renombr\w+|limpi\w+|extrae\w*|reestructur\w+|divid(?:e|ir)(?! by)",
    "debugger": r"debug\w*|fix\w{0,3}(?<!fixtur)|bugs?|crash\w*|fail\w*|\w*errors?|\w*exceptions?|traceback|stack ?trace|broke\w*|breaks"
    r"|panic\w*|segfault\w*|regression|hangs?|throws?|raises|wrong\w*|incorrect\w*|flaky|leaks?|troubleshoot|diagnose|50[023]s?"
    r"|(?:not|n't|stopped|no longer) work\w*|doesn't|depur\w+|arregl\w+|corrig\w+|corregir|fall(?:a|an|o|os|ando)|errores"
    r"|excepcion\w*|rot[oa]|romp\w+|no funciona\w*|se (?:cae|cuelga|bloquea)|solucion(?:a|ar)|repara\w*",
    "implementer": r"add|implement\w*|create|build(?= (?:a|an|the) )|support|introduce|write|make|allow|enable|update|change|remove"
    r"|migrate|integrate|feature|anad\w+|agreg\w+|crea|crear|construy\w+|escrib\w+|permit\w+|cambia\w*|actualiza\w*|haz|elimina\w*",
    "general": r"^(?:explain|describe|document|how (?:does|do|is|are)|where (?:is|are|do|does)|what is|explica\w*|donde|como funciona)"
    r"(?!.{0,80}\b(?:fail|crash|error|wrong|broke|falla))",
}
# Words that say that something is wrong, but not what.
TROUBLE = """fix fixing debug bug crash crashes fail fails failed failing failure error errors exception broken broke problem
    issue wrong work working log logs traceback trace stack test tests build app code please help look see last latest
    new now just again keep keeps getting get still going happen happening happened find out investigate cause not doesn don
    run running make pass all no up check thing server program
    arregla arreglar corrige depura fallo falla fallan excepción problema roto funciona qué favor pruebas aplicación"""


def intent(task: str) -> str:
    """Return the role that the wording asks for, or ""."""
    opening = task[:_OPENING].strip(" \n¿¡").lower().translate(_UNACCENTED)
    either = "|".join(f"(?P<{role}>{words})" for role, words in _INTENTS.items())
    match = re.search(rf"(?:\b|(?=n't))(?:{either})\b", opening, re.ASCII)
    return (match.lastgroup or "") if match else ""
