"""Ask before a database is dropped, flushed or reset, or a volume, bucket, namespace or deployment is destroyed."""

import os
import re
from itertools import pairwise

from context_harness.base.text import shorten
from context_harness.guards.commands.analysis import UNKNOWN
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.rules.expendable import Target, has_copy, is_named_for_tests
from context_harness.shell import has_words, parse_options

# For each program, the words that follow its name. Commas part the cases and `|` the spellings of a word.
# An option may stand anywhere, and so may the name of a task, which has a colon.
_DATABASES = {
    "dropdb pg_dropcluster": "",
    "mysqladmin mariadb-admin": "drop",
    "pg_restore": "-c|--clean -d|--dbname",
    "mongorestore": "--drop",
    "redis-cli valkey-cli keydb-cli": "flushall|flushdb",
    "prisma": "migrate reset, db push --force-reset|--accept-data-loss",
    "drizzle-kit": "push --force",
    "sequelize sequelize-cli": "db:drop|db:migrate:undo:all",
    "typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm": "schema:drop",
    "mikro-orm": "migration:fresh, schema:drop|schema:fresh -r|--run",
    "knex": "migrate:rollback --all",
    "ace": "migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate",
    "rails rake": "db:drop|db:drop:all|db:reset|db:purge|db:purge:all|db:migrate:reset|db:truncate_all|db:seed:replant"
    "|db:schema:load",
    "manage.py django django-admin": "flush|reset_db|reset_schema",
    "alembic": "downgrade base",
    "flask": "db downgrade base",
    "artisan": "migrate:fresh|migrate:refresh|migrate:reset|db:wipe",
    "console": "doctrine:database:drop|doctrine:schema:drop|d:d:d -f|--force",
    "wp": "db drop|reset|clean, site empty",
    "drush": "sql:drop, sql-drop",
    "mix": "ecto.drop|ecto.reset, do ecto.drop|ecto.reset",
    "dotnet": "ef database drop, ef database update 0",
    "dotnet-ef": "database drop, database update 0",
    "flyway": "clean",
    "liquibase": "drop-all|dropall",
    "mvn mvnw": "flyway:clean|liquibase:dropall",
    "gradle gradlew": "flywayclean",
    "diesel sqlx": "database|db drop|reset",
    "dbmate migrate": "drop",
    "goose": "reset, * * reset",
    "atlas": "schema clean, clusters|cluster delete",
    "supabase": "db reset, stop --no-backup, projects delete",
    "turso": "db destroy",
    "pscale": "database|db delete",
    "neon neonctl": "projects|databases delete, branches reset",
    "bq": "rm",
    "influx": "bucket delete",
    "kafka-topics kafka-topics.sh": "--delete",
    "rabbitmqctl": "reset|force_reset",
}
_VOLUMES = {
    "docker podman nerdctl": "compose down -v|--volumes|--volume, volume rm|remove|prune, system prune --volumes, "
    "system reset",
    "docker-compose podman-compose sail": "down -v|--volumes|--volume",
    "ddev": "delete",
    "zfs zpool": "destroy",
    "lvremove vgremove": "",
    "gsutil": "rb, rm -r",
    "s3cmd mc": "rb, rm|del -r|--recursive",
    "rclone": "purge",
}
_AWS_DELETIONS = (
    "delete-bucket|delete-db-instance|delete-db-cluster|delete-table|delete-stack|delete-cluster|delete-volume"
    "|delete-file-system|delete-cache-cluster|delete-replication-group|delete-user-pool|terminate-instances"
)
_DEPLOYMENTS = {
    "terraform tofu terragrunt": "destroy, apply -destroy|--destroy, run-all|run destroy",
    "pulumi": "destroy|down, stack rm -f|--force",
    "cdk aws-cdk cdktf vagrant": "destroy",
    "serverless sls sst": "remove",
    "sam amplify minikube": "delete",
    "azd": "down",
    "kubectl oc k": "delete namespace|namespaces|ns|project|pv|pvc|persistentvolume|persistentvolumes"
    "|persistentvolumeclaim|persistentvolumeclaims|statefulset|statefulsets|sts|crd|crds, "
    "delete all|deployment|deployments|deploy --all",
    "helm": "uninstall|delete|del|un",
    "helmfile": "destroy",
    "kind eksctl kops": "delete cluster|clusters",
    "k3d": "cluster delete",
    "aws": f"s3 rb, s3 rm --recursive, * {_AWS_DELETIONS}",
    "gcloud": "projects delete, sql|spanner|firestore|redis|bigtable instances|databases delete, storage rm "
    "-r|--recursive, storage buckets delete, container clusters delete, compute instances|disks delete",
    "az": "group|aks|vm|disk|cosmosdb|redis delete, storage account|container delete, storage blob delete-batch, "
    "sql|postgres|mysql db|server|flexible-server delete",
    "doctl": "databases|db delete, compute droplet|volume delete, kubernetes cluster delete",
    "heroku": "pg:reset|apps:destroy|addons:destroy, destroy",
    "fly flyctl": "destroy, apps|volumes|volume|vol destroy|delete",
    "railway": "delete, volume delete",
    "vercel": "project rm|remove",
    "netlify": "sites:delete",
    "wrangler": "delete, d1 delete, r2 bucket delete, kv namespace delete",
    "firebase": "firestore:delete -r|--recursive|--all-collections, database:remove|firestore:databases:delete",
}
_DESTROYED = {
    "erase a database or its data": _DATABASES,
    "delete a volume or stored files": _VOLUMES,
    "destroy a deployment or the data in it": _DEPLOYMENTS,
}
# These fail if the name is taken, so what they make is new. Docker's volumes are taken on trust.
_MAKERS = {
    "createdb": "",
    "mysqladmin mariadb-admin": "create",
    "docker podman nerdctl": "volume create",
    "kubectl oc k": "create namespace|ns",
    "kind": "create cluster",
    "k3d": "cluster create",
}
# Programs that run the queries in their arguments or their input.
_QUERY_CLIENTS = {
    "psql pgcli mysql mariadb mycli sqlite3 duckdb sqlcmd sqlplus usql cqlsh snowsql clickhouse clickhouse-client "
    "mongo mongosh redis-cli valkey-cli": "",
    "cockroach": "sql",
    "manage.py django django-admin": "dbshell|shell",
    "rails": "db|dbconsole|runner",
    "prisma": "db execute",
    "wrangler": "d1 execute",
    "turso": "db shell",
    "heroku": "pg:psql",
    "bq": "query",
}
_LITERALS_AND_COMMENTS = r"(?s)'(?:[^'\\]|\\.)*+'|(?:--|(?<!\S)# )[^\n]*|/\*.*?(?:\*/|\Z)"
#   DROP TABLE IF EXISTS users, carts      TRUNCATE orders
_DROP = (
    r"(?:drop (?P<kind>database|schema|table|keyspace|owned by)(?: if exists)?|truncate(?: table)?)"
    r" (?P<names>[^ ,]+(?: ?, ?[^ ,]+)*)"
)
#   DELETE FROM users u      WITH old AS () DELETE u FROM users u      DO $$ BEGIN DELETE users
_DELETE = r"(?!create )(?:.*(?:\(\)|begin|then|analyze) )?delete (?:.*?\bfrom\b ?)?(?:only )?(?P<names>[^ ,]+)"
_CONDITION = r"\bwhere\b(?! (?:true|1|1 ?= ?1)(?:$| returning | order | limit ))"
#   FLUSHALL      db.users.drop()      db.users.deleteMany({})      User.objects.all().delete()      User.delete_all
_ERASING_CALL = (
    r"^flush(?:all|db)\b|\.(?:dropdatabase|drop) ?\(|\.(?:deletemany|remove) ?\( ?(?:\{ ?\})? ?[,)]"
    r"|\.objects\.all\(\)\.delete\(|^\w+\.(?:delete|destroy)_all"
)
_ONLY_LOOKING = "--help -help --version --dry-run --dryrun --preview-only --pretend --dump-sql"
_MAX_QUERY = 200_000


