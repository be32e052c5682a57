"""The shells and programs of Windows. cmd.exe and PowerShell share their variables, paths and programs."""

import posixpath
import re
from itertools import dropwhile

from context_harness.base.hints import NamedTuple
from context_harness.guards.commands.analysis import ENTRIES, FILES, SOME, UNKNOWN
from context_harness.guards.commands.interpreter import Input, Shell
from context_harness.guards.commands.interpreter.builtins import BUILTINS, change_folder
from context_harness.guards.commands.interpreter.expansion import glob
from context_harness.guards.commands.interpreter.follow import run
from context_harness.guards.commands.programs.outputs import decode_base64
from context_harness.guards.commands.rules import check_deletion, check_write
from context_harness.guards.commands.rules.catastrophes import check_folder, refuse_device
from context_harness.shell import first_of, without_first

_CMD_ONLY = ("format", "icacls", "takeown", "diskpart")
_COPIES = {
    **dict.fromkeys(("copy", "xcopy", "copy-item", "cpi"), "cp"),
    **dict.fromkeys(("move", "ren", "rename", "move-item", "mi", "rename-item"), "mv"),
}
_CMD_TOKEN = (
    r"""(?P<word>(?:"[^"\n]*+"?|\^.|[^\s"&|()<>^])++)|(?P<end>[&|()\n]|\Z)"""
    r"|>++[ \t]*+(?P<target>[^\s&|]++)|[<>]++&?[ \t]*+[^\s&|]*+"
)
#   for /d %d in (build dist\*) do rd /s /q "%d"
_FOR = r"(?i)\bfor (?:/d )?(%%?[a-z]) in \(([^()\n]{0,500})\) do ([^\n]*)"
_MAX_ITEMS = 100
_USUAL = {
    "SYSTEMROOT": "C:/Windows",
    "WINDIR": "C:/Windows",
    "SYSTEMDRIVE": "C:",
    "PROGRAMFILES": "C:/Program Files",
    "PROGRAMFILES(X86)": "C:/Program Files (x86)",
    "PROGRAMDATA": "C:/ProgramData",
    "HOMEDRIVE": "",
    "APPDATA": "~/AppData/Roaming",
    "LOCALAPPDATA": "~/AppData/Local",
}
_SYNONYMS = {"CD": "PWD", "HOMEPATH": "HOME", "USERPROFILE": "HOME", "PSITEM": "_"}
_VARIABLE = r"\$(?:\{(?:env:)?([^}\n]{1,80})\}|(?:env:)?(\w+))"
_TOKEN = (
    r"""(?is)[ \t]++|`\n|<\#.*?(?:\#>|\Z)|\#[^\n]*+|[\d*]?>>?(?:&\d|[ \t]*+(?P<target>[^\s;|)}]*+))"""
    r"""|@'\n(?P<raw_block>.*?)(?:\n'@|\Z)|@"\n(?P<block>.*?)(?:\n"@|\Z)"""
    r"""|'(?P<raw>(?:[^']|'')*+)'?|"(?P<string>(?:[^"`]|`.)*+)"?"""
    r"""|(?P<mark>[$@]?\(|@?\{|&&|\|\||[)};|\n,&]|=(?=[\s'"$(@]))"""
    r"""|(?P<word>(?:\$\{[^}\n]{1,80}\}|`.|[^\s'"(){};|,&=]|=(?![\s'"$(@]))++)"""
)
_AUTOMATIC = r"(?i)ps\w+|args|input|profile|matches|pid|host|this|global|script|using|local|true|false|null|error"
#   $name += 1      param($name)      -OutVariable name      . .\settings.ps1
_MAY_SET = r"(?i)\b{name}[ ,]*+[+=,)]|param\b|variable\b|function\b|\.ps1|import-module|\$\w+\.\w"
_SAME_PATH = r"(?i)\.(path|fullname|providerpath)$"
_FILTERS = ("filter", "include", "exclude")
_PATHS = ("path", "literalpath", "filepath", "childpath")
_VALUED = (*_PATHS, *_FILTERS, "argumentlist", "erroraction", "ea", "driveletter", "number", "depth")
_VALUED_IN_FULL = ("value", "itemtype", "destination", "encoding", "newname", "inputobject")
_SWITCHES = ("recurse", "force", "whatif", "file", "directory")
_MOVES = {"cd": "cd", "sl": "cd", "chdir": "cd", "set-location": "cd", "push-location": "pushd", "pop-location": "popd"}
_LAUNCH_VALUED = "-executionpolicy -ep -ex -windowstyle -w -outputformat -inputformat -version -wd -workingdirectory"


