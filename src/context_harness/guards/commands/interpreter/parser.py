"""Read commands: lists, pipelines, redirections and heredocs, and what starts with a keyword or a bracket."""

import re
from collections.abc import Iterator

from context_harness.guards.commands.analysis import Analysis
from context_harness.guards.commands.interpreter import syntax
from context_harness.guards.commands.interpreter.syntax import (
    Chain,
    Command,
    Form,
    Part,
    PlainText,
    Redirect,
    Script,
    Word,
)
from context_harness.guards.commands.interpreter.words import WordReader

_REDIRECT = re.compile(r"(\d{0,4}|\{\w{1,40}\})(<<[<-]?|&>>?|>[>|&]|<[>&]|[<>](?!\())")
_BLANK = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
_TOKEN = re.compile(r";;&?|;&|[()]|[^ \t\n;&|<>()]{0,40}")
_CLOSERS = frozenset(("then", "elif", "else", "fi", "do", "done", "esac", "}"))


class Parser(WordReader):
    def __init__(self, text: str, analysis: Analysis, depth: int = 0) -> None:
        super().__init__(text, analysis, depth)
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

    def _command(self) -> Command:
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
        if match[2] in ("<<", "<<-"):
            texts = [part for part in target if isinstance(part, PlainText)]
            redirects.append(Redirect(match[1], match[2], []))
            self._heredocs.append((redirects[-1], "".join(t.text for t in texts), any(t.quoted for t in texts)))
        else:
            redirects.append(Redirect(match[1], match[2], target))
        return True

    def _heredoc_body(self, redirect: Redirect, delimiter: str, quoted: bool) -> None:
        lines = []
        while self.at < len(self.text):
            self.analysis.step()
            end = self.text.find("\n", self.at) + 1 or len(self.text)
            line = self.text[self.at : end].lstrip("\t" if redirect.operator == "<<-" else "")
            if self.depth and line.startswith(delimiter + ")"):  # bash lets `EOF)` end a substitution too
                self.at = end - len(line) + len(delimiter)
                break
            self.at = end
            if line.removesuffix("\n") == delimiter:
                break
            lines.append(line)
        body = "".join(lines)
        redirect.target.extend([PlainText(body, True)] if quoted else self.inner(body).interpolated())

    def _token(self) -> str:
        """Skip blanks and a comment, and return what comes next as a keyword would be spelt."""
        self.analysis.step()
        blank = _BLANK.match(self.text, self.at)
        self.at = blank.end() if blank else self.at
        token = _TOKEN.match(self.text, self.at)
        return token[0] if token else ""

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
            case "(" | "{":
                return syntax.Group(self._block(")" if token == "(" else "}"), subshell=token == "(")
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
            loop = syntax.LoopForm("while", self._for_body(), [condition], step=[step])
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
        while self._token() != "]]" and (ahead := self.text[self.at : self.at + 2])[:1] not in ("", ";"):
            if self.take("\n"):
                continue
            if not (word := self._regex() if words[-1] == [PlainText("=~", False)] else self.word()):
                word = [PlainText(operator := ahead if ahead in ("&&", "||") else ahead[0], False)]
                self.take(operator)
            words.append(word)
        self.expect("]]")
        return syntax.Simple(words)

    def _regex(self) -> list[Part]:
        parts = self.word()
        while self.text.startswith(("(", "|", ")"), self.at):
            self.at += 1
            parts += [PlainText(self.text[self.at - 1], False), *self.word()]
        return parts


def _alone(form: Form) -> Chain:
    return Chain([syntax.Pipeline("", False, [(form, [])])], False)
