"""Secrets that are known by what stands before them: a name, a header, a flag or a URL's user."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from context_harness.redact.values import Span, is_mixed, is_placeholder, is_random, pattern, places, words

# How much a name says: any value of a password is secret, while a "token" may be a lexer's.
Kind = Literal["password", "credential", "maybe", ""]

_STEMS = (b"pass", b"pwd", b"secret", b"token", b"key", b"auth", b"credential", b"sig=", b"signature=", b"contrase")
_PASSWORDS = ("password", "passwd", "passphrase", "contrasena", "contraseña")
_KEY_OWNERS = frozenset(
    "api secret access private signing encryption master license licence account auth client app subscription "
    "consumer service admin webhook jwt hmac aes".split()
)
_TOKEN_OWNERS = frozenset("api access auth refresh bearer session secret private bot oauth personal security".split())
_SUFFIXES = frozenset(
    "base value prod production dev staging test live local confirm confirmation b hex string raw plain data".split()
)
_CODE = tuple(
    ".py .pyi .js .jsx .mjs .cjs .ts .tsx .vue .svelte .java .kt .scala .groovy .go .rs .c .h .cc .cpp .hpp .cs .rb "
    ".php .swift .dart .ex .exs .lua .pl .tf .sql .html .css .scss .json".split()
)
_SETTINGS = (".yml", ".yaml", ".ini", ".cfg", ".conf", ".cnf", ".properties", ".npmrc", ".sh", "dockerfile")
_TRANSLATIONS = ("locale", "i18n", "l10n", "lang/", "translation", "messages")
_NAME_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789_-"

_QUOTED = r"""[bru@]?(?P<quote>\\*+["'`]|\"\"\")(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n])){1,4000}+)(?P=quote)"""
#   password = "…"    "password": "…"    ["password"] = "…"    password: str = "…"    --password …    <password>…<
_ASSIGNMENT = (
    r"""(?:[\w-]|ñ){0,60}+(?P<gap>(?:\\*+["'`])?\]?(?:(?:: ?[\w&'|\[\] ]{1,30}| string|\[\])(?= ?= ?["']))?"""
    r"""[ \t]{0,40}+(?:=>|:=|[=!]==?|\?=|\|\|=?|\?\?|[=:])(?:[ \t]?[(|]?-?\r?\n(?= ))?[ \t]{0,40}+"""
    r"""|["']?\s{1,40}value[=:] ?|["'], ?(?:"value": ?|default=)?|\(|>| (?:is|es|was):? | )"""
    rf"""(?:(?:""(?="[^"])|''(?='[^']))?{_QUOTED}|(?P<bare>[^\s"'`<]{{1,4000}}+))"""
)

# A literal in the lowered text, and a pattern that starts there and captures the secret.
_ARGUMENT = r"""["']?+((?<=")[^"\n]{1,200}|(?<=')[^'\n]{1,200}|[^\s"'-][^\s"']{0,200})"""
_OPTIONS = r"[^\n|;&]{0,200}? "
_PHRASES = (
    (b"bearer ", r"(?i)bearer +((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{12,}=*|[\w.~+/-]{24,}=*)"),
    (
        b"authorization",
        r"""(?i)authorization[\\"'\]]{0,3} ?[:=,>]{1,2} ?[\\"'\[`]{0,3}(?:basic|bearer|token|bot|apikey) ([\w.~+/:-]{6,}=*)""",
    ),
    (b"curl ", rf"""curl{_OPTIONS}(?:-u ?|--user[ =])["']?[^\s:]{{0,100}}:([^\s"']{{1,200}})"""),
    (b"mysql", rf"mysql\w{{0,8}}(?= ){_OPTIONS}-p{_ARGUMENT}"),
    (b"sshpass ", rf"sshpass -p ?{_ARGUMENT}"),
    (b" login ", rf" login{_OPTIONS}-p {_ARGUMENT}"),
    (b"redis-cli ", rf"redis-cli{_OPTIONS}-a {_ARGUMENT}"),
    (b"identified ", r"(?i)identified (?:with \w{1,40} )?by '([^'\n]{1,200})'"),
)
#   postgres://app:PASSWORD@db    https://TOKEN@host        A password may hold an unescaped @ or /.
_URL_USER = (
    r"""://(?:[^\s:/?#"'\[]{0,100}+:(?!\d{1,5}[/?#,])([^\s"'<>@]{1,200}+(?:@[^\s"'<>@/?,]{0,100}+(?=@))*+)"""
    r"""|([\w-]{20,200}+))@(?=[\w\[$/{%])"""
)


def named_secrets(text: str, lowered: bytes, path: str) -> Iterator[Span]:
    for stem in _STEMS:
        done = 0
        for at in places(stem, lowered):
            if at >= done and (found := _assigned(text, lowered, at, path)):
                done = found[1]
                yield found
    for literal, phrase in (*_PHRASES, (b"://", _URL_USER)) if b"@" in lowered else _PHRASES:
        for at in places(literal, lowered):
            match = pattern(phrase).match(text, at)
            if match and not is_placeholder(match[match.lastindex or 0]):
                yield match.span(match.lastindex or 0)
    for at in places(b"cookie: ", lowered):
        line = text[at : at + 4000].partition("\n")[0]
        cookies = pattern(r"""[:;] ?[\w.-]{1,80}=([^\s;"']{8,})""").finditer(line)
        yield from ((at + c.start(1), at + c.end(1)) for c in cookies if is_mixed(c[1]) and not is_placeholder(c[1]))


def _assigned(text: str, lowered: bytes, at: int, path: str) -> Span | None:
    """Return the secret given to the name around `at`, if it is such a name and has one."""
    before = lowered[max(at - 60, 0) : at]
    start = at - len(before) + len(before.rstrip(_NAME_BYTES))
    after = lowered[at : at + 60]
    name = text[start : at + len(after) - len(after.lstrip(_NAME_BYTES))]
    kind = _kind(name)
    match = pattern(_ASSIGNMENT).match(text, at) if kind else None
    if not match:
        return None
    lead = text[max(start - 200, 0) : start].rpartition("\n")[2]
    if match["quoted"]:
        return match.span("quoted") if _is_secret_literal(kind, name, lead, match, path) else None
    value = _bare_value(match["bare"], lead)
    if _is_secret_word(kind, name, lead, match, value, path):
        return match.start("bare"), match.start("bare") + len(value)
    return None


@lru_cache(maxsize=4096)
def _kind(name: str) -> Kind:
    if name.lower().endswith("contrase"):  # the ñ ends the name early
        return "password"
    parts = [part for part in words(name) if not part.isdigit()]
    while parts and parts[-1] in _SUFFIXES:
        parts.pop()
    owner, last = ["", "", *parts][-2:]
    shouted = name.isupper() and bool(owner)
    if last.endswith(_PASSWORDS) or last in ("requirepass", "storepass", "sshpass"):
        return "password"
    if last in ("pass", "pwd"):
        return "password" if owner in ("db", "mysql", "smtp", "admin", "user", "mail") or name == "Pwd" else "maybe"
    if last.endswith("secret"):
        return "password" if owner or name.isupper() else "credential"
    if last.endswith("key"):
        if (last[:-3] or owner) in _KEY_OWNERS:
            return "credential"
        return "maybe" if shouted and owner not in ("public", "pub", "cache") else ""
    if last.endswith("token"):
        return "credential" if (last[:-5] or owner) in _TOKEN_OWNERS or shouted else "maybe"
    return "maybe" if last in ("auth", "authorization", "credential", "credentials", "sig", "signature") else ""


def _is_secret_literal(kind: Kind, name: str, lead: str, match: "re.Match[str]", path: str) -> bool:
    value, gap = match["quoted"], match["gap"]
    # In `"Password: " + name + "…"`, the quote closes a string.
    if is_placeholder(value) or value[0] in " ,)" or (lead.count(match["quote"]) % 2 and match["quote"] not in gap):
        return False
    if is_random(value):
        return True
    if kind == "maybe":
        return len(value) >= 16 and is_mixed(value) and pattern(r"[\w.~+/=-]+").fullmatch(value) is not None
    flag = name.startswith("--") or name == "PASSWORD"
    if (gap == " " and not flag) or gap == "(" or "," in gap or gap == ">":
        return len(value) >= 6 and is_mixed(value) and " " not in value and not _names_a_secret(value)
    if " " in value or not value.isascii():  # a label or a message, unless it reads as a passphrase
        label = value[0].isupper() or value[-1] in ".:" or "pass" in value.lower() or kind != "password"
        return not (label or _is_translation(path)) or (" " not in value and is_mixed(value))
    if is_mixed(value) or value.isdigit():
        return len(value) >= 4
    if _is_translation(path) or _names_a_secret(value, name):
        return False
    return len(value) >= (4 if kind == "password" else 12)


def _is_translation(path: str) -> bool:
    return any(part in path for part in _TRANSLATIONS)


def _names_a_secret(value: str, name: str = "") -> bool:
    """Tell whether a value is a variable's, header's or field's name, as in `API_KEY = "OPENAI_API_KEY"`."""
    if not pattern(r"[#._-]{0,2}[A-Za-z][A-Za-z._/-]*\d?").fullmatch(value):
        return False
    if value.isupper() and "_" in value:
        return True
    return (
        bool(_kind(value))
        and (len(words(value)) <= 2 or set(words(name)[-2:]) <= set(words(value)) != {""})
        and ("super" not in value.lower())
    )


def _bare_value(word: str, lead: str) -> str:
    """Drop what follows an unquoted value: the next parameter, an escape, or closing punctuation."""
    word = pattern(r"[&;,][\w .-]{1,40}=|\\[nr]").split(word, 1)[0] if len(word) > 1 else word
    if lead.endswith(("?", "&")):
        word = word.partition("&")[0]
    return word.rstrip(",;.:)]}\\")


def _is_secret_word(kind: Kind, name: str, lead: str, match: "re.Match[str]", value: str, path: str) -> bool:
    gap = match["gap"]
    if len(value) < 4 or gap == "(" or "," in gap or is_placeholder(value):
        return False
    in_code = path.endswith(_CODE) and not pattern(r"""["'`#]|//|^\s*\*|^\s*$(?<=\S)""").search(lead) and gap != ">"
    if pattern(_EXPRESSION).match(match["bare"]) and not (is_random(value) and "(" not in value and "[" not in value):
        return False
    if is_random(value):
        return not in_code or len(value) >= 20
    flag = name.startswith("--") and gap in (" ", "=")
    if in_code or _names_a_secret(value, name) or (gap == " " and not (flag or lead == "ENV " or "require" in name)):
        return False
    if kind == "maybe":
        return len(value) >= 8 and is_mixed(value) and (flag or gap == "=") and value.replace("-", "").isalnum()
    if is_mixed(value) or value.isdigit():
        return len(value) >= 6 or kind == "password"
    # A plain word may be a variable or the start of a sentence, so it takes a setting's exact form.
    rest = _following(match, value)
    if gap == ">":
        return rest == "</"
    if gap == "=":
        return name.isupper() or flag or lead.endswith(("?", "&", ";", ".")) or not rest.startswith((",", ")"))
    if flag:
        return not value.isupper() and value not in ("option", "flag", "argument", "with", "when", "from", "that")
    setting = not lead.strip(" \t+-") or path.endswith(_SETTINGS)
    return setting and rest[:1] in "\r\n" and (path.endswith(_SETTINGS) or (":" in gap and value.islower()))


def _following(match: "re.Match[str]", value: str) -> str:
    end = match.start("bare") + len(value)
    return match.string[end : end + 2]


#   request.form    get_token()    env["X"]    Option<…>    $secret    &anchor    !Ref    (a    [b    {c    -flag
_EXPRESSION = (
    r"[\w:]+(?:[(\[]|[?!]?\.[A-Za-z_][A-Za-z_]+\d?(?:$|\W)|->|::)|[(\[{/=>|-]|[&*!@:][A-Za-z_.]+(?:$|[^\w!@#$%^&*])"
)
