"""Read one word: its quotes, escapes, parameters and substitutions."""

import re

from context_harness.base.hints import Self
from context_harness.guards.commands.analysis import UNKNOWN, Analysis, TooComplex
from context_harness.guards.commands.interpreter.syntax import (
    Arithmetic,
    Parameter,
    Part,
    PlainText,
    Script,
    Substitution,
)

MAX_DEPTH = 60
_BARE = re.compile(r"""[^ \t\n;&|<>()'"`$\\]+""")
_QUOTED = re.compile(r"""[^'"`$\\}]+""")
_NAME = r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]"
#   ${#list[@]}   ${!name}   ${name:-word}   ${name%%pattern}
_BRACED = (
    r"([#!](?=\w)|!(?=#))?(\w+|[@*#?$!-])(?:\[((?:[^][]|\[[^]]{0,9}\]){0,200})\])?"
    r"(:?[-=?+]|##?|%%?|/[/#%]?|\^\^?|,,?|[:@])?"
)
_ESCAPE = r"(?s)\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|U000([0-9a-fA-F]{5})|([0-7]{1,3})|(.))"
_SURROGATES = range(0xD800, 0xE000)
_LETTERS = dict(zip("abefnrtv\\'\"\n", [*"\a\b\x1b\f\n\r\t\v\\'\"", ""], strict=True))