def cmd(shell: Shell, arguments: list[str]) -> None:
    starts = [place for place, word in enumerate(arguments, 1) if word.lower() in ("/c", "/k", "//c")]
    if not starts:
        follow_cmd(shell.spawn(), shell.stdin.drain())
        return
    words = arguments[starts[0] :]
    if len(words) > 1:  # A word that holds a switch is a whole command, and cmd takes its quotes off.
        words = [f'"{word}"' if " " in word and " /" not in word else word for word in words]
    follow_cmd(shell.spawn(), " ".join(words))


def windows_command(shell: Shell, arguments: list[str]) -> None:
    """Some hosts call every shell Bash. A Windows command has the text read again in its own language."""
    switches = {argument.lower() for argument in arguments[1:]}
    if arguments[0] in _CMD_ONLY or any(switch[:3] in ("/s", "/s/", "/q/") for switch in switches):
        shell.analysis.meant_for = "cmd"
    elif arguments[0] != "rmdir" or {"-r", "-recurse"} & switches:
        shell.analysis.meant_for = "powershell"


def follow_cmd(shell: Shell, text: str) -> None:
    if text.replace(" ", "").strip() == "%0|%0":
        shell.analysis.refuse_fork_bomb()
    shell.note_script(text)
    words: list[str] = []
    text = re.sub(_FOR, lambda loop: _unrolled(shell, loop), re.sub(r"(?im)^[ \t@]{0,80}(rem\b|::).*", "", text))
    for token in re.finditer(_CMD_TOKEN, text):
        shell.analysis.step()
        if word := token["word"]:
            word = re.sub(r"[%!]([A-Za-z_][\w()]{0,50})[%!]", lambda name: variable(shell, name[1])[0], word)
            words.append(re.sub(r'\^(.)|"', r"\1", word))
        elif token["target"]:
            write_to(shell, ">", [token["target"].strip('"')], appends=">>" in token[0])
        elif token["end"] is not None and words:
            _statement(shell, words)
            words = []


def _unrolled(shell: Shell, loop: re.Match[str]) -> str:
    items = paths(shell, *loop[2].replace('"', "").split())[:_MAX_ITEMS]
    shell.analysis.step()
    return "\n".join(loop[3].replace(loop[1], item.replace("/", "\\")) for item in items)


def _statement(shell: Shell, words: list[str]) -> None:
    shell.analysis.step()
    name, *attached = words[0].lower().lstrip("@").split("/")  # as in rd/s/q
    flags = [word for word in words[1:] if re.fullmatch(r"(/[A-Za-z](:\S*)?)+", word)]
    switches = {*attached, *"".join(flags).lower().split("/")}
    operands = [word for word in words[1:] if word not in flags[:20]]
    if name in ("rd", "rmdir", "del", "erase"):
        delete(shell, name, operands, recursive="s" in switches)
    elif name in _COPIES:
        run(shell, [_COPIES[name], *paths(shell, *operands)])
    elif name in ("cd", "chdir", "pushd", "cd..", "cd\\"):
        change_folder(shell, "".join(paths(shell, " ".join(operands) or name[2:] or ".")[:1]))
    elif name == "set":
        key, _, value = " ".join(operands).partition("=")
        shell.export(key.upper(), value)
    elif name == "echo":
        shell.stdin = Input(f"{shell.stdin.text[-1000:]}{' '.join(operands)}\n")
    elif name in ("if", "call", "start", "else"):
        rest = list(dropwhile(lambda word: word.lower() in ("", "not", "/i", "/b", "/wait"), words[1:]))
        if name == "if":  # Its condition is one word, such as a==b, or two.
            rest = without_first([first_of(rest).lower(), *rest[1:]], "exist", "defined", "errorlevel")[1:]
        if rest:
            _statement(shell, rest)
    else:
        run_program(shell, words)


