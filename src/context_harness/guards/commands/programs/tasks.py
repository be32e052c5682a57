"""A project's own tasks, such as `npm run db:reset` or `make db-drop`."""

import re

from context_harness.base.files import read_bytes
from context_harness.base.text import json_object
from context_harness.guards import ERASING_WORDS, TIDYING_WORDS
from context_harness.guards.commands.interpreter import Shell, Status
from context_harness.guards.commands.interpreter.follow import follow_process
from context_harness.guards.commands.rules.data import ask_about_data
from context_harness.shell import parse_options, without_first

_DATA_WORDS = ("db", "database", "schema", "migrate", "prisma", "redis", "volume", "volumes", "infra")
_VALUED = "-C -F -f -w --dir --cwd --prefix --filter --workspace --file"


def task(shell: Shell, arguments: list[str]) -> Status:
    """Ask if a task's name says that it erases data. If the name only hints at that, follow its package script."""
    shell.run_unknown()
    options = parse_options(arguments, _VALUED)
    if options.has("-n", "--dry-run", "--help", "--show", "--summary"):
        return None
    names = without_first(options.operands, "run", "run-script")
    for name in names[:1] if arguments[0] in ("npm", "pnpm", "yarn", "bun", "composer") else names:
        words = set(re.split("[-_:]", name.lower()))
        if "test" in words or words.isdisjoint((*ERASING_WORDS, *TIDYING_WORDS)):
            continue
        if not words.isdisjoint(ERASING_WORDS) and not words.isdisjoint(_DATA_WORDS):
            ask_about_data(shell, arguments, "erase data, to judge by its name")
        elif arguments[0] in ("npm", "pnpm", "yarn", "bun") and not options.given:
            child = shell.spawn()
            child.knows_environment = False
            follow_process(child, _package_script(shell, name))
    return None


def _package_script(shell: Shell, name: str) -> str:
    path = shell.on_this_machine(shell.locate("package.json"))
    try:
        package = json_object(read_bytes(path, 1_000_000)) if shell.analysis.config.workspace.contains(path) else None
    except OSError:
        return ""
    scripts = (package or {}).get("scripts")
    return str(scripts.get(name, "")) if isinstance(scripts, dict) else ""
