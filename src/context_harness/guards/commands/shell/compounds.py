"""Read what starts with a keyword or a bracket: groups, conditions, loops and functions."""

import re

from context_harness.guards.commands.shell import syntax
from context_harness.guards.commands.shell.syntax import Chain, Command, Form, Part, Script, Text, Word
from context_harness.guards.commands.shell.words import WordReader

_BLANK = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?")
_TOKEN = re.compile(r";;&?|;&|[()]|[^ \t\n;&|<>()]{0,40}")
_CLOSERS = frozenset(("then", "elif", "else", "fi", "do", "done", "esac", "}"))


class CompoundReader(WordReader):
    def _command(self) -> Command:
        raise NotImplementedError

    def _skip_lines(self) -> None:
        raise NotImplementedError

    def _token(self) -> str:
        """Skip blanks and a comment, and return what comes next as a keyword would be spelt."""
        self.inquiry.step()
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
                return syntax.Loop(token, self._block("done"), condition)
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
            loop = syntax.Loop("while", self._for_body(), [condition], step=[step])
            return syntax.Group([start, _alone(loop)], subshell=False)
        self.take(name)
        self._skip_lines()
        words = self._words() if self._keyword("in") else None
        return syntax.Loop("for", self._for_body(), [], name, words)

    def _for_body(self) -> Script:
        self._token()
        self.take(";")
        self._skip_lines()
        if self._keyword("{"):
            return self._block("}")
        self.expect("do")
        return self._block("done")

    def _let(self, expression: str) -> syntax.Simple:
        return syntax.Simple([[Text("let", False)], self.inner(expression).interpolated()])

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
        words: list[Word] = [[Text("[[", False)]]
        while self._token() != "]]" and (ahead := self.text[self.at : self.at + 2])[:1] not in ("", ";"):
            if self.take("\n"):
                continue
            if not (word := self._regex() if words[-1] == [Text("=~", False)] else self.word()):
                word = [Text(operator := ahead if ahead in ("&&", "||") else ahead[0], False)]
                self.take(operator)
            words.append(word)
        self.expect("]]")
        return syntax.Simple(words)

    def _regex(self) -> list[Part]:
        parts = self.word()
        while self.text.startswith(("(", "|", ")"), self.at):
            self.at += 1
            parts += [Text(self.text[self.at - 1], False), *self.word()]
        return parts


def _alone(form: Form) -> Chain:
    return Chain([syntax.Pipeline("", False, [(form, [])])], False)