class WordReader:
    """Never gives up on bad syntax: it notes the fault and reads on, since what follows may still run."""

    def __init__(self, text: str, analysis: Analysis, depth: int = 0) -> None:
        analysis.step(len(text))
        self.text = text
        self.analysis = analysis
        self.depth = depth
        self.at = 0

    def script(self, *closers: str) -> Script:
        """Read commands up to one of the closing tokens, which stays unread."""
        raise NotImplementedError

    def fault(self, what: str) -> None:
        self.analysis.unchecked(f"it has a syntax error ({what})")

    def take(self, token: str) -> bool:
        found = self.text.startswith(token, self.at)
        if found:
            self.at += len(token)
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            self.fault(f"`{token}` is missing")

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooComplex

    def inner(self, text: str) -> Self:
        reader = type(self)(text, self.analysis, self.depth)
        reader.descend()
        return reader

    def word(self) -> list[Part]:
        """Return the word that starts here; empty if none does."""
        parts: list[Part] = []
        while self.at < len(self.text):
            self.analysis.step()
            char = self.text[self.at]
            if match := _BARE.match(self.text, self.at):
                self.at = match.end()
                if match[0][-1] in "!@*+?" and self.text.startswith("(", self.at):  # !(a|b)
                    self.at = self._balanced_end(self.at)
                parts.append(PlainText(self.text[match.start() : self.at], False))
            elif char in "'\"`$\\":
                parts += self._special(quoted=False)
            elif self.take("<(") or self.take(">("):
                parts.append(self._substitution(char, False))
            else:
                break
        return parts

    def interpolated(self, closer: str = "", quoted: bool = True) -> list[Part]:
        """Read up to `closer` where spaces do not end a word: in double quotes, a heredoc or ${...}."""
        parts: list[Part] = []
        while self.at < len(self.text) and (char := self.text[self.at]) != closer:
            self.analysis.step()
            if match := _QUOTED.match(self.text, self.at):
                parts.append(PlainText(match[0], quoted))
                self.at = match.end()
            elif char == "}" or (char == "'" and quoted) or (not closer and self._at_plain_quote()):
                parts.append(PlainText(char, quoted))
                self.at += 1
            else:
                parts += self._special(quoted)
        return parts

    def arithmetic(self) -> str | None:
        """Read ((...)) and return what is inside, or None if these are two subshells instead."""
        if not self.text.startswith("((", self.at):
            return None
        start, end = self.at + 2, self._balanced_end(self.at + 1)
        if not self.text.startswith(")", end):
            return None
        self.at = end + 1
        return self.text[start : end - 1] or "0"

    def _at_plain_quote(self) -> bool:
        """In a heredoc, neither a double quote nor a backslash before one means anything."""
        return self.text.startswith(('"', '\\"'), self.at)

    def _special(self, quoted: bool) -> list[Part]:
        char = self.text[self.at]
        self.at += 1
        if char == "$":
            return self._dollar(quoted)
        if char == '"':
            return self._double_quoted()
        if char == "'":
            return [PlainText(self._up_to("[^']*+", "'"), True)]
        if char == "`":
            source = re.sub(r"\\([$`\\])", r"\1", self._up_to(r"(?s)(?:[^`\\]++|\\.)*+", "`"))
            return [Substitution("$", self.inner(source.replace('\\"', '"') if quoted else source).script(), quoted)]
        escaped = self.text[self.at : self.at + 1]
        self.at += len(escaped)
        if escaped == "\n":
            return []
        return [PlainText("\\" + escaped if quoted and escaped not in '$`"\\' else escaped, True)]

    def _double_quoted(self) -> list[Part]:
        start = self.at
        parts = self.interpolated('"')
        if self.take('"'):
            return parts or [PlainText("", True)]
        self.at = start
        return [PlainText(self._unclosed('"'), True)]

    def _up_to(self, body: str, closer: str) -> str:
        match = re.compile(body + closer).match(self.text, self.at)
        if not match:
            return self._unclosed(closer)
        self.at = match.end()
        return match[0][:-1]

    def _unclosed(self, closer: str) -> str:
        """Let a quote that never ends run to the end of its line."""
        self.fault(f"a closing {closer} is missing")
        self.analysis.step(len(self.text) - self.at)
        start, end = self.at, self.text.find("\n", self.at)
        self.at = len(self.text) if end < 0 else end
        return self.text[start : self.at] + UNKNOWN

    def _dollar(self, quoted: bool) -> list[Part]:
        if expression := self.arithmetic():
            return [Arithmetic(self.inner(expression).interpolated())]
        if self.take("("):
            return [self._substitution("$", quoted)]
        if self.take("{"):
            return [self._braced(quoted)]
        if not quoted and self.take("'"):
            return [PlainText(unescape(self._up_to(r"(?s)(?:[^'\\]++|\\.)*+", "'")), True)]
        if not quoted and self.take('"'):
            return self._double_quoted()
        if match := re.compile(_NAME).match(self.text, self.at):
            self.at = match.end()
            return [Parameter(match[0], quoted)]
        return [PlainText("$", quoted)]

    def _substitution(self, kind: str, quoted: bool) -> Substitution:
        script = self.script(")")
        self.expect(")")
        return Substitution(kind, script, quoted)

    def _braced(self, quoted: bool) -> Part:
        match = re.compile(_BRACED).match(self.text, self.at)
        self.at = match.end() if match else self.at
        prefix, name, subscript, operator = match.groups("") if match else ("", "", "", "")
        self.descend()
        # A pattern keeps its wildcards even inside double quotes.
        argument = self.interpolated("}", quoted and operator[:1] not in ("#", "%", "/"))
        self.depth -= 1
        self.expect("}")
        key = self.inner(subscript.strip("\"'")).interpolated() if subscript else []
        return Parameter(name, quoted, prefix, subscript, operator, argument, key) if name else PlainText(UNKNOWN, True)

    def _balanced_end(self, opening: int) -> int:
        """Return the place just after the parenthesis that closes this one."""
        depth = 0
        for match in re.compile("[()]").finditer(self.text, opening):
            self.analysis.step(match.end() - opening)
            opening = match.end()
            depth += 1 if match[0] == "(" else -1
            if not depth:
                return match.end()
        return len(self.text)


def unescape(text: str) -> str:
    return re.sub(_ESCAPE, _character, text) if "\\" in text else text


def _character(match: re.Match[str]) -> str:
    if match[5]:
        return _LETTERS.get(match[5], match[0])
    code = int(match[4], 8) if match[4] else int(match[1] or match[2] or match[3], 16)
    return match[0] if code in _SURROGATES else chr(code)
