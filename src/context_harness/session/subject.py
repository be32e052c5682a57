# ruff: noqa: SIM905
"""What a request's words show: whether it has a subject of its own, asks to go on, or only asks a question.

Words choose how much to say, never whether there is work. A language that is not listed gets the short line.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from context_harness.assistants import ASSISTANTS

# English, Spanish, Portuguese, French, German, Italian, Dutch, Polish, Turkish, Russian, Ukrainian, Hindi, Arabic,
# Indonesian, Vietnamese and Nordic languages, as `_plain` writes them.
_GO_ON_VERBS = frozenset(
    """continue continuing cont resume proceed finish carry continua continuar continuemos continuamos sigue seguir
    sigamos seguimos retoma retomar retomemos termina prossiga prosseguir prossegue siga segue retome continuez
    continuer continuons reprends reprenez reprenons poursuis poursuivez weiter weitermachen fortfahren fortsetzen
    continuiamo prosegui riprendi procedi verder doorgaan kontynuuj dalej devam продолжи продолжаи продолжить
    продолжаем продолжим продолжаите дальше продовжуи продовжити продовж lanjut lanjutkan teruskan fortsatt fortsett
    fortsæt jatka pokracuj""".split()
)
_GO_ON_OPENINGS = (
    "keep going|keep working|keep at it|pick it up|pick this up|pick it back up|pick this back up|take it from here"
    "|back to work|back to it|get back to"
    "|what s next|what is next|what s left|what is left|catch me up|mach weiter|mach bitte weiter|fahr fort|fahre fort"
    "|ga verder|ga door|vai avanti|andiamo avanti|adelante|on continue|on reprend|vas y|tiep tuc"
).split("|")
_GO_ON_OR_OTHER = ("go on", "keep on", "pick up", "take over")  # as in "pick up location is missing"
_WHERE_WERE_WE = (
    "where were we|where was i|where are we|left off|leave off|we stopped|did we stop|were we doing|were we working"
    "|was i working|was i doing|we were doing|we were working|nos quedamos|lo dejamos|donde estabamos|donde ibamos"
    "|que estabamos|onde paramos|onde parou|onde estavamos|en etions|en etait|en est on|wo waren wir|wo wir aufgehort"
    "|stehen geblieben|stehengeblieben|dove eravamo|waar waren we|gdzie skonczylismy|czym skonczylismy|nerede kaldik"
    "|nerede kalmistik|мы остановились|ми зупинилися|ми зупинились|sampai mana|den dau roi"
    "|where did we get|were you working|were you doing"
).split("|")
# These point back only in a request that has next to no subject of its own.
_POINTING_BACK = (
    "so far|last session|previous session|last conversation|previous conversation|previous chat|other chat|the handoff"
    "|the diagnosis|the fix|that fix|fix it|fix that|as discussed|we discussed|go ahead"
    "|did we do|have we done|what we did|this branch|the changes|my changes|these changes"
).split("|")
# In these scripts a word need not stand between spaces, or has marks that `_plain` would drop.
_GO_ON_SIGNS = (
    "继续|繼續|接着|接著|到哪|続け|続き|つづけ|つづき|続行|再開|どこまで"
    "|계속|이어서|어디까지|जारी|आगे बढ़|कहाँ थे|कहां थे|تابع|استمر|أكمل|اكمل|واصل|أين توقفنا|أين كنا|ادامه|המשך|ทำต่อ"
).split("|")
_PARTICLES = r"ください|お願いします|해\s?주세요|해\s?줘|रखें|रखो|[请請吧啊了做干你我们們てをしる해\W]"
_NOT_BEFORE, _NOT_AFTER = ("不要", "不用", "不必", "别", "別", "لا", "אל", "อย่า"), ("ない", "しない", "하지", "मत")
_SIGNS_BESIDE = 3  # Further from both ends of a clause, a sign is part of another request.
_FILLERS = frozenset(
    """ok okay so now please pls and then hi hey hello alright right well yes yeah sure just let s lets us can could you
    we i to want would like thanks great good morning por favor vale bueno hola puedes vamos a pode bitte lass uns
    kannst du peux tu bon alors per favore puoi давай даваи пожалуиста lutfen prosze tolong hay""".split()
)
# What follows "continue" in a request, as against "the resume upload" or "continue statements are skipped".
_AFTER_GO_ON = frozenset(
    """with the from where on and but did left off working work what this that it our my your please up then to
    fixing implementing con el la lo donde desde y por com o de e avec le ou et mit wo und da met
    z et с со и там работу""".split()
)
_ABOUT_WORK = frozenset(
    """go next yes yep y ok okay do done fix test tests commit push review diff change changes rest remaining status
    step again retry plan progress recap si sim oui ja да""".split()
)
_ASSISTANT_NAMES = frozenset(assistant.short_name for assistant in ASSISTANTS.values())
_GO_ON_PHRASES = (*_GO_ON_OPENINGS, *_GO_ON_OR_OTHER, *_WHERE_WERE_WE)
_BESIDE_GO_ON = _GO_ON_VERBS | _FILLERS | _AFTER_GO_ON | _ASSISTANT_NAMES
_ALL_GO_ON_WORDS = _BESIDE_GO_ON.union(" ".join(_GO_ON_PHRASES).split())
_DID = frozenset(
    "did doing working left started found said suggested proposed wrote made changed stopped hit ran".split()
)
_GENERAL = (_GO_ON_VERBS | _ASSISTANT_NAMES) | frozenset(
    """about add after again ahead all also and any anything apply approach are back been before both bug but call can
    change check code commit cool correct could def did does doing done don earlier edit error everything explain fail
    failing failure far file find fine first fix fixed for from function get going good got great had has have hello
    help here hey how implement instead into issue its just keep last left let lgtm like look made make more need new
    next nice not now off okay old one only option other our out over pass perfect pick plan please previous problem
    project push remaining rest review run same second see self should some sound src start step still stop stopped sure
    take task tell test than thank that the their them then there these they thi third this those try update use using
    want was way were what when where which who why will with work working would write yeah yep yes yet you your
    anterior arregla arreglalo cambio con del donde esta esto favor gracia hazlo las los para por que revisa revisar
    tarea trabajo una vale tsx jsx java json yaml yml toml html css cpp php""".split()
)
_QUESTION_OPENINGS = frozenset(
    """what whats why how where which who when is are does explain describe tell show list summarize summarise remind
    give quick btw que como cual donde explica explique pourquoi comment warum wie erklare perche что как
    почему""".split()
)
_CHANGE_VERBS = frozenset(
    """add build change convert create delete design fix implement make migrate move plan refactor remove rename replace
    rewrite translate update upgrade""".split()
)
_POLITE_ORDERS = ("can you", "could you", "would you", "will you", "can we", "could we", "puedes", "peux tu")
_TROUBLE = ("crash", "fail", "error", "bug", "broke", "wrong", "slow", "hang", "not work", "t work", "falla", "fehler")
_OPENING_WORDS = 20
_LONG_CHARACTERS = 80  # No one needs more to say "yes" or "go on".
_IDEOGRAPHS = "[\u3040-\u30ff\u3400-\u9fff]{2,}"


def subject_words(texts: Iterable[str]) -> set[str]:
    """Return the words that could tell this work from another, with identifiers split and plurals dropped."""
    words: set[str] = set()
    for text in texts:
        spaced = text[:4000]
        if "://" in spaced or not spaced[1:].islower():
            spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|https?://[^/\s]+", " ", spaced)
        words.update(word for word in _plain(spaced, 4000).split() if len(word) > 2 and not word.isdecimal())
        if not text.isascii():  # Chinese and Japanese have no spaces, so each pair of signs counts as a word.
            words.update(run[at : at + 2] for run in re.findall(_IDEOGRAPHS, spaced) for at in range(len(run) - 1))
    return {word.removesuffix("s") for word in words - _GENERAL} - _GENERAL


def has_subject(text: str) -> bool:
    """Tell a request that stands alone from "continue", "yes" or "fix it"."""
    return len(text) > _LONG_CHARACTERS or (bool(subject_words([text])) and not only_goes_on(text))


def only_goes_on(text: str) -> bool:
    """Tell whether a request says "continue" and nothing more."""
    if len(text) > _LONG_CHARACTERS:
        return False
    if not text.isascii() and (signs := [sign for sign in _GO_ON_SIGNS if sign in text]):
        return not re.sub(_PARTICLES, "", text.replace(signs[0], ""))
    plain = _plain(text)
    words = set(plain.split())
    if not words <= _ALL_GO_ON_WORDS:
        return _is_mistyped_continue(plain)
    phrases = _phrases_in(plain, _GO_ON_PHRASES)
    return words <= _BESIDE_GO_ON.union(" ".join(phrases).split()) and bool(phrases or words & _GO_ON_VERBS)


def asks_to_go_on(text: str) -> bool:
    """Tell whether a conversation's first request leans on work that is already under way."""
    words = _plain(text).split()
    opening = " ".join(words[:_OPENING_WORDS])
    clauses = re.split(r"[.,;:!?\n，。！？、]", text[:200])[:3]
    if opening.startswith(("forget ", "ignore ")):
        return False
    if only_goes_on(text) or _phrases_in(opening, _WHERE_WERE_WE) or any(map(_has_sign_of_going_on, clauses)):
        return True
    if any(word in _ASSISTANT_NAMES and not _DID.isdisjoint(words[at + 1 : at + 4]) for at, word in enumerate(words)):
        return True
    if any(_opens_with_going_on(_plain(clause).split()) for clause in clauses):
        return True
    if phrases := _phrases_in(opening, _POINTING_BACK):
        return len(subject_words([text]) - subject_words(phrases)) <= 1
    return not has_subject(text) and not _ABOUT_WORK.isdisjoint(words)


