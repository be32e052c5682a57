"""The calls in a script that delete a tree, write to a device, fork or run a command."""

import re

from context_harness.guards.commands.inquiry import UNKNOWN
from context_harness.guards.commands.programs import follow_in, run
from context_harness.guards.commands.rules.devices import check_write
from context_harness.guards.commands.rules.folders import check_folder
from context_harness.guards.commands.rules.fork_bombs import refuse_fork_bomb
from context_harness.guards.commands.scripts.reader import Reader, Value
from context_harness.guards.commands.shell.state import Shell

_DELETES = (
    "rmtree remove_tree rm_rf rm_r remove_dir remove_entry remove_entry_secure removeSync emptyDirSync rimrafSync"
)
_DELETES_IF_RECURSIVE = "rm rmSync rmdir rmdirSync remove"
_RUNS = "system popen exec execSync execFile execFileSync spawn spawnSync shell_exec passthru"
_SUBPROCESS = "run call check_call check_output Popen getoutput getstatusoutput"
_MAX_TOKENS = 2_000
_FORK_LOOP = (
    r"(while\s*+\(?(True|1|true)\)?\s*+[:{]|loop\s*+(\{|do))\s*+(os\.|Process\.|pcntl_)?fork\b"
    r"|^\s*+fork(\(\))? while (fork|1)"
)
#   def clean():      and the indented lines below it
_PYTHON_FUNCTION = r"(?m)^def (\w+)\(.*\n(?:[ \t].*\n?|\n)*+"


def check_script(shell: Shell, language: str, source: str) -> None:
    def on_call(name: str, arguments: list[Value], text: str) -> None:
        if arguments and arguments[0]:
            _check_call(shell, reader, name, arguments, text)

    if len(source) < 200 and "print" not in source and re.search(_FORK_LOOP, source):
        refuse_fork_bomb()
    if language == "python":
        source = _without_uncalled_functions(shell, source)
        for name, alias in re.findall(r"\b(rmtree|subprocess|os) as (\w+)", source)[:3]:
            source = re.sub(rf"(?<![\w./-]){alias}(?=[(.])", name, source)
    reader = Reader(shell, language, on_call)
    reader.read(source)


def _without_uncalled_functions(shell: Shell, source: str) -> str:
    def if_called(function: re.Match[str]) -> str:
        shell.inquiry.step(len(source) // 16)
        return function[0] if source.count(function[1]) > 1 else ""

    return re.sub(_PYTHON_FUNCTION, if_called, source)


def _check_call(shell: Shell, reader: Reader, name: str, arguments: list[Value], text: str) -> None:
    owner, _, last = name.rpartition(".")
    first, mode = arguments[0], "".join(arguments[1]) if arguments[1:] else ""
    if last in _DELETES.split() or (last in _DELETES_IF_RECURSIVE.split() and _is_recursive(reader, arguments, text)):
        for path in first:
            check_folder(shell, path, last, "delete")
    elif last in ("chmod_R", "chown_R"):
        for path in arguments[-1]:
            check_folder(shell, path, last, "change the permissions or owner of")
    elif last == "chdir":
        shell.cwd = shell.locate(first[0])
    elif last in ("writeFileSync", "writeFile") or (last == "open" and set("wa+") & set(mode)):
        check_write(shell, first[0], f"`{last}`")
    elif name in ("exec", "eval") and reader.language == "python":
        reader.read(first[0])
    elif name in ("os.execv", "os.execvp", "os.execl", "os.execlp"):
        run(shell.spawn(), [word for argument in arguments[1:] for word in argument])
    elif _runs_a_command(reader, owner, last):
        child = shell.spawn()
        if "cwd" in text:
            child.cwd = shell.locate("".join(reader.names.get("cwd", [UNKNOWN])[:1]))
        words = [word for argument in arguments for word in argument if word != UNKNOWN or argument is first]
        if len(words) == 1:
            follow_in("bash", child, words[0])
        else:
            run(child, words)


def _is_recursive(reader: Reader, arguments: list[Value], text: str) -> bool:
    """The options stand in the call, or in a variable that is set elsewhere."""
    by_name = len(arguments) > 1 and "{" not in text
    return "recursive:true" in ("".join(reader.tokens[:_MAX_TOKENS]) if by_name else text)


def _runs_a_command(reader: Reader, owner: str, name: str) -> bool:
    if name == "exec":  # Python's runs Python, and most of JavaScript's belong to a pattern or a database.
        return owner in ("", "cp", "child_process") if reader.language == "javascript" else reader.language != "python"
    if name in _SUBPROCESS.split():
        return owner in ("subprocess", "sp") or (not owner and "subprocess" in reader.tokens[:_MAX_TOKENS])
    return name in _RUNS.split() or (owner, name) == ("os", "execute")
