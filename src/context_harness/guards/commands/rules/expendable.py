"""What may go unasked: data that is named for tests or was made by this conversation, and files that have a copy."""

import filecmp
import os
import posixpath
import re
import shlex
from contextlib import suppress

from context_harness.base.hints import NamedTuple
from context_harness.guards.commands.analysis import UNKNOWN, Analysis, Refusal, TooComplex, is_within
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.interpreter.follow import follow_process
from context_harness.guards.commands.repository import root_of
from context_harness.shell import parse_options
from context_harness.shell.wrappers import Wrapped


class Naming(NamedTuple):
    """How a family of tools is told what to act on. A word in capitals is a variable, and `*` the operands."""

    kind: str
    names: str  # in order of precedence
    hosts: str = ""
    valued: str = ""  # other options that take a value


_DOCKER_HOSTS = "-H --host --context DOCKER_HOST DOCKER_CONTEXT"
_COMPOSE = Naming("compose", "-p --project-name COMPOSE_PROJECT_NAME -f|--file COMPOSE_FILE", _DOCKER_HOSTS)
_NAMINGS = {
    "psql pgcli createdb dropdb pg_restore": Naming(
        "postgres",
        "-d|--dbname * PGDATABASE",
        "-h --host PGHOST PGSERVICE",
        "-c -f -o -p -v -E -O -P -T -U --command --file",
    ),
    "mysql mariadb mycli mysqladmin mariadb-admin": Naming(
        "mysql", "-D|--database *", "-h --host MYSQL_HOST --login-path", "-e -p -u -P -S --execute --user"
    ),
    "mongo mongosh mongorestore": Naming("mongo", "-d|--db|--uri *", "-h --host", "-p -u --eval"),
    "redis-cli valkey-cli": Naming("redis", "", "-h -u"),
    "docker podman nerdctl": Naming("volume", "*", _DOCKER_HOSTS),
    "docker-compose podman-compose": _COMPOSE,
    "kubectl oc k helm": Naming("namespace", "-n|--namespace *", "-s --server --context --kube-context", "-l -o"),
    "kind k3d minikube": Naming("cluster", "-n|-p|--name|--profile *", valued="--config --image"),
    "pulumi serverless sls sst": Naming("stage", "-s|--stack|--stage"),
    "rails rake artisan console manage.py django django-admin mix prisma drizzle-kit sequelize sequelize-cli knex ace "
    "typeorm mikro-orm alembic flask diesel sqlx dbmate npm pnpm yarn bun composer make just task": Naming(
        "framework",
        "--url|--database-url DATABASE_URL DB_DATABASE DB_NAME -e|--env|--environment|--settings RAILS_ENV RACK_ENV "
        "MIX_ENV APP_ENV FLASK_ENV DJANGO_SETTINGS_MODULE DOTENV_CONFIG_PATH NODE_ENV",
        "DATABASE_URL DB_HOST",
    ),
}
_VALUED = "--port --username --password --owner --template --maintenance-db --set --protocol --driver --label"
_VERBS = "create drop delete rm remove volume cluster ns namespace namespaces pvc"
_CLUSTER_WIDE = r"(ns|namespaces?|project|pv|persistentvolumes?|crds?)([/,].*)?|-A|--all-namespaces"
# This machine, a socket, a service of its compose file, or a cluster that runs on it.
_LOCAL = (
    r"(localhost|127\.[\d.]+|0\.0\.0\.0|\[?::1\]?|host\.docker\.internal|/.*|db|database|postgres|mysql|mongo|redis"
    r"|default|minikube|docker-desktop|orbstack|colima|(kind|k3d)-.*|)(:\d+)?"
)
#   postgres://dev@HOST/shop      host=HOST dbname=shop      HOST:27017/shop
_HOST = r"://(?:[^/]*@)?([^/?\s]*)|\bhost(?:addr)?=([^\s&]+)|^(\w[\w-]*[.:][\w.:-]+)/\w"
_COPYING = r"\b(cp|mv|rsync) | -\w*i ?[.~]|--in-place="
_EARLIER_SECONDS = 0.1
_EARLIER_COMMANDS = 20


