"""Turn words into arguments: braces, tildes, parameters, substitutions, splitting and wildcards, in that order."""

import os
import re
from collections.abc import Callable

from context_harness.guards.commands.analysis import MATCH_COST, UNKNOWN, is_vague
from context_harness.guards.commands.interpreter import Leave, Shell
from context_harness.guards.commands.interpreter.syntax import (
    Arithmetic,
    Parameter,
    PlainText,
    Script,
    Substitution,
    Word,
)

Field = list[PlainText]  # one argument to be, with which of its pieces were quoted
Pieces = list[PlainText | None]  # None parts one field from the next
_BLANKS = " \t\n"


class Expander:
    def __init__(self, shell: Shell, capture: Callable[[Shell, Script], str]) -> None:
        self.shell = shell
        self.capture = capture  # follows a script in a subshell and returns its output

    def fields(self, word: Word) -> list[Field]:
        """Expand a word up to its wildcards, which `paths` resolves if the program makes that worthwhile."""
        words = [word]
        if any(isinstance(part, PlainText) and not part.quoted and "{" in part.text for part in word):
            from context_harness.guards.commands.interpreter.operators import expand_braces

            words = expand_braces(word, self.shell.analysis)
        fields: list[Field] = []
        for each in words:
            fields.append([])
            for piece in self._pieces(each, split=True):
                if piece is None:
                    fields.append([])
                elif piece.text or piece.quoted:
                    fields[-1].append(piece)
        return [field for field in fields if field]

    def paths(self, field: Field) -> list[str]:
        text = joined(field)
        wild = any(char in piece.text for piece in field if not piece.quoted for char in "*?[(")
        if not wild or "noglob" in self.shell.options:
            return [text]
        from context_harness.guards.commands.interpreter.patterns import escape, glob

        pattern = "".join(escape(piece.text) if piece.quoted else piece.text for piece in field)
        return glob(self.shell, pattern) or ([] if "nullglob" in self.shell.options else [text])

    def arguments(self, words: list[Word]) -> list[str]:
        return [path for word in words for field in self.fields(word) for path in self.paths(field)]

    def text(self, word: Word) -> str:
        """Expand a word that stays one string, such as an assigned value or a heredoc."""
        return "".join(piece.text if piece else " " for piece in self._pieces(word, split=False))

    def pattern(self, word: Word, slash: str = "/") -> str:
        """Expand a word to match text against. A quoted slash becomes `slash`."""
        from context_harness.guards.commands.interpreter.patterns import escape

        pieces = filter(None, self._pieces(word, split=False))
        return "".join(escape(piece.text).replace("/", slash) if piece.quoted else piece.text for piece in pieces)

    def _pieces(self, word: Word, split: bool) -> Pieces:
        pieces: Pieces = []
        for place, part in enumerate(word):
            self.shell.analysis.step()
            if isinstance(part, PlainText):
                pieces += self._tilde(part, word) if place == 0 else [part]
            elif isinstance(part, Parameter):
                pieces += self._parameter(part, split)
            elif isinstance(part, Substitution):
                pieces += self._split([self._substitution(part)], part.quoted, split)
            elif isinstance(part, Arithmetic):
                pieces.append(PlainText(self._number(self.text(part.expression)), True))
        return pieces

    def _number(self, expression: str) -> str:
        from context_harness.guards.commands.interpreter.operators import calculate

        return calculate(self.shell, expression)

    def _tilde(self, first: PlainText, word: Word) -> Pieces:
        if first.quoted or not first.text.startswith("~"):
            return [first]
        user, slash, rest = first.text[1:].partition("/")
        following = word[1] if len(word) > 1 else PlainText("/", False)
        if not slash and not (isinstance(following, PlainText) and not following.quoted and following.text[:1] == "/"):
            return [first]
        if variable := {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(user):
            home = self.shell.value(variable, UNKNOWN)
        elif user == self.shell.value("USER"):
            home = self.shell.value("HOME")
        else:
            home = f"/home/{user}" if self.shell.remote else os.path.expanduser(f"~{user}".replace("\0", ""))
        return [PlainText(home, True), PlainText(slash + rest, False)]

    def _substitution(self, part: Substitution) -> str:
        output = self.capture(self.shell, part.script)
        if part.kind == "$":
            return output.rstrip("\n").replace("\0", "")
        name = f"/dev/fd/pipe{len(self.shell.analysis.files)}"
        self.shell.write_file(name, output)
        return name

    def _split(self, values: list[str], quoted: bool, split: bool) -> Pieces:
        separators = self.shell.variables.get("IFS") or [_BLANKS]
        pieces: Pieces = []
        for value in values:
            self.shell.analysis.step(len(value))
            words = [value]
            if split and not quoted and separators[0]:
                words = re.split(f"[{re.escape(separators[0])}]", value)
            for text in words:
                self.shell.analysis.step()
                pieces += [PlainText(text, quoted), None]
        return pieces[:-1]

    def _parameter(self, part: Parameter, split: bool) -> Pieces:
        values, operator = self._lookup(part), part.operator
        if operator[-1:] in ("-", "=", "?", "+"):
            missing = not values or (operator[0] == ":" and not any(values))
            if missing != (operator[-1] == "+"):
                return self._fallback(part, split)
        elif operator:
            values = self._reshaped(part, values)
        many = "@" in (part.name, part.subscript)
        if not values and not many:
            if "nounset" in self.shell.options:
                return [PlainText(UNKNOWN, True)]
            self.shell.analysis.unset_variable = part.name
        return self._split(values if many else [" ".join(values)], part.quoted, split)

    def _fallback(self, part: Parameter, split: bool) -> Pieces:
        if part.operator[-1] == "?":
            if part.name in self.shell.variables:
                raise Leave("exit")
            self.shell.assign(part.name, UNKNOWN)  # The shell stops here, unless it knows a value that we do not.
            return [PlainText(UNKNOWN, True)]
        pieces = self._pieces(part.argument, split)
        if part.operator[-1] == "=":
            self.shell.assign(part.name, joined([piece for piece in pieces if piece]))
        spread = [self._split([piece.text], piece.quoted, split) if piece else [None] for piece in pieces]
        return [piece for group in spread for piece in group] or [PlainText("", part.quoted)]

    def _lookup(self, part: Parameter) -> list[str]:
        values = self.shell.values(part.name)
        whole = part.subscript in ("@", "*") or part.name in ("@", "*")
        if part.prefix == "!":
            return list(map(str, range(len(values)))) if whole else self.shell.values(self.shell.value(part.name))
        if not whole:
            values = self._item(part, values)
        if part.prefix == "#":
            length = len(values if whole else "".join(values))
            return [UNKNOWN if any(map(is_vague, values)) else str(length)]
        return values

    def _item(self, part: Parameter, values: list[str]) -> list[str]:
        if not part.subscript or UNKNOWN in values[:1]:
            return values[:1]
        key = self.text(part.key)
        if keyed := self.shell.variables.get(f"{part.name}[{key}]"):
            return keyed
        index = self._number(key)
        return [UNKNOWN] if index == UNKNOWN else values[int(index) :][:1]

    def _reshaped(self, part: Parameter, values: list[str]) -> list[str]:
        from context_harness.guards.commands.interpreter.operators import reshape, slice_of

        if part.operator != ":":
            pattern = self.pattern(part.argument, "[/]" if part.operator[0] == "/" else "/")
            self.shell.analysis.step(MATCH_COST * sum(map(len, values)))
            return [reshape(value, part.operator, pattern) for value in values]
        argument = self.text(part.argument)
        if part.name in ("@", "*") or part.subscript in ("@", "*"):
            span = slice_of(argument)
            items = values if part.subscript else self.shell.arguments
            return items[span] if span else [UNKNOWN]
        return [reshape(value, ":", argument) for value in values]


def joined(field: Field) -> str:
    return "".join(piece.text for piece in field)
