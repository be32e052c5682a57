"""Inline Python, JavaScript, Perl, Ruby, PHP, awk, Lua and R: find the script, and read it if it could do harm."""

from context_harness.guards.commands.inquiry import UNKNOWN
from context_harness.guards.commands.options import parse_options
from context_harness.guards.commands.programs import run_unknown
from context_harness.guards.commands.shell.state import Shell, Status

# For each interpreter: its language, the options that hold a script, and the others that take a value.
_PYTHON = ("python", "-c", "-m -W -X")
_NODE = ("javascript", "-e -p --eval --print", "-r --require --input-type")
_INTERPRETERS = {
    **dict.fromkeys(("python", "py", "pypy"), _PYTHON),
    **dict.fromkeys(("node", "nodejs", "bun", "deno", "tsx"), _NODE),
    **dict.fromkeys(("awk", "gawk"), ("awk", "-e", "-F -v -f")),
    **dict.fromkeys(("lua", "rscript"), ("other", "-e", "-l")),
    "perl": ("perl", "-e -E", "-M -m -I"),
    "ruby": ("ruby", "-e", "-r -I"),
    "php": ("php", "-r", "-d"),
}
# A script without one of these can reach none of the calls in `calls.py`.
_SIGNS = "rm remove empty system exec spawn popen subprocess fork /dev/ _R ` qx %x passthru"


def interpreter(shell: Shell, arguments: list[str]) -> Status:
    language, inline, valued = _INTERPRETERS[arguments[0]]
    arguments = ["-e" if argument == "-pe" and language == "javascript" else argument for argument in arguments]
    options = parse_options(arguments, f"{inline} {valued}", interspersed=False)
    source, operands = "\n".join(options.values(*inline.split())), options.operands
    if not source and (language == "awk" or operands[:1] == ["eval"]):
        source = "".join(operands[language != "awk" :][:1])
    elif not source and not (language == "python" and options.has("-m")):
        source, operands = shell.read_file("".join(operands[:1]) or "-"), operands[1:]
    if language == "awk" and "system" not in source:
        from context_harness.guards.commands.filters import filter_lines

        return filter_lines(shell, arguments)
    run_unknown(shell)
    if source != UNKNOWN and any(sign in source for sign in _SIGNS.split()):
        from context_harness.guards.commands.scripts.calls import check_script

        child = shell.spawn()
        child.arguments = [UNKNOWN, *operands]
        check_script(child, language, source)
    return None