def variable(shell: Shell, name: str) -> list[str]:
    name = name.upper()
    if name in _USUAL and name not in shell.variables:
        return [_USUAL[name].replace("~", shell.value("HOME"))]
    return shell.values(_SYNONYMS.get(name, name)) or [UNKNOWN]


def paths(shell: Shell, *words: str) -> list[str]:
    """Windows programs resolve wildcards themselves, quoted or not."""
    found = []
    for word in words:
        path = word.replace("\\", "/").removeprefix("//?/")
        if path == "~" or path.startswith("~/"):
            path = shell.value("HOME") + path[1:]
        if "*" in path or "?" in path:
            found += glob(shell, path.replace("*.*", "*"))
        else:
            found.append(path)
    return found


def write_to(shell: Shell, program: str, words: list[str], appends: bool) -> None:
    for path in paths(shell, *words):
        check_write(shell, path, program, keeps=appends)


def delete(shell: Shell, program: str, words: list[str], recursive: bool = True) -> None:
    for path in paths(shell, *words):
        check_deletion(shell, path, program, recursive)


def run_program(shell: Shell, arguments: list[str]) -> None:
    name = arguments[0].lower().removesuffix(".exe").removesuffix(".com")
    switches = {argument.lower() for argument in arguments[1:] if argument.startswith("/")}
    operands = [argument for argument in arguments[1:] if not re.fullmatch(r"/\w{1,5}(:.*)?", argument)]
    if name == "format" and operands and re.fullmatch(r"[A-Za-z]:\\?", operands[0]):
        refuse_device(shell, "format", operands[0])
    elif name == "diskpart" and re.search(r"(?im)^[ \t]{0,9}(clean|format|delete)\b", shell.stdin.text):
        refuse_device(shell, "diskpart", "that it selects")
    elif (name == "takeown" and "/r" in switches) or (name == "icacls" and "/t" in switches and len(switches) > 1):
        for path in paths(shell, first_of(operands)):
            check_folder(shell, path, name, "change the permissions or owner of")
    elif name == "robocopy" and switches & {"/mir", "/purge"} and not switches & {"/l", "/xd", "/xf"}:
        delete(shell, name, [f"{operand}/{FILES}" for operand in operands[1:2]])
    else:
        run(shell, arguments)


class Argument(NamedTuple):
    values: list[str]
    source: str  # as typed, for a bare word; empty for a string or a bracket


def powershell(shell: Shell, arguments: list[str]) -> None:
    """Read PowerShell's own options, whose names may be cut short, and follow the code that it runs."""
    child, rest = shell.spawn(), arguments[1:]
    while rest and rest[0].startswith("-") and rest[0] != "-":
        flag, value = rest.pop(0).lower(), first_of(rest)
        if "-command".startswith(flag):
            break
        if flag == "-ec" or "-encodedcommand".startswith(flag):
            rest = [decode_base64(value, "utf-16-le")]
        elif "-file".startswith(flag):
            rest = [child.read_file(value).replace(UNKNOWN, "")]
        elif flag in ("-wd", "-workingdirectory"):
            child.cwd = child.locate(value)
        if flag in _LAUNCH_VALUED.split():
            rest = rest[1:]
    follow_powershell(child, child.stdin.drain() if rest in ([], ["-"]) else " ".join(rest))


def follow_powershell(shell: Shell, text: str) -> None:
    shell.note_script(text)
    PowerShellReader(shell, text).block()


SHELLS = {"cmd": follow_cmd, "powershell": follow_powershell}


