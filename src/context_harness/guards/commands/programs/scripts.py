"""Find the code that an interpreter or a task runner is given, and read it if it could do harm."""

import re
from contextlib import suppress

from context_harness.base.files import read_bytes
from context_harness.base.text import json_object
from context_harness.guards import ERASING_WORDS, TIDYING_WORDS
from context_harness.guards.commands.analysis import UNKNOWN
from context_harness.guards.commands.interpreter import Shell, Status
from context_harness.guards.commands.interpreter.follow import follow_process, run
from context_harness.shell import first_of, parse_options, program_name, without_first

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
# A script without one of these can reach none of the calls that `script_calls` knows.
_SIGNS = "rm remove empty system exec spawn popen subprocess fork /dev/ _R ` qx %x passthru unlink sqlite3"
_FRAMEWORK_SCRIPTS = ("manage.py", "artisan", "console", "ace", "rails", "rake", "prisma", "drizzle-kit")
_WRITING_SIGNS = "open write append rename replace move copy put_contents"
_NODE_RUNNERS = ("npm", "pnpm", "yarn", "bun")
_DATA_WORDS = ("db", "database", "schema", "migrate", "prisma", "redis", "volume", "volumes", "infra")
_VALUED = "-C -F -f -w --dir --cwd --prefix --filter --workspace --file"


def interpreter(shell: Shell, arguments: list[str]) -> Status:
    if arguments[:2] == ["bun", "x"]:
        return run(shell, ["bunx", *arguments[2:]])
    if arguments[0] == "bun":
        task(shell, arguments)
    language, inline, valued = _INTERPRETERS[arguments[0]]
    if language == "javascript":
        arguments = [re.sub("^-pe$", "-e", argument) for argument in arguments]
    if language == "python" and "-m" in arguments:  # What follows the module's name is its own.
        after = arguments.index("-m") + 2
        arguments = [*arguments[:after], "--", *arguments[after:]]
    options = parse_options(arguments, f"{inline} {valued}", interspersed=False)
    source, operands = "\n".join(options.values(*inline.split())), options.operands
    if not source and (language == "awk" or operands[:1] == ["eval"]):
        source = "".join(without_first(operands, "eval")[:1])
    elif not source and not (language == "python" and options.has("-m")):
        source, operands = shell.read_file(first_of(operands) or "-"), operands[1:]
    if language == "awk" and "system" not in source:
        from context_harness.guards.commands.programs.outputs import filter_lines

        return filter_lines(shell, arguments)
    script = without_first(options.operands, "run")
    if language in ("perl", "ruby") and options.has("-i"):
        from context_harness.guards.commands.programs.files import edit_in_place
        from context_harness.guards.commands.programs.outputs import note_backups

        note_backups(shell, arguments)
        edit_in_place(shell, f"{language} -i", options.operands)
    if language == "python" and options.has("-m"):
        run(shell, options.values("-m") + options.operands)
    elif source == UNKNOWN and script:
        run_script(shell, script)
    shell.run_unknown()
    signs = _SIGNS
    if shell.analysis.config.guards.protected or ".env" in source:
        signs += f" {_WRITING_SIGNS}"
    if source != UNKNOWN and any(sign in source for sign in signs.split()):
        from context_harness.guards.commands.programs.script_calls import check_script

        child = shell.spawn()
        child.arguments = [UNKNOWN, *operands]
        check_script(child, language, source)
    return None


def run_script(shell: Shell, arguments: list[str]) -> Status:
    """A script on disk is a program like any other: it is not opened, but a rule may know it by name."""
    name = program_name(arguments[0])
    if name in _FRAMEWORK_SCRIPTS or (shell.analysis.config.guards.deny and "." in name and UNKNOWN not in name):
        return run(shell, [name, *arguments[1:]])
    shell.run_unknown()
    return None


def task(shell: Shell, arguments: list[str]) -> None:
    """Ask if a task's name says that it erases data. If the name only hints at that, follow its package script."""
    shell.run_unknown()
    options = parse_options(arguments, _VALUED)
    if options.has("-n", "--dry-run", "--help", "--show", "--summary"):
        return
    names = without_first(options.operands, "run", "run-script")
    if arguments[0] in (*_NODE_RUNNERS, "composer"):  # The other words go to the task.
        names = names[:1]
    for name in names:
        words = set(re.split("[-_:]", name.lower()))
        if "test" in words or words.isdisjoint((*ERASING_WORDS, *TIDYING_WORDS)):
            continue
        if not words.isdisjoint(ERASING_WORDS) and not words.isdisjoint(_DATA_WORDS):
            from context_harness.guards.commands.rules.data import ask_about_data

            ask_about_data(shell, arguments, "erase data, to judge by its name")
        elif arguments[0] in _NODE_RUNNERS and not options.given:
            child = shell.spawn()
            child.knows_environment = False
            follow_process(child, _package_script(shell, name))


def _package_script(shell: Shell, name: str) -> str:
    path = shell.on_this_machine(shell.locate("package.json"))
    with suppress(OSError):
        if shell.analysis.config.workspace.contains(path):
            scripts = (json_object(read_bytes(path, 1_000_000)) or {}).get("scripts")
            if isinstance(scripts, dict):
                return str(scripts.get(name, ""))
    return ""