def is_named_for_tests(name: str) -> bool:
    """True for shop_test, ShopTest and compose.e2e.yml, but not for latest or prod_test_results."""
    words = {word.lower() for word in re.findall(r"[eE]2[eE]|[A-Z]?[a-z]+|[A-Z]+", name)}
    is_for_tests = words & {"test", "tests", "testing", "testdb", "pytest", "e2e"}
    return bool(is_for_tests) and words.isdisjoint(("prod", "production", "live"))


class Target:
    """The databases, volumes or environments that a command acts on, and the machine that has them."""

    def __init__(self, shell: Shell, arguments: list[str]) -> None:
        self.shell = shell
        naming = _naming(arguments)
        if naming.kind == "mysql":  # Alone, -p asks for the password.
            arguments = [word for word in arguments if word != "-p"]
        self.kind = naming.kind
        self.settings = dict(word.split("=", 1) for word in arguments if re.match(r"[A-Z_]+=", word))
        self.options = parse_options(arguments, " ".join([*naming[1:], _VALUED]).replace("|", " "))

        named = next(filter(None, map(self._given, naming.names.split())), [])
        self.names: list[str] = [_last_name(name) for name in named]
        if self.kind == "compose":  # A file's folder names the project, as in tests/compose.yml.
            self.names = ["/".join(name.split("/")[-2:]) for name in named]
        hosts = [host for source in naming.hosts.split() for host in self._given(source)]
        addresses = [text for text in named + hosts if "://" in text or self.kind in ("postgres", "mongo")]
        hosts = [host for host in hosts if "://" not in host]
        hosts += ["".join(parts) for address in addresses for parts in re.findall(_HOST, address)]
        self.container: Target | None = None
        if shell.container:
            self.container = _container(*shell.container)
            hosts.append(self.container.host)
        elif shell.remote:
            hosts.append(UNKNOWN)
        self.host: str = " ".join(host for host in hosts if not re.fullmatch(_LOCAL, host))  # empty for this machine

    def _given(self, source: str) -> list[str]:
        if source == "*":
            return [word for word in self.options.operands if word not in _VERBS.split()]
        if source.startswith("-"):
            return [value for option, value in self.options.given if option in source.split("|")]
        if source in self.settings:  # as in `rake db:drop RAILS_ENV=test`
            return [self.settings[source]]
        is_set = source in self.shell.exported or (source in os.environ and not self.shell.remote)
        return [value for value in self.shell.values(source) if is_set and value]

    def note_made(self, name: str) -> None:
        if UNKNOWN not in self.host and name != UNKNOWN:
            self.shell.analysis.made.add((self.kind, self.host, name))

    def was_made(self, name: str) -> bool:
        key, analysis = (self.kind, self.host, name), self.shell.analysis
        return key in analysis.made or key in _earlier(self.shell, "create|--name").made

    def may_go(self, names: list[str]) -> bool:
        if self.container and not self.host and self.container.may_go(self.container.names):
            return True
        return bool(names) and all(
            (is_named_for_tests(name) and not self.host) or self.was_made(name) for name in names
        )


def _naming(arguments: list[str]) -> Naming:
    naming = next((row for tools, row in _NAMINGS.items() if arguments[0] in tools.split()), Naming("", ""))
    if naming.kind == "volume" and "compose" in arguments:
        return _COMPOSE
    if naming.kind == "namespace" and any(re.fullmatch(_CLUSTER_WIDE, word) for word in arguments):
        return naming._replace(names="*", valued=f"{naming.valued} -n --namespace")
    return naming


