"""Programs that run a command on another machine, or in a container."""

from context_harness.guards.commands.inquiry import UNKNOWN
from context_harness.guards.commands.options import parse_options
from context_harness.guards.commands.programs import run, run_unknown
from context_harness.guards.commands.shell.follow import follow_process
from context_harness.guards.commands.shell.state import Shell, Status

_SSH_VALUED = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
_DOCKER_VALUED = (
    "-v -e -w -u -p -h -l -m --volume --env --workdir --user --publish --name --network --net --mount --entrypoint "
    "--platform --env-file --label --memory --cpus --gpus --device --cap-add"
)


def ssh(shell: Shell, arguments: list[str]) -> Status:
    host_and_rest = parse_options(arguments, _SSH_VALUED, interspersed=False).operands
    command = parse_options(host_and_rest, _SSH_VALUED, interspersed=False).operands
    return follow_process(shell.elsewhere(), " ".join(command) or shell.stdin.drain())


def wsl(shell: Shell, arguments: list[str]) -> Status:
    command = parse_options(arguments, "-d -u --distribution --user --cd", interspersed=False).operands
    return run(shell.elsewhere(shell.cwd), command)


def container(shell: Shell, arguments: list[str]) -> Status:
    """A container is made to be thrown away, so only the folders mounted into it count."""
    run_unknown(shell)
    arguments = arguments[1 + (arguments[1:2] == ["container"]) :]
    if arguments[:1] != ["run"]:
        return None
    options = parse_options(arguments, _DOCKER_VALUED, interspersed=False)
    inside = shell.elsewhere(options.value("-w", "--workdir", default=UNKNOWN))
    inside.mounts = {}
    for volume in [*options.values("-v", "--volume"), *map(_as_volume, options.values("--mount"))]:
        source, target, mode, *_ = *volume.split(":"), "", ""
        if source[:1] in ("/", ".") and target and "ro" not in mode.split(","):
            inside.mounts[target.rstrip("/")] = shell.locate(source)
    return run(inside, options.values("--entrypoint") + options.operands[1:]) if inside.mounts else None


def _as_volume(mount: str) -> str:
    """Return `type=bind,src=A,dst=B,readonly` as `A:B:ro`."""
    fields = dict(field.partition("=")[::2] for field in mount.split(","))
    source = fields.get("source") or fields.get("src", "")
    target = fields.get("target") or fields.get("destination") or fields.get("dst", "")
    return f"{source}:{target}:{'ro' if fields.keys() & {'ro', 'readonly'} else ''}"
