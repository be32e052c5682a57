"""Find the statement that erases data among those that a database client is given."""

import os
import re

from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.rules.expendable import Target, has_copy, is_named_for_tests
from context_harness.shell import parse_options

_LITERALS_AND_COMMENTS = r"(?s)'(?:[^'\\]|\\.)*+'|(?:--|(?<!\S)# )[^\n]*|/\*.*?(?:\*/|\Z)"
#   DROP TABLE IF EXISTS users, carts      TRUNCATE orders
_DROP = (
    r"(?:drop (?P<kind>database|schema|table|keyspace|owned by)(?: if exists)?|truncate(?: table)?)"
    r" (?P<names>[^ ,]+(?: ?, ?[^ ,]+)*)"
)
#   DELETE FROM users u      WITH old AS () DELETE u FROM users u      DO $$ BEGIN DELETE users
_DELETE = r"(?!create )(?:.*(?:\(\)|begin|then|analyze) )?delete (?:.*?\bfrom\b ?)?(?:only )?(?P<name>[^ ,]+)"
_CONDITION = r"\bwhere\b(?! (?:true|1|1 ?= ?1)(?:$| returning | order | limit ))"
#   FLUSHALL      db.users.drop()      db.users.deleteMany({})      User.objects.all().delete()      User.delete_all
_ERASING_CALL = (
    r"^flush(?:all|db)\b|\.(?:dropdatabase|drop) ?\(|\.(?:deletemany|remove) ?\( ?(?:\{ ?\})? ?[,)]"
    r"|\.objects\.all\(\)\.delete\(|^\w+\.(?:delete|destroy)_all"
)
_SUBQUERY = r"\(\s*+((?:select|delete|with)\b(?:[^()]|\([^()]*+\))*+)\)"
_MAX_QUERY = 200_000


def erasing_statements(shell: Shell, arguments: list[str]) -> list[str]:
    """Return the statements that erase what may not go, and that are not rolled back."""
    if _is_spare_file(shell, arguments):
        return []
    target = Target(shell, arguments)
    databases = target.names
    found: list[str] = []
    found_at_begin = None
    for statement in (statement for query in _queries(shell, arguments) for statement in _statements(query)):
        if re.match(r"begin|start transaction", statement) and found_at_begin is None:
            found_at_begin = len(found)
        elif statement in ("commit", "end", "rollback"):
            if statement == "rollback":
                found = found[:found_at_begin]
            found_at_begin = None
        if switch := re.match(r"(?:use|connect) (\S+)|.*getsiblingdb ?\(([\w-]*)", statement):
            databases = [switch[1] or switch[2]]
        elif made := re.match(r"create database (?!if )([^ (]+)", statement):
            target.note_made(made[1])
        elif made := re.match(r"create (?:temp |temporary )?(?:table|schema) (?!if )([^ (]+)", statement):
            target.note_made(f"{databases} {made[1]}")
        if _erases(target, databases, statement):
            found.append(statement)
    return found


def _erases(target: Target, databases: list[str], statement: str) -> bool:
    if dropped := re.match(_DROP, statement):
        names = dropped["names"].split(",")
        return not all(_may_go(target, databases, dropped["kind"], name.strip()) for name in names)
    if deleted := re.match(_DELETE, statement):
        return not re.search(_CONDITION, statement) and not _may_go(target, databases, "table", deleted["name"])
    return bool(re.search(_ERASING_CALL, statement)) and not target.may_go(databases)


def _is_spare_file(shell: Shell, arguments: list[str]) -> bool:
    """SQLite has nothing to lose without a file, or with one that is temporary, is for tests or has a copy."""
    if arguments[0] not in ("sqlite3", "duckdb"):
        return False
    name = "".join(parse_options(arguments).operands[:1])
    file = shell.locate(name)
    if name in ("", ":memory:") or shell.is_temporary(file):
        return True
    short_name = os.path.basename(name) if os.path.isabs(name) else name
    is_new_copy = not os.path.exists(file) and any(copy == file for _, copy in shell.analysis.copies)
    return not shell.remote and (is_named_for_tests(short_name) or is_new_copy or has_copy(shell, file))


def _queries(shell: Shell, arguments: list[str]) -> list[str]:
    """Return each text that may be a query: the input, an argument, or a file that the command wrote."""
    if arguments[0] in ("redis-cli", "valkey-cli"):  # Their arguments are one command, which the table has judged.
        return shell.stdin.drain().splitlines()
    values = [re.sub(r"^(--[\w-]+=|-[a-zA-Z])", "", argument) for argument in arguments[1:]]
    return [shell.stdin.drain(), *values, *(shell.read_file(value) for value in values if value.endswith(".sql"))]


def _may_go(target: Target, databases: list[str], kind: str | None, name: str) -> bool:
    """A table's own name proves nothing: test_results may be real."""
    if kind == "database" or (target.kind == "mysql" and (kind == "schema" or "." in name)):
        return target.may_go([name.partition(".")[0]])
    return target.may_go(databases) or target.was_made(f"{databases} {name}")


def _statements(query: str) -> list[str]:
    """Return the statements in lower case, without literals. A subquery comes apart from the one around it."""
    code = re.sub(r"""(?i)(getSiblingDB\()['"]([\w-]+)['"]""", r"\1\2", query[:_MAX_QUERY]).lower()
    code = re.sub(r'["`]', "", re.sub(_LITERALS_AND_COMMENTS, " ", code))
    code = re.sub(r"\\c(?:onnect)? (\S+)", r";connect \1;", code)
    code = re.sub(r"(?m)^\s*+(?:[\\.].*|go\s*+$)", ";", code)  # the client's own commands
    code = re.sub(r"(?m)^(use \S+)$", r"\1;", code)
    statements: list[str] = []
    for statement in code.split(";"):
        statements += [re.sub(_SUBQUERY, "()", statement), *re.findall(_SUBQUERY, statement)]
    return [" ".join(statement.split()) for statement in statements]