def _container(shell: Shell, wrapped: Wrapped) -> Target:
    """Return the container that a command such as `docker exec` enters."""
    name, verb, options, _ = wrapped
    given = [word for option in options.given for word in option if word]
    if "compose" in f"{name} {verb}":
        target = Target(shell, ["docker-compose", *given])
    else:
        target = Target(shell, ["docker", *given])
        target.kind, target.names = "container", []
    if verb.endswith("exec") and not target.may_go(target.names):
        target.names = options.operands
    if name in ("heroku", "kubectl"):
        target.host = UNKNOWN
    return target


def _last_name(address: str) -> str:
    """Return `shop` for postgres://test@localhost/shop?ssl=1, `user=test dbname=shop` or ns/shop."""
    if setting := re.search(r"\bdbname=(\S+)", address):
        return setting[1]
    return re.sub(r"\w+://[^/]*|\?.*|\w+=\S*", "", address).rpartition("/")[2]


def has_copy(shell: Shell, file: str, doomed: str = "") -> bool:
    """Tell whether a file has a copy outside the folder `doomed`: by this command, or on disk with the same bytes."""

    def survives(copy: str) -> bool:
        return not any(is_within(copy, place) for place in [file, doomed, *shell.analysis.deleted] if place)

    if any(is_within(file, source) and survives(copy) for source, copy in shell.analysis.copies):
        return True
    places = {shell.analysis.start}  # A worktree often has the same .env as the project.
    for source, copy in _earlier(shell, _COPYING).copies:
        places |= {source, copy, posixpath.dirname(copy)}  # The copy may have made the folder that is there now.
    original = file
    while original != posixpath.dirname(original):
        for place in [*places, f"{original}.bak", f"{original}.example", *_backups(original)[:-1]]:
            copy = place + file.removeprefix(original)
            with suppress(OSError):
                if survives(copy) and not os.path.samefile(file, copy) and filecmp.cmp(file, copy, shallow=False):
                    return True
        original = posixpath.dirname(original)
    return False


def is_same_or_backup(shell: Shell, source: str, file: str) -> bool:
    """Tell whether copying `source` over a file changes nothing, or only restores a copy made in this conversation."""
    if os.path.isfile(source) and filecmp.cmp(source, file, shallow=False):
        return True
    return bool(source) and (file, source) in shell.analysis.copies | _earlier(shell, _COPYING).copies


def copy_advice(place: str) -> str:
    return f"Copy it first with `cp -R {shlex.quote(place)} {shlex.quote(_backups(place)[-1])}` and this will pass."


def _backups(place: str) -> list[str]:
    """Return the copies that we have advised, and then a free name. In .git, none is committed or cleaned away."""
    folder = posixpath.dirname(place)
    while (root := root_of(folder)) and root != posixpath.dirname(root):
        if os.path.isdir(f"{root}/.git") and place != f"{root}/.git":
            folder = f"{root}/.git"
            break
        folder = posixpath.dirname(root)  # A worktree or submodule has no such folder.
    names: list[str] = []
    while not names or os.path.lexists(names[-1]):
        names.append(posixpath.join(folder, f"{posixpath.basename(place)}.{len(names) + 1}.bak"))
    return names


def _earlier(shell: Shell, pattern: str) -> Analysis:
    """Follow the conversation's last commands that match a pattern, to learn what they made and copied."""
    analysis = shell.analysis
    if pattern in analysis.earlier:
        return analysis.earlier[pattern]
    earlier = analysis.earlier[pattern] = Analysis(analysis.config, "", analysis.start)
    if not analysis.conversation:
        return earlier
    from context_harness.guards.commands.rules.ownership import earlier_commands

    commands = [command for command in earlier_commands(analysis) if re.search(pattern, command, re.IGNORECASE)]
    earlier.git_calls_left = 0
    earlier.allow(_EARLIER_SECONDS, 0)
    for command in reversed(commands[-_EARLIER_COMMANDS:]):
        with suppress(Refusal, TooComplex, RecursionError):
            follow_process(Shell(earlier, shell.model_of), command)
    return earlier
