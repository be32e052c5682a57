"""Read commands: lists, pipelines, simple commands, redirections and heredocs."""

import re
from collections.abc import Iterator

from context_harness.guards.commands.inquiry import Inquiry
from context_harness.guards.commands.shell import syntax
from context_harness.guards.commands.shell.compounds import CompoundReader
from context_harness.guards.commands.shell.syntax import Chain, Command, Form, Redirect, Script, Text, Word

_REDIRECT = re.compile(r"(\d{0,4}|\{\w{1,40}\})(<<[<-]?|&>>?|>[>|&]|<[>&]|[<>](?!\())")


class Parser(CompoundReader):
    def __init__(self, text: str, inquiry: Inquiry, depth: int = 0) -> None:
        super().__init__(text, inquiry, depth)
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
            elif not words and isinstance(word[0], Text) and self._empty_parentheses():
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
            texts = [part for part in target if isinstance(part, Text)]
            redirects.append(Redirect(match[1], match[2], []))
            self._heredocs.append((redirects[-1], "".join(t.text for t in texts), any(t.quoted for t in texts)))
        else:
            redirects.append(Redirect(match[1], match[2], target))
        return True

    def _heredoc_body(self, redirect: Redirect, delimiter: str, quoted: bool) -> None:
        lines = []
        while self.at < len(self.text):
            self.inquiry.step()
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
        redirect.target.extend([Text(body, True)] if quoted else self.inner(body).interpolated())
