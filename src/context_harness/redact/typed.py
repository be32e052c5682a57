"""Passwords as people type them: in a sentence, beside a login, or as the answer to a question.

The more plainly a sentence points at a word, the less that word needs to look like a password.
"""

from collections.abc import Iterator

from context_harness.base.hints import NamedTuple
from context_harness.redact.values import Span, is_mixed, is_placeholder, is_random, pattern, places, word_set, words

_REACH = 120  # characters on each side of a cue

_PASSWORD = r"\b(?:pass?(?:word|owrd|wd|phrase|code|wort)|pwd?|mot de passe|contrase.a|senha)\b"
_LOGIN = r"\b(?:(?:log|sign)(?:ged|ging|ed)? ?[io]n(?:to)?|cred(?:ential)?s|account|basic auth|authenticate)\b"
_EMAIL = r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}@[\w-]{1,63}(?:\.[a-z]{2,20}){1,4}\b"
_USER = r"(?<![^\s(\"'`])[a-z][\w.-]{0,30}"
_NAMED_USER = r"user(?:name)?:? (?!and|[a-z]+s )\S+(?: and| with)?"  # user ada, but not "the user enters"
_WORD = r"""[("'`*]{0,3}+(?P<word>[^\s"'`]{4,80}+)(?![^\s"'`])"""
_WHOSE = r"(?: (?:for|of|on|to|in|at|I|we|you|they|that) [^\n,;]{1,60}?)??"  # the password for the staging db
_THE_PASSWORD = rf"(?:the |my |a |your )?(?:\w+ )?{_PASSWORD}"
_LEADS_TO = r"(?: is| are| with| as| using| ->?)?:?"
_IS = r"(?:'s| is| was| ist| es| est| \xe9| should be| will be)(?: now| just| still| set to)?:?"

# Compiling a phrase costs a hook time, so it is tried only around its cues. They are sought among a text's letters.
_NO_LETTERS = bytes(byte for byte in range(256) if byte not in b"abcdefghijklmnopqrstuvwxyz@")
_TO_SPACES = bytes.maketrans(_NO_LETTERS, b" " * len(_NO_LETTERS))
_PASSWORD_CUES = (
    *(b"passw", b"pasw", b"passow", b"passphrase", b"passcode", b" pw ", b" pwd "),
    *(b"mot de passe", b" senha ", b" contrase"),
)
_LOGIN_CUES = (
    *(b" login ", b" log in", b" log on ", b" logged in", b" logging in", b" sign in", b" signin ", b" signed in"),
    *(b" creds ", b" credentials ", b" account ", b" basic auth ", b" authenticate "),
)
_SHORT_CUES = (b" pass ", b" pin ", b" u ")
_ADMIN_CUES = (b" admin ", b" root ")


class _Phrase(NamedTuple):
    cues: tuple[bytes, ...]
    source: str
    takes_plain_words: bool = False  # such as "sunshine"; otherwise it needs a digit or a sign, as in "hunter2"


_PHRASES = (
    #   the password for staging is …    I changed the password to …    as ada with password …    use … as the password
    _Phrase(_PASSWORD_CUES, rf"{_PASSWORD}(?:{_WHOSE}{_IS} | (?=[\"'`])){_WORD}", True),
    _Phrase(_PASSWORD_CUES, rf"\b(?:set|reset|changed?) (?:\w+ ){{1,3}}{_PASSWORD}{_WHOSE} (?:to|as) {_WORD}", True),
    _Phrase(_PASSWORD_CUES, rf"\b(?:as \S+ with|{_NAMED_USER}) {_PASSWORD} {_WORD}", True),
    _Phrase(_PASSWORD_CUES, rf"\b(?:use|try|tried) {_WORD}[\"'`]? as {_THE_PASSWORD}(?! (?!and|for)\w)", True),
    #   password …    it wants a password, try …    type … in the password field
    _Phrase(_PASSWORD_CUES, rf"{_PASSWORD}{_WHOSE}(?: ?[:=,-]>?\**| to| as)?\s{{1,3}}{_WORD}"),
    _Phrase(_PASSWORD_CUES, rf"{_PASSWORD}[^\n.]{{0,40}}?(?:\b(?:use|try|it's|is(?: [a-z]+ly)?) |(?=\()(?<= )){_WORD}"),
    _Phrase(_PASSWORD_CUES, rf"(?<!\S){_WORD}[\"'`]? (?:as|is|in|for|when it asks for) {_THE_PASSWORD}"),
    #   my pass is …    user ada pass …
    _Phrase(_SHORT_CUES, rf"\b(?:(?-i:[Pp]ass)|pin)(?: for [\w ]{{1,30}}?)?(?: is|:) {_WORD}"),
    _Phrase(_SHORT_CUES, rf"(?:\bu:|\buser|@)\S{{0,60}} ?\S{{0,60}}\s(?:pass|p:) {_WORD}"),
    #   ada@example.com / …    ada@example.com and …    admin / …    root:…
    _Phrase((b"@",), rf"{_EMAIL} / {_WORD}", True),
    _Phrase((b"@",), rf"{_EMAIL}[\"'`]?(?: ?[/:|] ?|, | - | and | with ){_WORD}"),
    _Phrase((b"@",), rf"{_EMAIL}(?:\n| (?![a-f\d]+\b)){_WORD}(?![^\n])"),  # no commit of a log
    _Phrase(_ADMIN_CUES, rf"(?<![^\s(\"'`])(?:admin|root)(?::|, | ?/ ?){_WORD}"),
    #   creds are ada:…    log in with ada/…    log in as ada with …
    _Phrase(_LOGIN_CUES, rf"\b(?:cred(?:ential)?s|login){_WHOSE}(?::| is| are):? {_USER}(?::| / ){_WORD}", True),
    _Phrase((*_LOGIN_CUES, b" pass "), rf"(?:{_LOGIN}|\bpass\b){_WHOSE}{_LEADS_TO} {_USER}(?: ?/ ?|:){_WORD}"),
    _Phrase(_LOGIN_CUES, rf"(?:{_LOGIN} as|\bcred(?:ential)?s{_WHOSE} are) \S{{1,40}} (?:with |and |(?=\()){_WORD}"),
)
_TOPIC = rf"(?i){_PASSWORD}|{_LOGIN}"
_SENTENCE_END = r"[.?!] +[A-Z]|(?<!:)\n"

