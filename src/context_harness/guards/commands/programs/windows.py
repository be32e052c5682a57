"""cmd.exe, and what PowerShell shares with it: variables, paths and the programs of Windows."""

import re

from context_harness.guards.commands.analysis import FILES, UNKNOWN, WORD_COST, ForkBomb
from context_harness.guards.commands.interpreter import Input, Shell, Status
from context_harness.guards.commands.interpreter.builtins import change_folder
from context_harness.guards.commands.interpreter.patterns import glob
from context_harness.guards.commands.interpreter.simple import run
from context_harness.guards.commands.rules import check_deletion, check_write
from context_harness.guards.commands.rules.catastrophes import check_folder, refuse_device

_CMD_ONLY = ("format", "icacls", "takeown", "diskpart")
_TOKEN = (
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


def cmd(shell: Shell, arguments: list[str]) -> Status:
    for place, argument in enumerate(arguments):
        if argument.lower() in ("/c", "/k", "//c"):
            words = arguments[place + 1 :]
            # A word that holds a switch is a whole command, and cmd takes its quotes off.
            quoted = [f'"{word}"' if " " in word and words[1:] and " /" not in word else word for word in words]
            return follow_cmd(shell.spawn(), " ".join(quoted))
    return follow_cmd(shell.spawn(), shell.stdin.drain())


def windows_command(shell: Shell, arguments: list[str]) -> Status:
    """Some hosts call every shell Bash. A Windows command has the text read again in its own language."""
    switches = {argument.lower() for argument in arguments[1:]}
    if arguments[0] in _CMD_ONLY or any(switch[:3] in ("/s", "/s/", "/q/") for switch in switches):
        shell.analysis.meant_for = "cmd"
    elif arguments[0] != "rmdir" or {"-r", "-recurse"} & switches:
        shell.analysis.meant_for = "powershell"
    return None


def follow_cmd(shell: Shell, text: str) -> Status:
    if text.replace(" ", "").strip() == "%0|%0":
        raise ForkBomb
    words: list[str] = []
    text = re.sub(_FOR, lambda loop: _unrolled(shell, loop), re.sub(r"(?im)^[ \t@]{0,80}(rem\b|::).*", "", text))
    for token in re.finditer(_TOKEN, text):
        shell.analysis.step()
        if word := token["word"]:
            word = re.sub(r"[%!]([A-Za-z_][\w()]{0,50})[%!]", lambda name: variable(shell, name[1])[0], word)
            words.append(re.sub(r'\^(.)|"', r"\1", word))
        elif token["target"]:
            write_to(shell, ">", [token["target"].strip('"')])
        elif token["end"] is not None and words:
            _statement(shell, words)
            words = []
    return None


def _unrolled(shell: Shell, loop: re.Match[str]) -> str:
    items = [path for word in loop[2].split() for path in paths(shell, word.strip('"'))][:_MAX_ITEMS]
    shell.analysis.step(len(items) * len(loop[3]))
    return "\n".join(loop[3].replace(loop[1], item.replace("/", "\\")) for item in items)


def _statement(shell: Shell, words: list[str]) -> None:
    shell.analysis.step(WORD_COST * len(words))
    name, *attached = words[0].lower().lstrip("@").split("/") if words[0][:1] != "/" else [words[0]]
    flags = [word for word in words[1:] if re.fullmatch(r"(/[A-Za-z](:\S*)?)+", word)]
    switches = {*attached, *"".join(flags).lower().split("/")}
    operands = [word for word in words[1:] if word not in flags[:20]]
    if name in ("rd", "rmdir", "del", "erase"):
        delete(shell, name, operands, recursive="s" in switches)
    elif name in ("copy", "xcopy", "move", "ren", "rename"):
        run(shell, ["cp" if "copy" in name else "mv", *(path for word in operands for path in paths(shell, word))])
    elif name in ("cd", "chdir", "pushd", "cd..", "cd\\"):
        change_folder(shell, "".join(paths(shell, " ".join(operands) or name[2:] or ".")[:1]))
    elif name == "set":
        key, _, value = " ".join(operands).partition("=")
        shell.export(key.upper(), value)
    elif name == "echo":
        shell.stdin = Input(f"{shell.stdin.text[-1000:]}{' '.join(operands)}\n")
    elif name in ("if", "for", "call", "start", "else"):
        if rest := _governed(name, words[1:]):
            _statement(shell, rest)
    else:
        run_program(shell, words)


def _governed(keyword: str, words: list[str]) -> list[str]:
    """Return the command that follows `if exist x`, `call` and their like."""
    while words and words[0].lower() in ("", "not", "/i", "/b", "/wait"):
        words = words[1:]
    if keyword == "if" and words:
        return words[2 if words[0].lower() in ("exist", "defined", "errorlevel") else 1 :]
    return [] if keyword == "for" else words


def variable(shell: Shell, name: str) -> list[str]:
    name = name.upper()
    if name in _USUAL and name not in shell.variables:
        return [_USUAL[name].replace("~", shell.value("HOME"))]
    return shell.values(_SYNONYMS.get(name, name)) or [UNKNOWN]


def paths(shell: Shell, word: str) -> list[str]:
    """Windows programs resolve wildcards themselves, quoted or not."""
    path = word.replace("\\", "/").removeprefix("//?/")
    if path == "~" or path.startswith("~/"):
        path = shell.value("HOME") + path[1:]
    return glob(shell, path.replace("*.*", "*")) if "*" in path or "?" in path else [path]


def write_to(shell: Shell, program: str, words: list[str]) -> None:
    for word in words:
        for path in paths(shell, word):
            check_write(shell, path, program)


def delete(shell: Shell, program: str, words: list[str], recursive: bool = True) -> None:
    for word in words:
        for path in paths(shell, word):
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
        for path in paths(shell, "".join(operands[:1])):
            check_folder(shell, path, name, "change the permissions or owner of")
    elif name == "robocopy" and switches & {"/mir", "/purge"} and not switches & {"/l", "/xd", "/xf"}:
        delete(shell, name, [f"{operand}/{FILES}" for operand in operands[1:2]])
    else:
        run(shell, arguments)