def assistants_named(text: str) -> set[str]:
    words = _plain(text).split()
    return {assistant.name for assistant in ASSISTANTS.values() if assistant.short_name in words}


def is_question(text: str) -> bool:
    """Tell a request that only wants an answer. "Can you add a test?" wants work."""
    opening = _plain(text)
    if opening.startswith(_POLITE_ORDERS):
        return not _QUESTION_OPENINGS.isdisjoint(opening.split()[2:4])
    return opening.partition(" ")[0] in _QUESTION_OPENINGS or text.rstrip().endswith(("?", "？", "؟"))


def orders_a_change(text: str) -> bool:
    return not _CHANGE_VERBS.isdisjoint(_plain(text).split()[:6])


def names_trouble(text: str) -> bool:
    opening = f" {_plain(text)}"
    return any(f" {word}" in opening for word in _TROUBLE)


def _phrases_in(plain: str, phrases: Iterable[str]) -> list[str]:
    return [phrase for phrase in phrases if phrase in plain and f" {phrase} " in f" {plain} "]


def _is_mistyped_continue(plain: str) -> bool:
    """One of its letters may be missing, doubled or out of place."""
    return plain.startswith("c") and len(set(plain)) >= 6 and set(plain) <= set("continue")


def _has_sign_of_going_on(clause: str) -> bool:
    for sign in _GO_ON_SIGNS:
        if sign in clause:
            before, _, after = (part.strip() for part in clause.partition(sign))
            beside = min(len(re.sub(_PARTICLES, "", part)) for part in (before, after))
            return beside <= _SIGNS_BESIDE and not before.endswith(_NOT_BEFORE) and not after.startswith(_NOT_AFTER)
    return False


def _opens_with_going_on(words: list[str]) -> bool:
    while words and words[0] in _FILLERS and not " ".join(words).startswith(tuple(_GO_ON_OPENINGS)):
        words = words[1:]
    if f"{' '.join(words)} ".startswith(tuple(f"{opening} " for opening in _GO_ON_OPENINGS)):
        return True
    if " ".join(words[:2]) in _GO_ON_OR_OTHER:
        return len(words) == 2 or words[2] in _AFTER_GO_ON or words[2] in _ASSISTANT_NAMES
    if not words or words[0] not in _GO_ON_VERBS:
        return False
    if len(words) == 1 or words[1] in _AFTER_GO_ON:
        return True
    if words[0] in ("continue", "finish"):
        return words[1].endswith("ing")
    return words[0] not in ("resume", "carry", "cont")


@lru_cache(maxsize=16)
def _plain(text: str, limit: int = 200) -> str:
    """Return the start of a text in lower case, without accents or punctuation."""
    text = text[:limit].casefold()
    if not text.isascii():
        import unicodedata

        letters = unicodedata.normalize("NFD", text.replace("đ", "d").replace("ı", "i"))
        text = unicodedata.normalize("NFC", "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f"))
    return " ".join(re.findall(r"[^\W_]+", text))
