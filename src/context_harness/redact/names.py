"""What the name of a variable, key or flag says about its value."""

from functools import lru_cache

from context_harness.base.hints import Literal
from context_harness.redact.values import pattern, word_set, words

# Any value of a password is secret, a credential is long, and a "token" may well be a lexer's.
Kind = Literal["password", "credential", "maybe", ""]

# Every name of some kind holds one of these.
STEMS = (b"pass", b"pw", b"psk", b"secret", b"token", b"key", b"auth", b"credential", b"sig", b"contrase")

_PASSWORDS = ("password", "passwd", "passphrase", "contrasena", "requirepass", "storepass", "sshpass", "keypass", "psk")
_PASS_OWNERS = word_set("db database mysql pg redis smtp mail email admin user root default ftp")
_KEY_OWNERS = word_set(
    "api secret access private signing encryption master license licence account auth client app subscription "
    "consumer service admin webhook jwt hmac aes"
)
_TOKEN_OWNERS = word_set("api access auth refresh bearer session secret private bot oauth personal security")
_SUFFIXES = word_set(
    "base value prod production dev staging test live local confirm confirmation b hex string raw plain data"
)


@lru_cache(maxsize=4096)
def kind_of_name(name: str) -> Kind:
    if name.lower().endswith("contrase"):  # The ñ of contraseña ends the name early.
        return "password"
    parts = [part for part in words(name) if not part.isdigit()]
    while parts and parts[-1] in _SUFFIXES:
        parts.pop()
    owner, last = ["", "", *parts][-2:]
    variable = name.isupper() and bool(owner)  # as in STRIPE_KEY
    if last.endswith(_PASSWORDS):
        return "password"
    if last in ("pass", "pwd", "pw"):  # PWD is also the working folder, but a path is never taken for a secret.
        return "password" if owner in _PASS_OWNERS or last == "pwd" else "" if owner else "maybe"
    if last.endswith("secret"):
        return "password" if owner or name.isupper() else "credential"
    if last.endswith("key"):
        if (last[:-3] or owner) in _KEY_OWNERS:
            return "credential"
        return "maybe" if variable and owner not in ("public", "pub", "cache", "publishable") else ""
    if last.endswith("token"):
        return "credential" if (last[:-5] or owner) in _TOKEN_OWNERS or variable else "maybe"
    return "maybe" if last in ("auth", "authorization", "credential", "credentials", "sig", "signature") else ""


def is_another_name(value: str, name: str) -> bool:
    """Tell whether a value names a variable, header, action or field, as in `API_KEY = "OPENAI_API_KEY"`."""
    if not pattern(r"[#._/-]{0,2}[A-Za-z][A-Za-z._/-]*\d?").fullmatch(value):
        return False
    if (value.isupper() and "_" in value) or not value[0].isalpha():
        return True
    own = words(name)[-2:]
    if len(own) == 2 and set(own) <= set(words(value)):
        return True
    return kind_of_name(name) != "password" and words(value)[-1] in ("key", "token")