def knows(name: str) -> bool:
    return any(name in names.split() for table in (*_DESTROYED.values(), _MAKERS, _QUERY_CLIENTS) for names in table)


def check_data(shell: Shell, arguments: list[str]) -> None:
    words = _comparable(arguments)
    if shell.analysis.config.guards.data == "off" or _only_looks(words):
        return
    for effect, table in _DESTROYED.items():
        if _is_listed(table, words):
            ask_about_data(shell, arguments, effect)
    if _is_listed(_MAKERS, words):
        target = Target(shell, arguments)
        target.note_made("".join(target.names[:1]))
    if _is_listed(_QUERY_CLIENTS, words) and not _is_spare_file(shell, arguments):
        for statement in _erasing_statements(Target(shell, arguments), _queries(shell, arguments))[:1]:
            _ask(shell, f"{arguments[0]} … {statement}", "erase a database or its data")


def ask_about_data(shell: Shell, arguments: list[str], effect: str) -> None:
    target = Target(shell, arguments)
    if not target.may_go(target.names):
        _ask(shell, " ".join(arguments), effect)


def _ask(shell: Shell, command: str, effect: str) -> None:
    shown = shorten(" ".join(command.replace(UNKNOWN, "…").replace("`", "'").split()), 200)
    reason = (
        f"`{shown}` would {effect}, and git cannot bring that back. If that is meant, have the user run it. "
        'They can set guards.data to "warn" where data is disposable.'
    )
    shell.analysis.ask("data", reason)


