"""Secrets that have a fixed place: in a URL, a header, a known program's options or SQL."""

from collections.abc import Iterator

from context_harness.redact.values import Span, is_mixed, is_placeholder, is_random, pattern, places

_ARGUMENT = r"""["']?+((?<=")[^"\n]{1,200}|(?<=')[^'\n]{1,200}|[^\s"'-][^\s"']{0,200})"""
_OPTIONS = r"[^\n|;&]{0,200}? "
_PASSWORD_ARGUMENT = r"""["']((?=[^"'\s]*[\d!#$%&*?])(?=[^"'\s]*[a-z])[^"'\s/]{6,200})["'][,)]"""
_LOGINS = ("auth(", "auth=(", "credential(", "login(", "getconnection(", "_connect(", "jwt.")
#   HTTPBasicAuth("ada", "…")    getConnection(url, "ada", "…")        A password with no digit or sign may be a label.
_USER_AND_PASSWORD = r"""[\w.=]+\((?:(?:\w+|["'][^"'\n]{1,80}["']), ?){1,2}""" + _PASSWORD_ARGUMENT
_PIPED_PASSWORD = rf"""echo (?:-n )?{_ARGUMENT}["']? ?\| ?(?:sudo -S|[^\n|]{{0,200}}--password-stdin)"""
_PIPED_ACCOUNT = r"""echo ["']?\w{1,40}:([^\s"']{1,200})["']? ?\| ?(?:sudo )?chpasswd"""
#   connect.sid=…    PHPSESSID=…    _shop_session=…        In code, the value would be a name, with few digits.
_SESSION_COOKIE = r"\w+=((?=(?:[A-Za-z%:.+/-]*\d){3})[A-Za-z\d][\w%:.+/-]{11,}+=*)(?![(\[])"
# A literal in the lowered text, and a pattern that starts there and captures the secret.
_PHRASES = (
    (b"bearer ", r"(?i)bearer +((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{12,}=*|[\w.~+/-]{24,}=*)"),
    (
        b"authorization",
        r"""(?i)authorization[\\"'\]]{0,3} ?[:=,>]{1,2} ?[\\"'\[`]{0,3}"""
        r"(?:basic|bearer|token|bot|apikey|ntlm|negotiate) ([\w.~+/:-]{6,}=*)",
    ),
    (b"curl ", rf"""curl(?= ){_OPTIONS}(?:-u ?|--user[ =])["']?[^\s:]{{0,100}}:([^\s"']{{1,200}})"""),
    (b"redis-cli ", rf"redis-cli(?= ){_OPTIONS}-a {_ARGUMENT}"),
    (b"identified ", r"(?i)identified (?:with \w{1,40} )?by '([^'\n]{1,200})'"),
    (b"ldap", rf"ldap(?:search|add|modify|delete|whoami)(?= ){_OPTIONS}-w {_ARGUMENT}"),
    (b"htpasswd -", rf"htpasswd -[A-Za-m]{{0,4}}b[A-Za-m]{{0,4}} \S+ \S+ {_ARGUMENT}"),
    (b" pass:", rf" pass:{_ARGUMENT}"),  # OpenSSL
    (b"echo ", rf"{_PIPED_PASSWORD}|{_PIPED_ACCOUNT}"),
    (b"convertto-securestring ", r"""(?i)convertto-securestring (?:-string )?["']([^"'\n]{1,200})["']"""),
    *((call.encode(), _USER_AND_PASSWORD) for call in _LOGINS),
    (b'variable "', r'variable "\w{0,40}(?:password|secret)" \{[^{}]{0,200}?default += "([^"\n]{1,200})"'),
    (b"bcrypt.", rf"bcrypt\.\w{{1,12}}\({_PASSWORD_ARGUMENT}"),
    *((name, _SESSION_COOKIE) for name in (b"sid=", b"sessionid=", b"session=")),
    (b"secret set ", rf"secret set(?= ){_OPTIONS}(?:--body|-b) {_ARGUMENT}"),
    (b"mnemonic", r"""(?i)mnemonic["']? ?[=:] ?["']?((?:[a-z]{3,8} ){11,23}[a-z]{3,8})"""),
    (b"?key=", r"\?key=([\w-]{20,})"),
)
_AFTER_DASH_P = (
    (b"mysql", rf"mysql\w{{0,8}}(?= ){_OPTIONS}-p{_ARGUMENT}"),
    (b"sshpass ", rf"sshpass -p ?{_ARGUMENT}"),
    (b" login ", rf" login(?= ){_OPTIONS}-p {_ARGUMENT}"),
    (b"mongo", rf"mongo(?:sh|dump|restore|import|export)?(?= ){_OPTIONS}-p {_ARGUMENT}"),
    (b"sqlcmd ", rf"sqlcmd(?= ){_OPTIONS}-P ?{_ARGUMENT}"),
    (b"zip -p ", rf"zip -P {_ARGUMENT}"),
)
#   postgres://app:PASSWORD@db    https://TOKEN@host        A password may hold an unescaped @ or /.
_URL_USER = (
    r"""://(?:[^\s:/?#"'\[]{0,100}+:(?!\d{1,5}[/?#,])([^\s"'<>@]{1,200}+(?:@[^\s"'<>@?,.]{0,100}+(?=@)){0,5})"""
    r"""|([\w-]{20,200}+))@(?=[\w\[$/{%])"""
)
_BEFORE_AT_SIGN = (
    (b"://", _URL_USER),
    (b"jdbc:oracle:", r"jdbc:oracle:\w+:\w+/([^\s@]{1,200})@"),
)
_GO_DSN = r"""\b\w{1,100}:([^\s"'`]{1,200}?)@tcp\("""  # app:PASSWORD@tcp(db:3306)/shop
# Where no syntax ties the two: "the password for staging is …", fill("#password", "…"), "Passwort: …"
_PASSWORD_WORDS = ("passw", "pass:", "pw ", "mot de passe", "senha", "contrase", "log in with", "login with")
_WORDS_IN_OTHER_SCRIPTS = ("密码", "密碼", "口令", "密钥", "パスワード", "비밀번호", "пароль", "Пароль")
_NEAR_WORD = (
    r"""(?:(?i:passw(?:or[dt])?(?![a-z])|(?<![\w-])(?:pass|pw|senha)\b|mot de passe|contrase.a|log ?in with)"""
    r"""[^\n]{0,40}?(?:[\s"'`=:\uff1a]|%3D)"""
    r"""(?=[^\s"'`]*[a-z])(?=[^\s"'`]*[A-Z])(?=[^\s"'`]*\d)"""
    r"""|[^ -~]{2,8}+[ "'`=:]{0,4}+(?=[!-~]*\d))"""  # Among other letters, any Latin word with a digit stands out.
    r"((?:[A-Za-z\d!@#$%^*+?~-]|&(?!\w+=)){8,64}+)(?![(\w]|[./:=]\w)"
)
_COOKIE = r"""[:;] ?[\w.-]{1,80}=([^\s;"']{8,})"""