class PowerShellReader:
    def __init__(self, shell: Shell, text: str) -> None:
        self.shell = shell
        self.tokens = re.finditer(_TOKEN, text)

    def block(self, piped: list[str] | None = None) -> list[str]:
        """Follow statements up to a closing bracket, and return the values of the last."""
        arguments: list[Argument] = []
        result: list[str] = []
        assigned, joins = "", False
        for token in self.tokens:
            self.shell.analysis.step()
            kind, mark = token.lastgroup, token["mark"]
            if mark in (")", "}"):
                break
            if kind == "target":
                write_to(self.shell, ">", [self._interpolate(token["target"].strip("\"'"))], appends=">>" in token[0])
            elif mark == "|":
                result = piped = self._invoke(arguments, piped, "")
                arguments = []
            elif mark in (";", "&&", "||") or (mark == "\n" and arguments):
                result = self._invoke(arguments, piped, assigned)
                arguments, piped, assigned = [], None, ""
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
        values = invoke(self.shell, arguments, piped)
        if assigned:
            self.shell.assign(assigned, *values)
        return values

    def _argument(self, token: re.Match[str], before: list[Argument], piped: list[str] | None) -> Argument:
        kind = token.lastgroup or ""
        text = token[kind]
        if text == "{" and kind == "mark" and _is_uncalled_function(before, token.string):
            self._skip_block()
            return Argument([], "")
        if kind == "mark" and text == "=":
            return Argument([text], "")
        if kind == "mark":
            if "{" in text:
                self.shell.assign("_", UNKNOWN)
                if before and before[0].source.lower() in ("%", "foreach", "foreach-object") and piped is not None:
                    self.shell.assign("_", *piped)
            return Argument(self.block(), "")
        if kind.startswith("raw"):
            return Argument([text.replace("''", "'")], "")
        if kind != "word":
            return Argument([self._interpolate(text)], "")
        preceding = token.string[max(token.start() - 2, 0) : token.start()]
        # A word is part of a bracket or string that it touches, as in (Get-Location).Path, but not after \".
        if before and not before[-1].source and preceding[-1:] in ")\"'" and preceding != '\\"':
            suffix = self._interpolate(re.sub(_SAME_PATH, "", text))
            if suffix.lower().startswith(".parent"):
                return Argument([posixpath.dirname(self.shell.locate(value)) for value in before.pop().values], "")
            return Argument([value + suffix for value in before.pop().values], "")
        if whole := re.fullmatch(f"(?i){_VARIABLE}", re.sub(_SAME_PATH, "", text)):
            return Argument(self._variable(whole), text)
        return Argument([self._interpolate(text)], text)

    def _variable(self, use: re.Match[str]) -> list[str]:
        """As in bash, a variable that nothing sets is empty."""
        name, analysis = use[1] or use[2], self.shell.analysis
        values = variable(self.shell, name)
        is_plain = "env:" not in use[0].lower() and name.isalpha() and not re.fullmatch(_AUTOMATIC, name)
        if values != [UNKNOWN] or not is_plain or name.upper() in self.shell.variables:
            return values
        if not self.shell.knows_environment or re.search(_MAY_SET.format(name=name), analysis.text):
            return values
        return [""]

    def _skip_block(self) -> None:
        depth = 1
        for token in self.tokens:
            self.shell.analysis.step()
            depth += {"{": 1, "@{": 1, "}": -1}.get(token["mark"], 0)
            if not depth:
                return

    def _interpolate(self, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            self.shell.analysis.step()
            if match[3] is not None:
                return " ".join(PowerShellReader(self.shell, match[3]).block())
            return match[4] or " ".join(self._variable(match))

        return re.sub(rf"(?i){_VARIABLE}|\$\(([^()]{{0,500}})\)|`(.)", value, text)


def _is_uncalled_function(before: list[Argument], text: str) -> bool:
    words = [argument.source.lower() for argument in before[:2]]
    return len(words) == 2 and words[0] == "function" and text.lower().count(words[1]) == 1


def invoke(shell: Shell, arguments: list[Argument], piped: list[str] | None) -> list[str]:
    if not arguments:
        return []
    first = arguments[0]
    if len(arguments) == 1 and first.source[:1] in ("", "$"):
        return first.values
    if len(arguments) == 3 and arguments[1].source == "+":
        return ["".join(first.values + arguments[2].values)]
    name = first_of(first.values).lower()
    name = re.sub(r"^microsoft\..*\\", "", name)  # without its module
    named, operands = _bind(arguments[1:])
    targets = named.get("path") or named.get("literalpath") or operands or piped or []
    if "whatif" in named:
        return []
    match name:
        case "remove-item" | "ri" | "rm" | "rmdir" | "rd" | "del" | "erase":
            if "/s" in map(str.lower, targets):  # A host does not always say that its shell is cmd.
                _statement(shell, ["rd", *targets])
            elif not _is_filtered(named):
                delete(shell, "Remove-Item", targets, recursive="recurse" in named)
        case "[system.io.directory]::delete" | "[io.directory]::delete":
            delete(shell, "Directory.Delete", operands[:-1])
        case "set-content" | "add-content" | "ac" | "clear-content" | "out-file" | "new-item" | "ni" | "tee-object":
            files = [path for key in _PATHS for path in named.get(key, [])] or operands[:1]
            keeps = name in ("add-content", "ac") or (name in ("new-item", "ni") and "force" not in named)
            write_to(shell, first.source, files, appends=keeps or "append" in named)
        case _ if name in _COPIES:
            words = named.get("path", []) + named.get("literalpath", []) + operands
            words += named.get("destination") or named.get("newname") or []
            run(shell, [_COPIES[name], *paths(shell, *piped or [], *words)])
        case "format-volume" | "clear-disk" | "remove-partition" | "initialize-disk":
            refuse_device(shell, first.source, " ".join(named.get("driveletter") or named.get("number") or ["given"]))
        case "get-childitem" | "gci" | "ls" | "dir":
            if operands and operands is not targets:  # After a named path, an operand is the filter.
                named["filter"] = operands
            return _children(targets or ["."], named)
        case "invoke-expression" | "iex":
            follow_powershell(shell, " ".join(targets))
        case "start-process" | "saps":
            program = named.get("filepath", []) + operands + named.get("argumentlist", [])
            follow_cmd(shell.spawn(), " ".join(program))
        case "[system.environment]::getfolderpath" | "[environment]::getfolderpath":
            return [shell.value("HOME") if "".join(operands).lower() == "userprofile" else UNKNOWN]
        case "get-location" | "gl" | "pwd":
            return [shell.cwd]
        case "get-item" | "gi" | "resolve-path" | "convert-path" | "write-output" | "echo" | "sort-object":
            return targets
        case "join-path":
            return ["/".join(named.get("path", []) + operands + named.get("childpath", []))]
        case "split-path":
            return [posixpath.dirname(shell.locate(target)) for target in targets]
        case "where-object" | "where" | "?" | "select-object":
            return [SOME]
        case _ if name in _MOVES or name in ("pushd", "popd"):
            BUILTINS[_MOVES.get(name, name)](shell, [name, *paths(shell, first_of(targets) or "~")[:1]])
        case _:
            child = shell.fork(captured=True)
            run_program(child, [value for argument in arguments for value in argument.values] or [UNKNOWN])
            return "".join(child.output).splitlines()
    return []


def _bind(arguments: list[Argument]) -> tuple[dict[str, list[str]], list[str]]:
    """Sort arguments into parameters, whose names may be cut short, and operands."""
    named: dict[str, list[str]] = {}
    operands: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if not argument.source.startswith("-"):
            operands += argument.values
            continue
        typed, _, value = argument.source[1:].lower().partition(":")
        if typed in ("rf", "fr"):
            typed = "r"
        name = next((name for name in (*_SWITCHES, *_VALUED) if name.startswith(typed)), typed)
        if not value and name in _VALUED + _VALUED_IN_FULL:
            named[name] = next(rest, Argument([], "")).values
        elif value != "$false":
            named[name] = [value]
    return named, operands


def _is_filtered(named: dict[str, list[str]]) -> bool:
    return any(named.get(name, ["*"]) not in (["*"], ["*.*"]) for name in _FILTERS)


def _children(folders: list[str], named: dict[str, list[str]]) -> list[str]:
    last = FILES if "recurse" in named else ENTRIES
    if _is_filtered(named) or len(folders) > 1 or "directory" in named or ("file" in named and last == ENTRIES):
        return [SOME]
    return folders if "*" in folders[0] else [f"{folders[0]}/{last}"]
