"""A file's definitions, told by indentation alone. A parser would be surer, but costs a waiting prompt too much."""

import re

#   func (c *Cart) Total(     public int total(int tax) {     const total = async () => {     unindented:  TAX = 0.2
_DEFINITION = (
    r"\s*(?:\S+ ){0,3}?(?:def|class|function|func|fun|fn|interface|struct|enum|trait|impl|type|module) "
    r"(?:\(.*?\) |self\.)?(\w+)"
    r"|\s*(?!(?:if|else|for|while|switch|catch|with|return)\b)[\w<>\[\],:*&? ]*?(\w+)(?:\(.*[{)]$| = .*=> *[{(]$)"
    r"|\s*(?:async|public|private|protected|static|const) .*?(\w+)(?: = \w+)?\($"
    r"|(?:\w+ )*(\w+)(?::[^=]*)? = "
)
# Such a line opens no block: it closes one, goes on with a signature, or is a comment.
_CLOSERS = (")", "]", "}")
_PASSIVE = (*_CLOSERS, "{", "#", "//", "/*", "*")
_LONGEST_OPENING = 200


class Nesting:
    """Lines are counted from 1."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._parents = [0]  # for each line, the one that opens its block
        self._ends: dict[int, int] = {}  # for each line of code, the last line of its block
        unfinished = [(-1, 0)]  # indentation and number; first the file itself
        last = 0
        for number, line in enumerate([*lines, "."], 1):  # The added line ends every block.
            code = line.lstrip()
            if not code or code.startswith(_PASSIVE):
                self._parents.append(0)
                last = number if code.startswith(_CLOSERS) else last
                continue
            indentation = len(line) - len(code)
            while unfinished[-1][0] >= indentation:
                self._ends[unfinished.pop()[1]] = last
            self._parents.append(unfinished[-1][1])
            unfinished.append((indentation, number))
            last = number

    def end_of(self, number: int) -> int:
        return self._ends.get(number, number)

    def name_at(self, number: int) -> str:
        """Return the name that a line defines, if any."""
        is_nested_statement = self.end_of(number) == number and self._parents[number]
        if is_nested_statement or number not in self._ends:
            return ""
        found = re.match(_DEFINITION, self._lines[number - 1][:_LONGEST_OPENING])
        return found[found.lastindex or 0] if found else ""

    def signatures(self, start: int) -> tuple[int, ...]:
        """Return the lines that open the definitions around the code at `start`, the outermost first."""
        number = next((later for later in range(start, len(self._lines) + 1) if later in self._ends), 0)
        around = []
        while number := self._parents[number]:
            around.append(number)
        return tuple(filter(self.name_at, reversed(around)))
