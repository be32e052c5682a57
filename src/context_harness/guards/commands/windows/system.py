"""What PowerShell and cmd share: variables, paths and the programs of Windows."""

import re

from context_harness.guards.commands.inquiry import FILES, UNKNOWN
from context_harness.guards.commands.programs import run
from context_harness.guards.commands.rules.devices import refuse_device
from context_harness.guards.commands.rules.folders import check_folder
from context_harness.guards.commands.shell.globs import glob
from context_harness.guards.commands.shell.state import Shell

_USUAL = {
    "SYSTEMROOT": "C:/Windows",
    "WINDIR": "C:/Windows",
    "SYSTEMDRIVE": "C:",
    "PROGRAMFILES": "C:/Program Files",
    "PROGRAMFILES(X86)": "C:/Program Files (x86)",
    "PROGRAMDATA": "C:/ProgramData",
    "HOMEDRIVE": "",
}
_SYNONYMS = {"CD": "PWD", "HOMEPATH": "HOME", "USERPROFILE": "HOME", "PSITEM": "_"}


def variable(shell: Shell, name: str) -> list[str]:
    name = name.upper()
    if name in _USUAL and name not in shell.variables:
        return [_USUAL[name]]
    return shell.values(_SYNONYMS.get(name, name)) or [UNKNOWN]


def paths(shell: Shell, word: str) -> list[str]:
    """Windows programs resolve wildcards themselves, quoted or not."""
    path = word.replace("\\", "/")
    if path == "~" or path.startswith("~/"):
        path = shell.value("HOME") + path[1:]
    return glob(shell, path.replace("*.*", "*")) if "*" in path or "?" in path else [path]


def delete_tree(shell: Shell, program: str, words: list[str]) -> None:
    for word in words:
        for path in paths(shell, word):
            check_folder(shell, path, program, "delete")


def run_program(shell: Shell, arguments: list[str]) -> None:
    name = arguments[0].lower().removesuffix(".exe").removesuffix(".com")
    switches = {argument.lower() for argument in arguments[1:] if argument.startswith("/")}
    operands = [argument for argument in arguments[1:] if not re.fullmatch(r"/\w{1,5}(:.*)?", argument)]
    if name == "format" and operands and re.fullmatch(r"[A-Za-z]:\\?", operands[0]):
        refuse_device("`format`", operands[0])
    elif name == "diskpart" and re.search(r"(?im)^[ \t]{0,9}(clean|format|delete)\b", shell.stdin.text):
        refuse_device("`diskpart`", "that it selects")
    elif (name == "takeown" and "/r" in switches) or (name == "icacls" and "/t" in switches and len(switches) > 1):
        for path in paths(shell, "".join(operands[:1])):
            check_folder(shell, path, name, "change the permissions or owner of")
    elif name == "robocopy" and switches & {"/mir", "/purge"} and not switches & {"/l", "/xd", "/xf"}:
        delete_tree(shell, name, [f"{operand}/{FILES}" for operand in operands[1:2]])
    else:
        run(shell, arguments)