# What sentences about passwords put where the password would stand, and what people answer instead of giving one.
_ORDINARY = word_set(
    "about absent again also anything back blank both cancel clear continue correct different done either else "
    "everything fine gone good here hash hashes identical irrelevant known later long longer lost mandatory more "
    "never next nope nothing obsolete okay only opaque over plain plaintext cleartext please present private proceed "
    "public random ready resume retry right safe same secure sent short shown simple skip something stale still stop "
    "strong stronger sure temporary thanks that there this unique unsafe insecure valid wait weak what whatever "
    "where which written yeah yours owner member viewer editor guest"
)
_ORDINARY_ENDINGS = ("ed", "ing", "ly", "ble", "ive", "less", "ful", "ous", "ary", "ory", "ic", "al", "ent")
#   a/b.py    f(x)    a=b    ada@example.com    https://…    --flag    #1234    @ada    v2.4.1    2026-03-01    15min
_NO_PASSWORD = (
    r".*[()\[\]{}<>=|\\]|.*(?:\.[a-z]{1,10}(?::\d+)*$|://|::|\*\*|\$[A-Z_]{3})|[\w.@-]*(?:/[\w.@*-]*)+$"
    r"|[-.~][\w.#-]*$|[#@$](?:\d+|\D+)$|[A-Za-z@/-]*\d+(?:[.:-]\d+)+[\w.:+-]*$|\d\d?[A-Za-z%+-]+$|\d+[a-z]s$"
    r"|[A-Z]+-\d+$|(?:[a-z\d]+_)+[a-z]+\d?$|[A-Z\d_]+_\w+$|[a-f\d-]{32,}$|v\d+-[a-z-]+$|[a-z-]+-v\d+$"
    r"|(?i:oauth|auth|utf|sha|md|rfc|iso|aes|rsa|[hre]s|tls|http|python|argon|base)-?\d"
)

_SECRET = rf"(?:{_PASSWORD}|\b(?:pin|token|secret|cred(?:ential)?s|(?:api|access|secret|license) key)\b)"
#   What is the database password?    Please paste your API key here.    Which password should I use?    Password:
_ASKS = (
    r"(?i)(?:\b(?:what|which|provide|paste|enter|type|send|give|share|supply|tell me|need|needs|requires|have|know"
    r"|ask(?:s|ing)? for|prompt(?:s|ing)? for)\b(?:[^\s.?!]* ){1,7}|(?:\A|\n)(?:\S+ ){0,2}(?=\S+[:?]\W*\Z))"
    rf"[*`]*{_SECRET}[*`]*(?:[.,:?!]|\s*\Z|\n| \(| (?:for|of|to|so|and|or|you|here|please|should|do|does|did|is)\b)"
)
_QUESTION_END = 600  # characters of a reply in which its question is looked for
_SHORT_ANSWER = 25  # words


def typed_passwords(text: str, lowered: bytes) -> Iterator[Span]:
    letters = b" " + lowered.translate(_TO_SPACES) + b" "
    stretches = {cues: _around(cues, letters) for cues in {phrase.cues for phrase in _PHRASES}}
    for phrase in _PHRASES:
        for stretch in stretches[phrase.cues]:
            for word, span in _words_at(f"(?i){phrase.source}", text, *stretch):
                if _may_be_password(word) or (phrase.takes_plain_words and _is_odd_plain_word(word, text, span)):
                    yield span
    # Elsewhere in a sentence about a login, a word goes only if it can hardly be anything else.
    for stretch in stretches[_PASSWORD_CUES] + stretches[_LOGIN_CUES]:
        for word, span in _words_at(rf"(?<!\S){_WORD}", text, *stretch):
            if _is_surely_password(word) and pattern(_TOPIC).search(text, *_sentence(text, span[0])):
                yield span