def _comparable(arguments: list[str]) -> list[str]:
    words = [argument.lower() for argument in arguments]
    if words[0] in ("kubectl", "oc", "k"):  # `ns/shop` and `pods,pvc` name kinds too
        words = [word for before, word in pairwise(["", *words]) if before not in ("-n", "--namespace")]
        words = [word for word in words if word not in ("-n", "--namespace")]
        return ["pvc" if "pvc" in word.split(",") else word.partition("/")[0] for word in words]
    if words[0] == "gcloud":
        return [word for word in words if word not in ("alpha", "beta")]
    return words


def _is_listed(table: dict[str, str], words: list[str]) -> bool:
    cases = (case for names, listed in table.items() if words[0] in names.split() for case in listed.split(","))
    return any(has_words(words, [word.split("|") for word in case.split()]) for case in cases)


def _only_looks(words: list[str]) -> bool:
    options = {word.partition("=")[0] for word in words if word not in ("--dry-run=none", "--dry-run=false")}
    asks_for_help = "help" in words[1:2] or words[-1] in ("help", "-h")  # Before a value, -h names a host.
    lists_tasks = words[0] in ("rails", "rake") and not options.isdisjoint(("-t", "-d", "--tasks", "--describe"))
    return asks_for_help or lists_tasks or not options.isdisjoint(_ONLY_LOOKING.split())


def _is_spare_file(shell: Shell, arguments: list[str]) -> bool:
    """SQLite has nothing to lose without a file, or with one that is temporary, is for tests or has a copy."""
    if arguments[0] not in ("sqlite3", "duckdb"):
        return False
    name = "".join(parse_options(arguments).operands[:1])
    file = shell.locate(name)
    if name in ("", ":memory:") or shell.is_temporary(file):
        return True
    is_new_copy = not os.path.exists(file) and any(copy == file for _, copy in shell.analysis.copies)
    return not shell.remote and (is_named_for_tests(os.path.basename(name)) or is_new_copy or has_copy(shell, file))


def _queries(shell: Shell, arguments: list[str]) -> list[str]:
    """Return each text that may be a query: the input, an argument, or a file that the command wrote."""
    if arguments[0] in ("redis-cli", "valkey-cli"):  # Their arguments are one command, which the table has judged.
        return shell.stdin.drain().splitlines()
    values = [re.sub(r"^(--[\w-]+=|-[a-zA-Z])", "", argument) for argument in arguments[1:]]
    return [shell.stdin.drain(), *values, *(shell.read_file(value) for value in values if value.endswith(".sql"))]


def _erasing_statements(target: Target, queries: list[str]) -> list[str]:
    """Return the statements that erase what may not go, and that are not rolled back."""
    databases = target.names
    found: list[str] = []
    transaction = None  # how many had been found as it began
    for statement in (statement for query in queries for statement in _statements(query)):
        if re.match(r"begin|start transaction", statement) and transaction is None:
            transaction = len(found)
        elif statement in ("commit", "end", "rollback") and transaction is not None:
            if statement == "rollback":
                del found[transaction:]
            transaction = None
        if switch := re.match(r"(?:use|connect) (\S+)|.*getsiblingdb ?\(([\w-]*)", statement):
            databases = [switch[1] or switch[2]]
        if made := re.match(r"create (?:temp |temporary )?(table|schema|database) (?!if )([^ (]+)", statement):
            target.note_made(made[2] if made[1] == "database" else f"{databases} {made[2]}")
        erasing = re.match(_DROP, statement)
        if not erasing and not re.search(_CONDITION, statement):
            erasing = re.match(_DELETE, statement)
        if erasing:
            kind = erasing.groupdict().get("kind")
            if not all(_may_go(target, databases, kind, name.strip()) for name in erasing["names"].split(",")):
                found.append(statement)
        elif re.search(_ERASING_CALL, statement) and not target.may_go(databases):
            found.append(statement)
    return found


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
        subquery = r"\(\s*+((?:select|delete|with)\b(?:[^()]|\([^()]*+\))*+)\)"
        statements += [re.sub(subquery, "()", statement), *re.findall(subquery, statement)]
    return [" ".join(statement.split()) for statement in statements]
