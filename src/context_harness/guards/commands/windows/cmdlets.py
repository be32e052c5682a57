"""What PowerShell's commands would do and return."""

import posixpath

from context_harness.base.hints import NamedTuple
from context_harness.guards.commands.inquiry import ENTRIES, FILES, SOME, UNKNOWN
from context_harness.guards.commands.programs import follow_in
from context_harness.guards.commands.rules.devices import refuse_device
from context_harness.guards.commands.shell.builtins import BUILTINS
from context_harness.guards.commands.shell.state import Shell
from context_harness.guards.commands.windows.system import delete_tree, paths, run_program

_FILTERS = ("filter", "include", "exclude")
_PATHS = ("path", "literalpath", "filepath", "childpath")
_VALUED = (*_PATHS, *_FILTERS, "argumentlist", "erroraction", "ea", "driveletter", "number", "depth")
_SWITCHES = ("recurse", "force", "whatif", "file", "directory")
_MOVES = {"cd": "cd", "sl": "cd", "chdir": "cd", "set-location": "cd", "push-location": "pushd", "pop-location": "popd"}


class Argument(NamedTuple):
    values: list[str]
    source: str  # as typed, for a bare word; empty for a string or a bracket


def invoke(shell: Shell, arguments: list[Argument], piped: list[str] | None) -> list[str]:
    first = arguments[0]
    if len(arguments) == 1 and first.source[:1] in ("", "$"):
        return first.values
    if len(arguments) == 3 and arguments[1].source == "+":
        return ["".join(first.values + arguments[2].values)]
    name = "".join(first.values[:1]).lower()
    name = name.rpartition("\\")[2] if name.startswith("microsoft.") else name  # with its module
    named, operands = _bind(arguments[1:])
    targets = named.get("path") or named.get("literalpath") or operands or piped or []
    if "whatif" in named:
        return []
    match name:
        case "remove-item" | "ri" | "rm" | "rmdir" | "rd" | "del" | "erase":
            _remove(shell, targets, named)
        case "[system.io.directory]::delete" | "[io.directory]::delete":
            delete_tree(shell, "Directory.Delete", operands[:-1])
        case "format-volume" | "clear-disk" | "remove-partition" | "initialize-disk":
            refuse_device(f"`{first.source}`", " ".join(named.get("driveletter") or named.get("number") or ["given"]))
        case "get-childitem" | "gci" | "ls" | "dir":
            return _children(targets or ["."], named)
        case "invoke-expression" | "iex":
            follow_in("powershell", shell, " ".join(targets))
        case "start-process" | "saps":
            program = named.get("filepath", []) + operands + named.get("argumentlist", [])
            follow_in("cmd", shell.spawn(), " ".join(program))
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
            BUILTINS[_MOVES.get(name, name)](shell, [name, *paths(shell, "".join(targets[:1]) or "~")[:1]])
        case _:
            child = shell.fork()
            child.output, child.captured = [], True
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
        typed = "r" if typed in ("rf", "fr") else typed
        name = next((name for name in (*_SWITCHES, *_VALUED) if name.startswith(typed)), typed)
        if value != "$false":
            named[name] = [value] if value or name not in _VALUED else next(rest, Argument([], "")).values
    return named, operands


def _is_filtered(named: dict[str, list[str]]) -> bool:
    return any(named.get(name, ["*"]) not in (["*"], ["*.*"]) for name in _FILTERS)


def _remove(shell: Shell, targets: list[str], named: dict[str, list[str]]) -> None:
    if "/s" in map(str.lower, targets):  # A host does not always say that its shell is cmd.
        delete_tree(shell, "rd", [path for path in targets if path.lower() not in ("/s", "/q", "/f")])
    elif not _is_filtered(named):
        delete_tree(shell, "Remove-Item", [path for path in targets if "recurse" in named or path.endswith(FILES)])


def _children(folders: list[str], named: dict[str, list[str]]) -> list[str]:
    last = FILES if "recurse" in named else ENTRIES
    if _is_filtered(named) or len(folders) > 1 or "directory" in named or ("file" in named and last == ENTRIES):
        return [SOME]
    return folders if "*" in folders[0] else [f"{folders[0]}/{last}"]
