"""Secrets that are assigned to a name such as `password`, in code, settings, commands, logs and prose."""

from collections.abc import Iterator
from functools import lru_cache

from context_harness.base.hints import Literal, NamedTuple
from context_harness.redact.values import Span, is_mixed, is_placeholder, is_random, pattern, word_set, words

# How sure a name makes us. Any value of a "password" is secret, and a long one of a "credential".
# The value of a "maybe", such as a lexer's token, must look generated.
Sensitivity = Literal["password", "credential", "maybe", ""]

# A secret's name holds one of these, so only the names around them are judged.
_STEMS = (b"pass", b"pw", b"psk", b"secret", b"token", b"key", b"auth", b"credential", b"sig", b"contrase")

_PASSWORDS = ("password", "passwd", "passphrase", "contrasena", "requirepass", "storepass", "sshpass", "keypass", "psk")
_PASS_OWNERS = word_set("db database mysql pg redis smtp mail email admin user root default ftp")
_KEY_OWNERS = word_set(
    "api secret access private signing encryption master license licence account auth client app subscription "
    "consumer service admin webhook jwt hmac aes"
)
_TOKEN_OWNERS = word_set("api access auth refresh bearer session secret private bot oauth personal security")
_VAGUE_NAMES = word_set("auth authorization credential credentials sig signature")
_SUFFIXES = word_set(
    "base value prod production dev staging test live local confirm confirmation b hex string raw plain data"
)

_CODE = word_set(
    "py pyi js jsx mjs cjs ts tsx vue svelte java kt scala groovy go rs c h cc cpp hpp cs rb php swift dart ex exs "
    "lua pl tf sql html css scss json"
)
_SETTINGS = (".yml", ".yaml", ".ini", ".cfg", ".conf", ".cnf", ".properties", ".npmrc", ".sh", "dockerfile")
_TRANSLATIONS = ("locale", "i18n", "l10n", "lang/", "translation", "messages")
_NAME_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789_-"
# What may follow a stem directly, as in "password" and "secretValue".
_ENDINGS = (b"word", b"wd", b"d", b"phrase", b"orization", b"s", b"na", b"val", b"str", b"base", b"conf", b"prod")
_MAX_NAME = 60
_MAX_WORD = 200  # of an unquoted value that is judged; all of it is removed

_GAP = (
    r"""(?:\\*+["'`])?\]?"""  # "password"    ["password"]
    r"""(?:(?:: ?[\w&'|\[\] ]{1,30}| string|\[\])(?= ?= ?["']))?"""  # its type
    r"""[ \t\xa0]{0,40}+(?:=>|:=|:-(?=[^\s}]+\})|:\*\*|[=!]==?|\?=|\|\|=?|\?\?|[=:])"""  # ${NAME:-…}    **Name:** …
    r"""(?:[ \t]?[(|>]?-?\r?\n(?= ))?[ \t\xa0]{0,40}+"""
    r"""|["']?\s{1,40}value[=:] ?|", ?"value": ?"""  # name: DB_PASSWORD, then value: …
    r"""|["'], ?(?:default=)?|\("""  # getenv("PASSWORD", …)    setPassword(…)
    r"""|>| (?:is|es|was):? | \| | """  # <password>…    my password is …    | password | …    --password …
)
_QUOTED = r"""[bru@]?(?P<quote>"{3}|'{3}|\\*+["'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n])){1,4000}+)(?P=quote)"""
_NEXT_PARAMETER = r"[&;,](?:[\w.-]{1,40}|User Id|Data Source|Initial Catalog)="
_WORD = rf"""(?:(?!{_NEXT_PARAMETER}|\\[nr"])[^\s"'`<])"""
_ASSIGNMENT = rf"(?:[\w-]|ñ){{0,60}}+(?P<gap>{_GAP})(?:{_QUOTED}|(?P<word>{_WORD}{{1,{_MAX_WORD}}}+))"
#   get_token()    env["X"]    request.form    a->b    (a    /path    -flag    &anchor    !Ref    :symbol
_EXPRESSION = (
    r"[\w:.]+[(\[]|\w+(?:[?!]?\.[A-Za-z_]{2,}\d?)+(?:$|\W)|\w+(?:->|::)|[(\[{/=>|-]"
    r"|[&*!@:][A-Za-z_.]+(?:$|[^\w!@#$%^&*])"
)
#   getenv("PASSWORD", "fallback")    define('DB_PASSWORD', '…')
_SETTER = r"""(?i)(?:env\w*|get|fetch|set\w*|put|define|config|add\w*)\( ?["'][\w.]*$"""


