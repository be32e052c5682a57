"""Follow PowerShell: statements, pipelines, variables and strings. Any script block is taken to run."""

import posixpath
import re

from context_harness.guards.commands.inquiry import UNKNOWN
from context_harness.guards.commands.shell.state import Shell, Status
from context_harness.guards.commands.windows.cmdlets import Argument, invoke
from context_harness.guards.commands.windows.system import variable

_VARIABLE = r"\$(?:\{(?:env:)?([^}\n]{1,80})\}|(?:env:)?(\w+))"
_TOKEN = (
    r"""(?is)[ \t]++|`\n|<\#.*?(?:\#>|\Z)|\#[^\n]*+|[\d*]?>>?(?:&\d|[ \t]*+[^\s;|)}]*+)"""
    r"""|@'\n(?P<raw_block>.*?)(?:\n'@|\Z)|@"\n(?P<block>.*?)(?:\n"@|\Z)"""
    r"""|'(?P<raw>(?:[^']|'')*+)'?|"(?P<string>(?:[^"`]|`.)*+)"?"""
    r"""|(?P<mark>[$@]?\(|@?\{|&&|\|\||[)};|\n,&]|=(?=[\s'"$(@]))"""
    r"""|(?P<word>(?:\$\{[^}\n]{1,80}\}|`.|[^\s'"(){};|,&=]|=(?![\s'"$(@]))++)"""
)
_SAME_PATH = r"(?i)\.(path|fullname|providerpath)$"


def follow_powershell(shell: Shell, text: str) -> Status:
    Reader(shell, text).block()
    return None


class Reader:
    def __init__(self, shell: Shell, text: str) -> None:
        shell.inquiry.step(len(text))
        self.shell = shell
        self.tokens = re.finditer(_TOKEN, text)

    def block(self, piped: list[str] | None = None) -> list[str]:
        """Follow statements up to a closing bracket, and return the values of the last."""
        arguments: list[Argument] = []
        result: list[str] = []
        assigned, joins = "", False
        for token in self.tokens:
            self.shell.inquiry.step()
            kind, mark = token.lastgroup, token["mark"]
            if mark in (")", "}"):
                break
            if mark in (";", "\n", "&&", "||", "|") and (arguments or mark != "\n"):
                result, arguments = self._invoke(arguments, piped, "" if mark == "|" else assigned), []
                piped, assigned = (result, assigned) if mark == "|" else (None, "")
            elif mark == "=" and len(arguments) == 1:
                assigned = arguments.pop().source.upper().removeprefix("$").removeprefix("ENV:")
            elif mark == ",":
                joins = True
            elif kind and mark not in ("\n", "&"):
                argument = self._argument(token, arguments, piped)
                if joins and arguments:
                    argument = Argument(arguments.pop().values + argument.values, "")
                joins = False
                arguments.append(argument)
        return self._invoke(arguments, piped, assigned) if arguments else result

    def _invoke(self, arguments: list[Argument], piped: list[str] | None, assigned: str) -> list[str]:
        match [argument.source.lower() for argument in arguments[:2]]:
            case [name, "in"]:  # foreach ($name in ...)
                assigned, arguments = name.upper().removeprefix("$"), arguments[2:]
        values = invoke(self.shell, arguments, piped) if arguments else []
        if assigned:
            self.shell.assign(assigned, *values)
        return values

    def _argument(self, token: re.Match[str], before: list[Argument], piped: list[str] | None) -> Argument:
        kind = token.lastgroup or ""
        text = token[kind]
        if text == "{" and kind == "mark" and _is_uncalled_function(before, token.string):
            self._skip_block()
            return Argument([], "")
        if kind == "mark":
            if "{" in text:
                loops = bool(before) and before[0].source.lower() in ("%", "foreach", "foreach-object")
                self.shell.assign("_", *(piped if loops and piped is not None else [UNKNOWN]))
            return Argument(self.block() if text != "=" else [text], "")
        if kind.startswith("raw"):
            return Argument([text.replace("''", "'")], "")
        if kind != "word":
            return Argument([self._interpolate(text)], "")
        if before and not before[-1].source and token.string[token.start() - 1] in ")\"'":  # (Get-Location).Path
            suffix = self._interpolate(re.sub(_SAME_PATH, "", text))
            if suffix.lower().startswith(".parent"):
                return Argument([posixpath.dirname(self.shell.locate(value)) for value in before.pop().values], "")
            return Argument([value + suffix for value in before.pop().values], "")
        if whole := re.fullmatch(f"(?i){_VARIABLE}", re.sub(_SAME_PATH, "", text)):
            return Argument(variable(self.shell, whole[1] or whole[2]), text)
        return Argument([self._interpolate(text)], text)

    def _skip_block(self) -> None:
        depth = 1
        for token in self.tokens:
            self.shell.inquiry.step()
            depth += (token["mark"] in ("{", "@{")) - (token["mark"] == "}")
            if not depth:
                return

    def _interpolate(self, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            self.shell.inquiry.step()
            if match[3] is not None:
                return " ".join(Reader(self.shell, match[3]).block())
            return match[4] or " ".join(variable(self.shell, match[1] or match[2]))

        return re.sub(rf"(?i){_VARIABLE}|\$\(([^()]{{0,500}})\)|`(.)", value, text)


def _is_uncalled_function(before: list[Argument], text: str) -> bool:
    words = [argument.source.lower() for argument in before[:2]]
    return len(words) == 2 and words[0] == "function" and text.lower().count(words[1]) == 1
