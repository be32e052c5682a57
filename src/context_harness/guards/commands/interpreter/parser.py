"""Read bash into `syntax`: first lists, pipelines and compound commands, then the quotes and expansions of a word."""

import re
from collections.abc import Iterator

from context_harness.guards.commands.analysis import UNKNOWN, Analysis, TooComplex
from context_harness.guards.commands.interpreter import syntax
from context_harness.guards.commands.interpreter.syntax import Chain, Form, Part, PlainText, Redirect, Script, Word

_REDIRECT = re.compile(r"(\d{0,4}|\{\w{1,40}\})(<<[<-]?|&>>?|>[>|&]|<[>&]|[<>](?!\())")
_TOKEN = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?(;;&?|;&|[()]|[^ \t\n;&|<>()]{0,40})")
_CLOSERS = frozenset(("then", "elif", "else", "fi", "do", "done", "esac", "}"))
_MAX_DEPTH = 60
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


class Parser:
    """Never gives up on bad syntax: it notes the fault and reads on, since what follows may still run."""

    def __init__(self, text: str, analysis: Analysis, depth: int = 0) -> None:
        self.text = text
        self.analysis = analysis
        self.depth = depth
        self.at = 0
        self._heredocs: list[tuple[Redirect, str, bool]] = []  # with the delimiter, and whether it was quoted

    def chains(self, *closers: str) -> Iterator[Chain]:
        """Yield each command as soon as it is whole, so that the first are judged even if the last cannot be."""
        waiting: Script = []
        while True:
            self._skip_lines()
            if not self._heredocs:
                yield from waiting
                waiting = []
            if self.at >= len(self.text) or self._token() in closers:
                yield from waiting
                return
            start = self.at
            waiting.append(self._chain())
            if self.at == start:
                stray = self._token() or self.text[start]
                self.fault(f"`{stray}` is out of place")
                self.at += len(stray)

    def script(self, *closers: str) -> Script:
        """Read commands up to one of the closing tokens, which stays unread."""
        self.descend()
        script = list(self.chains(*closers))
        self.depth -= 1
        return script

    def _skip_lines(self) -> None:
        while not self._token() and self.take("\n"):
            heredocs, self._heredocs = self._heredocs, []
            for heredoc in heredocs:
                self._heredoc_body(*heredoc)

    def _chain(self) -> Chain:
        pipelines = [self._pipeline("")]
        while (operator := self.text[self.at : self.at + 2]) in ("&&", "||"):
            self.at += 2
            self._skip_lines()
            pipelines.append(self._pipeline(operator))
        background = self.take("&")
        if not self._token():
            self.take(";")
        return Chain(pipelines, background)

    def _pipeline(self, operator: str) -> syntax.Pipeline:
        negated = False
        while (token := self._token()) in ("!", "time", "-p", "coproc"):
            negated ^= token == "!"
            self.take(token)
        commands = [self._command()]
        while not self.text.startswith("||", self.at) and (self.take("|&") or self.take("|")):
            self._skip_lines()
            commands.append(self._command())
        return syntax.Pipeline(operator, negated, commands)

    def _command(self) -> syntax.Command:
        redirects: list[Redirect] = []
        form = self._compound() or self._simple(redirects)
        while self._redirect(redirects):
            pass
        return form, redirects

    def _simple(self, redirects: list[Redirect]) -> Form:
        words: list[Word] = []
        while True:
            if self._redirect(redirects):
                continue
            if not (word := self.word()):
                return syntax.Simple(words)
            if self.text.startswith("=(", self.at - 1):
                word.append(self._elements())
            elif not words and isinstance(word[0], PlainText) and self._empty_parentheses():
                return self._function(word[0].text)
            words.append(word)

    def _elements(self) -> syntax.Elements:
        self.take("(")
        words = self._words()
        while self.take("\n"):
            words += self._words()
        self.expect(")")
        return syntax.Elements(words)

    def _redirect(self, redirects: list[Redirect]) -> bool:
        self._token()
        if not (match := _REDIRECT.match(self.text, self.at)):
            return False
        self.at = match.end()
        target = self._next_word()
        redirect = Redirect(match[1], match[2], target)
        if redirect.operator in ("<<", "<<-"):
            texts = [part for part in target if isinstance(part, PlainText)]
            self._heredocs.append((redirect, "".join(t.text for t in texts), any(t.quoted for t in texts)))
            target.clear()  # The body takes the delimiter's place.
        redirects.append(redirect)
        return True

    def _heredoc_body(self, redirect: Redirect, delimiter: str, quoted: bool) -> None:
        lines = []
        while self.at < len(self.text):
            self.analysis.step()
            end = self.text.find("\n", self.at) + 1 or len(self.text)
            line = self.text[self.at : end]
            if redirect.operator == "<<-":
                line = line.lstrip("\t")
            if self.depth and line.startswith(delimiter + ")"):  # bash lets `EOF)` end a substitution too
                self.at = end - len(line) + len(delimiter)
                break
            self.at = end
            if line.removesuffix("\n") == delimiter:
                break
            lines.append(line)
        body = "".join(lines)
        if quoted:
            redirect.target.append(PlainText(body, True))
        else:
            redirect.target.extend(self.inner(body).interpolated())

    def _token(self) -> str:
        """Skip blanks and a comment, and return what comes next as a keyword would be spelt."""
        self.analysis.step()
        match = _TOKEN.match(self.text, self.at)
        assert match  # Even an empty text matches.
        self.at = match.start(1)
        return match[1]

    def _keyword(self, keyword: str) -> bool:
        return self._token() == keyword and self.take(keyword)

    def _next_word(self) -> list[Part]:
        self._token()
        return self.word()

    def _words(self) -> list[Word]:
        return list(iter(self._next_word, []))

    def _compound(self) -> Form | None:
        token = self._token()
        if token in _CLOSERS:
            return syntax.Simple([])
        if expression := self.arithmetic():
            return self._let(expression)
        if token not in ("(", "{", "if", "while", "until", "for", "select", "case", "function", "[["):
            return None
        self.take(token)
        match token:
            case "(":
                return syntax.Group(self._block(")"), subshell=True)
            case "{":
                return syntax.Group(self._block("}"), subshell=False)
            case "if":
                return self._if()
            case "while" | "until":
                condition = self._block("do")
                return syntax.LoopForm(token, self._block("done"), condition)
            case "for" | "select":
                return self._for()
            case "case":
                return self._case()
            case "function":
                self.take(name := self._token())
                return self._function(name)
        return self._test()

    def _block(self, closer: str) -> Script:
        script = self.script(closer)
        self.expect(closer)
        return script

    def _if(self) -> syntax.If:
        branches: list[tuple[Script, Script]] = []
        while not branches or self._keyword("elif"):
            branches.append((self._block("then"), self.script("elif", "else", "fi")))
        if self._keyword("else"):
            branches.append(([], self.script("fi")))
        self.expect("fi")
        return syntax.If(branches)

    def _for(self) -> Form:
        name = self._token()
        if clauses := self.arithmetic():
            start, condition, step, *_ = (_alone(self._let(part.strip() or "1")) for part in f"{clauses};;".split(";"))
            loop = syntax.LoopForm("while", self._for_body(), [step, condition])
            return syntax.Group([start, _alone(loop)], subshell=False)
        self.take(name)
        self._skip_lines()
        words = self._words() if self._keyword("in") else None
        return syntax.LoopForm("for", self._for_body(), [], name, words)

    def _for_body(self) -> Script:
        self._token()
        self.take(";")
        self._skip_lines()
        if self._keyword("{"):
            return self._block("}")
        self.expect("do")
        return self._block("done")

    def _let(self, expression: str) -> syntax.Simple:
        return syntax.Simple([[PlainText("let", False)], self.inner(expression).interpolated()])

    def _case(self) -> syntax.Case:
        case = syntax.Case(self._next_word(), [])
        self._skip_lines()
        self.expect("in")
        self._skip_lines()
        while self.at < len(self.text) and self._token() != "esac":
            self.take("(")
            patterns = self._words()
            while self.take("|"):
                patterns += self._words()
            if not self.take(")"):
                break
            body = self.script(";;", ";&", ";;&", "esac")
            case.branches.append((patterns, body, self._keyword(";&") or self._keyword(";;&")))
            self._keyword(";;")
            self._skip_lines()
        self.expect("esac")
        return case

    def _function(self, name: str) -> syntax.Function:
        self._empty_parentheses()
        self._skip_lines()
        self.descend()
        body = self._command()
        self.depth -= 1
        return syntax.Function(name, body)

    def _empty_parentheses(self) -> bool:
        start = self.at
        if self._keyword("(") and self._keyword(")"):
            return True
        self.at = start
        return False

    def _test(self) -> syntax.Simple:
        """Inside [[ ]], the operators of the shell are ordinary words."""
        words: list[Word] = [[PlainText("[[", False)]]
        while self._token() != "]]" and self.text[self.at : self.at + 1] not in ("", ";"):
            if self.take("\n"):
                continue
            word = self._regex() if words[-1] == [PlainText("=~", False)] else self.word()
            if not word:
                operator = next(sign for sign in ("&&", "||", self.text[self.at]) if self.take(sign))
                word = [PlainText(operator, False)]
            words.append(word)
        self.expect("]]")
        return syntax.Simple(words)

    def _regex(self) -> list[Part]:
        parts = self.word()
        while self.text.startswith(("(", "|", ")"), self.at):
            self.at += 1
            parts += [PlainText(self.text[self.at - 1], False), *self.word()]
        return parts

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
        if self.depth > _MAX_DEPTH:
            raise TooComplex

    def inner(self, text: str) -> "Parser":
        reader = Parser(text, self.analysis, self.depth)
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
        plain_quotes = ('"', '\\"') if closer == "" else ()  # In a heredoc, these mean nothing.
        parts: list[Part] = []
        while self.at < len(self.text) and (char := self.text[self.at]) != closer:
            self.analysis.step()
            if match := _QUOTED.match(self.text, self.at):
                parts.append(PlainText(match[0], quoted))
                self.at = match.end()
            elif char == "}" or (char == "'" and quoted) or self.text.startswith(plain_quotes, self.at):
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
            if quoted:
                source = source.replace('\\"', '"')
            return [syntax.Substitution("$", self.inner(source).script(), quoted)]
        escaped = self.text[self.at : self.at + 1]
        self.at += len(escaped)
        if escaped == "\n":
            return []
        if quoted and escaped not in '$`"\\':
            escaped = "\\" + escaped
        return [PlainText(escaped, True)]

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
        line = self.text[self.at :].partition("\n")[0]
        self.at += len(line)
        return line + UNKNOWN

    def _dollar(self, quoted: bool) -> list[Part]:
        if expression := self.arithmetic():
            return [syntax.Arithmetic(self.inner(expression).interpolated())]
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
            return [syntax.Parameter(match[0], quoted)]
        return [PlainText("$", quoted)]

    def _substitution(self, kind: str, quoted: bool) -> Part:
        script = self.script(")")
        self.expect(")")
        return syntax.Substitution(kind, script, quoted)

    def _braced(self, quoted: bool) -> Part:
        prefix = name = subscript = operator = ""
        if match := re.compile(_BRACED).match(self.text, self.at):
            self.at = match.end()
            prefix, name, subscript, operator = match.groups("")
        self.descend()
        # A pattern keeps its wildcards even inside double quotes.
        argument = self.interpolated("}", quoted and operator[:1] not in ("#", "%", "/"))
        self.depth -= 1
        self.expect("}")
        if not name:
            return PlainText(UNKNOWN, True)
        key = self.inner(subscript.strip("\"'")).interpolated()
        return syntax.Parameter(name, quoted, prefix, subscript, operator, argument, key)

    def _balanced_end(self, opening: int) -> int:
        """Return the place just after the parenthesis that closes this one."""
        depth = 0
        for match in re.compile("[()]").finditer(self.text, opening):
            self.analysis.step()
            depth += {"(": 1, ")": -1}[match[0]]
            if not depth:
                return match.end()
        return len(self.text)


def _alone(form: Form) -> Chain:
    return Chain([syntax.Pipeline("", False, [(form, [])])], False)


def unescape(text: str) -> str:
    return re.sub(_ESCAPE, _character, text) if "\\" in text else text


def _character(match: re.Match[str]) -> str:
    if match[5]:
        return _LETTERS.get(match[5], match[0])
    code = int(match[4], 8) if match[4] else int(match[1] or match[2] or match[3], 16)
    return match[0] if code in _SURROGATES else chr(code)