class _Assignment(NamedTuple):
    kind: Sensitivity
    lead: str  # the line before the name
    name: str
    gap: str
    value: str
    after: str  # the next few characters
    path: str


def assigned_secrets(text: str, lowered: bytes, path: str) -> Iterator[Span]:
    for stem in _STEMS:
        at = lowered.find(stem)
        while at >= 0:
            done = at + len(stem)
            # Most are a part of a longer word, such as "author" or "keyword", that is no secret's name.
            if not lowered[done : done + 1].isalpha() or lowered.startswith(_ENDINGS, done):
                secret, done = _examine(text, lowered, at, path)
                if secret:
                    yield secret
            at = lowered.find(stem, done)


def _examine(text: str, lowered: bytes, at: int, path: str) -> tuple[Span | None, int]:
    """Return the secret given to the name around `at`, if any, and where to look next."""
    start, end = _name_around(lowered, at)
    name = text[start:end]
    kind = kind_of_name(name)
    if not kind or not (match := pattern(_ASSIGNMENT).match(text, at)):
        return None, end
    lead = text[max(start - 200, 0) : start].rpartition("\n")[2]

    if quote := match["quote"]:
        first, last = match.span("quoted")
        found = _Assignment(kind, lead, name, match["gap"], text[first:last], text[last : last + 2], path)
        closes_a_string = lead.count(quote) % 2 == 1 and quote not in found.gap  # as in "Password: " + name + "…"
        if closes_a_string or not _is_secret_literal(found):
            return None, end
        return (first, last), last

    word, first = match["word"], match.start("word")
    last = first + len(word.rstrip(",;.:)]}\\"))
    found = _Assignment(kind, lead, name, match["gap"], text[first:last], text[last : last + 2], path)
    is_cut_short = len(word) == _MAX_WORD
    if is_random(found.value):
        word = word.lstrip("/")  # base64 may start like a path
    if not _is_secret_word(found) or pattern(_EXPRESSION).match(word):
        return None, last if is_cut_short else end
    if is_cut_short and (rest := pattern(f"{_WORD}*+").match(text, last)):
        last = rest.end()
    return (first, last), last


def _name_around(lowered: bytes, at: int) -> Span:
    before = lowered[max(at - _MAX_NAME, 0) : at]
    after = lowered[at : at + _MAX_NAME]
    letters_before = len(before) - len(before.rstrip(_NAME_BYTES))
    letters_after = len(after) - len(after.lstrip(_NAME_BYTES))
    return at - letters_before, at + letters_after


def _is_secret_literal(found: _Assignment) -> bool:
    kind, lead, name, gap, value, _, path = found
    if len(value) < 4 or value[0] in " ,)" or is_placeholder(value):
        return False
    if "," in gap and "value" not in gap and not pattern(_SETTER).search(lead[-60:]):
        return False
    sets = name.startswith(("--", "set", "with", "Set", "With")) or name == "PASSWORD" or _is_keyword_form(found)
    if gap in ("(", " ", ">") and not sets:
        return gap == " " and is_random(value)
    if is_random(value):
        return True
    if kind == "maybe":
        return len(value) >= 16 and is_mixed(value) and pattern(r"[\w~+/=-]+").fullmatch(value) is not None
    translated = any(part in path for part in _TRANSLATIONS)
    if " " in value or not (value.isascii() or is_mixed(value)):  # a label or a message, unless it is a passphrase
        label = not value[0].islower() or value[-1] in ".:" or "pass" in value or "secret" in value
        return kind == "password" and not (label or translated)
    if is_mixed(value) or value.isdigit():
        return True
    return not (translated or _is_another_name(value, name)) and (kind == "password" or len(value) >= 10)


