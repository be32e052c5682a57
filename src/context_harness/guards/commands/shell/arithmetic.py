"""The everyday part of shell arithmetic: counters, comparisons and indexes. Anything else is unknown."""

import math
import operator
import re
from collections.abc import Callable

from context_harness.guards.commands.inquiry import UNKNOWN
from context_harness.guards.commands.shell.state import Shell

_TOKEN = r"\w+|\+\+|--|&&|\|\||[-+*<>=!]=|\S"
_ASSIGNED = r"\b(\w+)\s*+(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))|(?:\+\+|--)\s*+(\w+)"
_MAX_LENGTH = 500
_LEVELS: tuple[dict[str, Callable[[int, int], int]], ...] = (  # the loosest first
    {",": lambda _, right: right},
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"+": operator.add, "-": operator.sub},
    {
        "*": operator.mul,
        "/": lambda left, right: int(left / right),
        "%": lambda left, right: int(math.fmod(left, right)),
    },
)


def calculate(shell: Shell, expression: str) -> str:
    """Return an expression's value, having made its assignments."""
    shell.inquiry.step(16 * len(expression))
    assigned = re.findall(_ASSIGNED, expression[:_MAX_LENGTH])
    may_skip_one = assigned and ("&&" in expression or "||" in expression)
    if len(expression) <= _MAX_LENGTH and not may_skip_one:
        calculation = _Calculation(shell, expression)
        try:
            value = calculation.value()
            if not calculation.rest:
                return str(value)
        except (ValueError, IndexError, ZeroDivisionError):
            pass
    for names in assigned:
        shell.assign("".join(names), UNKNOWN)
    return UNKNOWN


class _Calculation:
    def __init__(self, shell: Shell, expression: str) -> None:
        self.shell = shell
        self.rest: list[str] = re.findall(_TOKEN, expression)[::-1]

    def value(self, level: int = 0) -> int:
        if level == len(_LEVELS):
            return self._operand()
        result = self.value(level + 1)
        while sign := self._take(*_LEVELS[level]):
            result = _checked(_LEVELS[level][sign](result, self.value(level + 1)))
        return result

    def _take(self, *tokens: str) -> str:
        return self.rest.pop() if self.rest and self.rest[-1] in tokens else ""

    def _operand(self) -> int:
        if sign := self._take("!", "-"):
            return int(not self._operand()) if sign == "!" else -self._operand()
        if self._take("("):
            inner = self.value()
            self._take(")")
            return inner
        before, name = self._take("++", "--"), self.rest.pop()
        if not name.isidentifier():
            return _checked(int(name, 0))
        if self._take("="):
            return self._store(name, self.value(1))
        old = _checked(int(self.shell.value(name) or 0))
        if sign := self._take("+=", "-="):
            return self._store(name, old + self.value(1) * (1 if sign == "+=" else -1))
        if sign := before or self._take("++", "--"):
            new = self._store(name, old + (1 if sign == "++" else -1))
            return new if before else old
        return old

    def _store(self, name: str, value: int) -> int:
        self.shell.assign(name, str(value))
        return value


def _checked(value: int) -> int:
    if abs(value) >= 2**63:
        raise ValueError("The shell would overflow.")
    return int(value)
