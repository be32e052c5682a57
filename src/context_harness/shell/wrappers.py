"""The programs that run the rest of their line as a command, such as `sudo`, `uv run` and `docker exec`."""

from context_harness.base.hints import NamedTuple
from context_harness.shell import Options, parse_options, program_name


class Wrapper(NamedTuple):
    valued: str = ""  # its options that take a value
    verbs: tuple[str, ...] = ("",)  # one of these comes before the command; "" stands for none
    own_operands: int = 0  # such as a duration or a container's name, which come before the command too
    until_dashes: bool = False  # if there is a `--`, all before it is the wrapper's own
    in_container: bool = False  # the command does not run on this machine


class Wrapped(NamedTuple):
    """A command line, split where the wrapper's part ends."""

    name: str
    verb: str
    options: Options  # the wrapper's own options and operands
    command: list[str]  # may start with assignments, as after `env`


_RUN = ("run",)
_PYTHON_OPTIONS = (
    "-p -C -P -e -w --python --with --with-editable --with-requirements --project --directory --package --from --spec "
    "--extra --group --only-group --no-group --env --env-file --index --index-url"
)
_NODE_OPTIONS = "-p -C -F --package --dir --cwd --prefix --filter --workspace"
_CONDA_OPTIONS = "-n -p -e --name --prefix --cwd --environment --manifest-path"
_DOCKER_OPTIONS = (
    "-v -e -w -u -p -h -l -m -f -H --volume --env --workdir --user --publish --name --network --net --mount "
    "--entrypoint --platform --env-file --label --memory --cpus --gpus --device --cap-add --add-host --file "
    "--profile --project-name --project-directory --context --host --index"
)
_DOCKER_VERBS = ("run", "exec", "container run", "container exec", "compose run", "compose exec")
_KUBECTL_OPTIONS = "-n -c --namespace --container --context --kubeconfig"

WRAPPERS = {
    # The system's own.
    **dict.fromkeys(("nohup", "setsid", "command", "exec", "busybox", "chronic", "unbuffer", "unshare"), Wrapper()),
    **dict.fromkeys(("noglob", "nocorrect"), Wrapper()),
    **dict.fromkeys(("taskset", "chrt", "chroot"), Wrapper(own_operands=1)),
    "sudo": Wrapper("-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir"),
    "doas": Wrapper("-u -C"),
    "pkexec": Wrapper("--user"),
    "env": Wrapper("-u -C -S -P --unset --chdir --split-string"),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c -n --class --classdata"),
    "timeout": Wrapper("-s -k --signal --kill-after", own_operands=1),
    "time": Wrapper("-f -o --format --output"),
    "stdbuf": Wrapper("-i -o -e"),
    "caffeinate": Wrapper("-t -w"),
    "strace": Wrapper("-e -o -p -s"),
    "flock": Wrapper("-w -E --timeout", own_operands=1),
    "sshpass": Wrapper("-p -f -d -P"),
    "systemd-run": Wrapper("-u -p -E -M --unit --property --setenv --uid --gid --slice"),
    "xvfb-run": Wrapper("-n -s -f -e"),
    "watch": Wrapper("-n --interval"),
    # Those of a language's tools.
    **dict.fromkeys(("npx", "bunx", "pnpx"), Wrapper("-p --package")),
    **dict.fromkeys(("pnpm", "yarn", "bun"), Wrapper(_NODE_OPTIONS, ("exec", "dlx", "x"))),
    **dict.fromkeys(("c8", "nyc"), Wrapper("-r --reporter")),
    **dict.fromkeys(("poetry", "pipenv", "pdm", "rye", "hatch", "pipx"), Wrapper(_PYTHON_OPTIONS, _RUN)),
    **dict.fromkeys(("conda", "mamba", "micromamba", "pixi"), Wrapper(_CONDA_OPTIONS, _RUN)),
    "npm": Wrapper(f"{_NODE_OPTIONS} -w", ("exec", "x")),
    "uv": Wrapper(_PYTHON_OPTIONS, ("run", "tool run")),
    "uvx": Wrapper(_PYTHON_OPTIONS),
    "bundle": Wrapper(verbs=("exec",)),
    # Those that set up an environment, or record the output.
    "cross-env": Wrapper(),
    "dotenv": Wrapper("-e -f -v --file", ("run", ""), until_dashes=True),
    "direnv": Wrapper(verbs=("exec",), own_operands=1),
    "mise": Wrapper("-C -E --cd --env", ("exec", "x"), until_dashes=True),
    **dict.fromkeys(("doppler", "op", "infisical", "dotenvx"), Wrapper("-c -p -f --env", _RUN, until_dashes=True)),
    "aws-vault": Wrapper(verbs=("exec",), own_operands=1, until_dashes=True),
    "railway": Wrapper("-e -s --environment --service", _RUN),
    "rtk": Wrapper(verbs=("proxy", "")),
    "harness-cli": Wrapper(verbs=_RUN),
    # Containers.
    **dict.fromkeys(("docker", "podman"), Wrapper(_DOCKER_OPTIONS, _DOCKER_VERBS, 1, in_container=True)),
    "docker-compose": Wrapper(_DOCKER_OPTIONS, ("run", "exec"), 1, in_container=True),
    "heroku": Wrapper("-a -r --app --remote", _RUN, in_container=True),
    "ddev": Wrapper("-s -d --service --dir", ("exec",), in_container=True),
    "kubectl": Wrapper(_KUBECTL_OPTIONS, ("exec",), 1, until_dashes=True, in_container=True),
}


def split_wrapper(words: list[str]) -> Wrapped | None:
    """Take one wrapper off a command. Return None if it has none, as `pytest` or `uv sync`."""
    name = program_name(words[0])
    if name not in WRAPPERS:
        return None
    wrapper = WRAPPERS[name]
    for verb in wrapper.verbs:
        if options := _after_verb(words, verb, wrapper.valued):
            rest = options.operands
            own, command = rest[: wrapper.own_operands], rest[wrapper.own_operands :]
            if wrapper.until_dashes and options.before_dashes is None and "--" in command:
                command = command[command.index("--") + 1 :]
            options.operands = own
            return Wrapped(name, verb, options, command)
    return None


def _after_verb(words: list[str], verb: str, valued: str) -> Options | None:
    """Read the options before, within and after a verb such as `compose run`, if that verb is there."""
    options = parse_options(words, valued, interspersed=False)
    for word in verb.split():
        if options.operands[:1] != [word]:
            return None
        earlier = options.given
        options = parse_options(options.operands, valued, interspersed=False)
        options.given = earlier + options.given
    return options