def phrased_secrets(text: str, lowered: bytes) -> Iterator[Span]:
    phrases = list(_PHRASES)
    if b" -p" in lowered:
        phrases += _AFTER_DASH_P
    if b"@" in lowered:
        phrases += _BEFORE_AT_SIGN
    for literal, phrase in phrases:
        done = 0
        for at in places(literal, lowered):
            if at < done:
                continue
            match = pattern(phrase).match(text, at)
            if match and match.lastindex:
                done = match.end()
                if not is_placeholder(match[match.lastindex]):
                    yield match.span(match.lastindex)
    yield from _passwords_nearby(text, lowered)
    if b"@tcp(" in lowered:
        yield from (dsn.span(1) for dsn in pattern(_GO_DSN).finditer(text) if not is_placeholder(dsn[1]))
    if b"cookie: " in lowered:
        for header in pattern(r"(?i)cookie: .*").finditer(text):
            cookies = pattern(_COOKIE).finditer(text, *header.span())
            yield from (cookie.span(1) for cookie in cookies if is_mixed(cookie[1]) and not is_placeholder(cookie[1]))


def _passwords_nearby(text: str, lowered: bytes) -> Iterator[Span]:
    """Yield a word of both cases with a digit, soon after the word "password". Names such as Argon2Hasher stay."""
    starts = [at for word in _PASSWORD_WORDS for at in places(word.encode(), lowered)]
    if not text.isascii():
        starts += [at for word in _WORDS_IN_OTHER_SCRIPTS for at in places(word, text)]
    for at in starts:
        match = pattern(_NEAR_WORD).match(text, at)
        if not match or is_placeholder(match[1]):
            continue
        is_name = pattern(r"[\w-]*[A-Za-z]\d?").fullmatch(match[1]) and not is_random(match[1])
        if not is_name:
            yield match.span(1)