def answered_passwords(question: str, answer: str) -> Iterator[Span]:
    """Yield what may be the secret in an answer, if the question asked for one."""
    question = question[-_QUESTION_END:]
    has_cue = any(cue in question.lower() for cue in ("pas", "pw", "pin", "token", "secret", "cred", " key"))
    if not has_cue or not pattern(_ASKS).search(question):
        return
    is_short = len(answer.split()) <= _SHORT_ANSWER
    for word, span in _words_at(rf"(?<!\S){_WORD}", answer, 0, len(answer)):
        if _is_surely_password(word) or (is_short and _may_be_password(word)):
            yield span
    #   sunshine    it's sunshine    ada / sunshine
    whole_answer = rf"""(?i)\A\s*(?:(?:it'?s|it is|use|try) |\S+ / )?{_WORD}["'`.]*\s*\Z"""
    for word, span in _words_at(whole_answer, answer, 0, len(answer)):
        if word.lower() not in _ORDINARY and not is_placeholder(word) and not word.startswith(("/", "$", ".env")):
            yield span


def _around(cues: tuple[bytes, ...], letters: bytes) -> list[Span]:
    """Return the stretches of text near a cue, with those that overlap joined."""
    stretches: list[Span] = []
    for at in sorted(at for cue in cues for at in places(cue, letters)):
        start = max(at - _REACH, 0)
        if stretches and start <= stretches[-1][1]:
            start = stretches.pop()[0]
        stretches.append((start, at + 2 * _REACH))
    return stretches


def _sentence(text: str, at: int) -> Span:
    start, end = max(at - _REACH, 0), at + _REACH
    for boundary in pattern(_SENTENCE_END).finditer(text, start, end):
        if boundary.start() >= at:
            return start, boundary.start() + 1
        start = boundary.start()
    return start, end


def _words_at(phrase: str, text: str, start: int, end: int) -> Iterator[tuple[str, Span]]:
    """Yield each word that a phrase captures, without the punctuation after it."""
    for match in pattern(phrase).finditer(text, start, end):
        first, last = match.span("word")
        is_cut_off = last == end and bool(text[end : end + 1].strip())
        word = match["word"].rstrip(".,;:)*?")
        if len(word) >= 4 and not is_cut_off:
            yield word, (first, first + len(word))


def _is_surely_password(word: str) -> bool:
    """Tell `Winter2026` and `p@ssw0rd` from names such as `OAuth2` and `Windows11`."""
    if len(word) < 8 or not word.isascii() or not _may_be_password(word):
        return False
    has_sign = pattern(r"[!@#$%^&*+]").search(word.rstrip("!")) or pattern(r"\d!+$").search(word)
    ends_in_number = pattern(r"[A-Z]?[a-z]{3,}(?:[A-Z][a-z]+)*\d{3,}").fullmatch(word)
    is_generated = is_random(word) and not word.islower() and not pattern("[A-Z][a-z]{5}").search(word)
    return bool(has_sign and is_mixed(word)) or bool(ends_in_number) or is_generated or _is_scrambled(word)


def _may_be_password(word: str) -> bool:
    """Tell whether a word is neither plain language, nor code, a path, a version or a placeholder."""
    if is_placeholder(word) and not word.isdigit():
        return False
    if pattern(_NO_PASSWORD).match(word):
        return _is_scrambled(word)
    if word.isdigit():
        return len(word) > 4 or not word.startswith(("19", "20"))  # no year
    return len(word) >= 6 and is_mixed(word)


def _is_scrambled(word: str) -> bool:
    """A generated password may hold any sign, and so look like code. Its letters make no words."""
    has_every_kind = all(pattern(kind).search(word) for kind in ("[a-z]", "[A-Z]", r"\d"))
    return len(word) >= 8 and has_every_kind and max(map(len, words(word))) <= 3


def _is_odd_plain_word(word: str, text: str, span: Span) -> bool:
    """Tell "the password is sunshine" from "the password is wrong" and "the password is sent by mail"."""
    if is_placeholder(word) or not pattern(r"[\w-]+!*").fullmatch(word) or pattern(_NO_PASSWORD).match(word):
        return False
    parts = words(word)
    if not parts or (parts[0] in _ORDINARY and len(parts) < 3):
        return False
    if parts[-1] in _ORDINARY or parts[-1].endswith(_ORDINARY_ENDINGS):
        return False
    ends_clause = pattern(r"""["'`]|[.,;)]?(?:\s*\Z|\n)|[.,;] | (?:and|as|if|but|now|just|please|for|on)\b""")
    return ends_clause.match(text, span[1]) is not None
