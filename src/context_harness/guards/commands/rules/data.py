"""Ask before a database is dropped, flushed or reset, or a volume, bucket, namespace or deployment is destroyed."""

from itertools import pairwise

from context_harness.base.text import code
from context_harness.guards.commands.analysis import UNKNOWN
from context_harness.guards.commands.interpreter import Shell
from context_harness.shell import first_of, has_words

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
_ONLY_LOOKING = "--help -help --version --dry-run --dryrun --preview-only --pretend --dump-sql"


def knows(name: str) -> bool:
    return any(name in names.split() for table in (*_DESTROYED.values(), _MAKERS, _QUERY_CLIENTS) for names in table)


def check_data(shell: Shell, arguments: list[str]) -> None:
    """Follow a program of which we know at most that some of its commands destroy data."""
    shell.run_unknown()
    words = _comparable(arguments)
    if shell.analysis.config.guards.data == "off" or _only_looks(words):
        return
    for effect, table in _DESTROYED.items():
        if _is_listed(table, words):
            ask_about_data(shell, arguments, effect)
    if _is_listed(_MAKERS, words):
        from context_harness.guards.commands.rules.expendable import Target

        target = Target(shell, arguments)
        target.note_made(first_of(target.names))
    if _is_listed(_QUERY_CLIENTS, words):
        from context_harness.guards.commands.rules.queries import erasing_statements

        for statement in erasing_statements(shell, arguments)[:1]:
            _ask(shell, f"{arguments[0]} … {statement}", "erase a database or its data")


def ask_about_data(shell: Shell, arguments: list[str], effect: str) -> None:
    from context_harness.guards.commands.rules.expendable import Target

    target = Target(shell, arguments)
    if not target.may_go(target.names):
        _ask(shell, " ".join(arguments), effect)


def _ask(shell: Shell, command: str, effect: str) -> None:
    shown = code(command.replace(UNKNOWN, "…"), 200)
    reason = (
        f"{shown} would {effect}, and git cannot bring that back. If that is meant, have the user run it. "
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