def _is_secret_word(found: _Assignment) -> bool:
    kind, lead, name, gap, value, _, path = found
    if len(value) < 4 or gap == "(" or "," in gap:
        return False
    # In code, an unquoted word is a variable, unless it stands in a string or a comment.
    is_text = any(mark in lead for mark in ('"', "'", "`", "#", "//")) or lead.lstrip().startswith("*")
    if path.rpartition(".")[2] in _CODE and not is_text and not (len(value) >= 20 and is_random(value)):
        return False
    # A version, or a part of a colon-separated record such as `no-pass:7:4:…`.
    if is_placeholder(value) or pattern(r"[~^]?\d+(?:\.\d+){2}$|\d+:\d+:").match(value):
        return False
    if is_random(value):
        return True
    flag = name.startswith(("--", "-storepass", "-keypass")) and gap in (" ", "=")
    if gap == " " and not (flag or name == "requirepass" or _is_keyword_form(found)):
        return False
    if not (name.isupper() or path.endswith(_SETTINGS)) and value.isidentifier() and _is_variable(value, name):
        return False
    if kind == "maybe":
        opaque = pattern(r"[\w%+=-]{8,}").fullmatch(value) and "_" not in value
        return bool(opaque) and is_mixed(value) and (flag or gap == "=")
    if is_mixed(value) or value.isdigit():
        return len(value) >= 6 or kind == "password"
    return not _is_another_name(value, name) and _has_form_of_setting(found, flag)


def _is_keyword_form(found: _Assignment) -> bool:
    """Tell whether a mere space assigns, as after `ENV` or `#define`, in SQL and in a netrc file."""
    lead = found.lead.lstrip()
    if lead in ("ENV ", "#define ", "setx ", "set -x ", "set -gx ", "setenv "):
        return True
    is_sql = lead.lower().endswith(("with ", "encrypted ")) and found.after.startswith("'")
    return found.name == "password" and (is_sql or (lead.startswith("machine ") and " login " in lead))


def _is_variable(value: str, name: str) -> bool:
    """Tell `password=db_password` and `password=password1` from a password."""
    stem = value.removesuffix("1").removesuffix("2")
    return bool(kind_of_name(stem)) and not is_mixed(stem) and (len(words(stem)) > 1 or stem in name)


def _has_form_of_setting(found: _Assignment, flag: bool) -> bool:
    """A plain word may be a variable or start a sentence, so it is a secret only in a setting's exact form."""
    _, lead, name, gap, value, after, path = found
    ends_line = after[:1] in "\r\n" or after == " #"
    if gap == ">":
        return after == "</"
    if gap == "=":
        return name.isupper() or flag or lead.endswith(("?", "&", ";")) or not after.startswith((",", ")"))
    if gap == " ":
        return not value.isupper() and (ends_line or after in (" -", " \\"))
    if path.endswith(_SETTINGS) or "value" in gap:
        return ends_line
    return ends_line and ":" in gap and not lead.strip(" \t+-") and (value.islower() or name.isupper())


@lru_cache(maxsize=4096)
def kind_of_name(name: str) -> Sensitivity:
    """Return what the name of a variable, key or flag says about its value."""
    if name.lower().endswith("contrase"):  # The ñ of contraseña ends the name early.
        return "password"
    parts = [part for part in words(name) if not part.isdigit()]
    while parts and parts[-1] in _SUFFIXES:
        parts.pop()
    owner, last = ["", "", *parts][-2:]
    is_variable = name.isupper() and bool(owner)  # as in STRIPE_KEY
    # PWD is also the working folder, but a path is never taken for a secret.
    if last.endswith(_PASSWORDS) or last == "pwd" or (last in ("pass", "pw") and owner in _PASS_OWNERS):
        return "password"
    if last.endswith("secret") and (owner or name.isupper()):
        return "password"
    if last.endswith("secret"):
        return "credential"
    if last.endswith("key") and (last.removesuffix("key") or owner) in _KEY_OWNERS:
        return "credential"
    if last.endswith("token") and (is_variable or (last.removesuffix("token") or owner) in _TOKEN_OWNERS):
        return "credential"
    if last.endswith("key") and is_variable and owner not in ("public", "pub", "cache", "publishable"):
        return "maybe"
    if last.endswith("token") or last in _VAGUE_NAMES or (last in ("pass", "pw") and not owner):
        return "maybe"
    return ""


def _is_another_name(value: str, name: str) -> bool:
    """Tell whether a value names a variable, header, action or field, as in `API_KEY = "OPENAI_API_KEY"`."""
    if not pattern(r"[#._/-]{0,2}[A-Za-z][A-Za-z._/-]*\d?").fullmatch(value):
        return False
    if (value.isupper() and "_" in value) or not value[0].isalpha():
        return True
    own = words(name)[-2:]
    if len(own) == 2 and set(own) <= set(words(value)):
        return True
    return kind_of_name(name) != "password" and words(value)[-1] in ("key", "token")
