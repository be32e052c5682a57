"""Never force-push or delete a remote's default branch."""

from fnmatch import fnmatchcase

from context_harness.guards.commands.analysis import UNKNOWN, Refusal
from context_harness.guards.commands.repository import Git
from context_harness.shell import Options, parse_options


def check_push(git: Git, command: list[str]) -> None:
    options = parse_options(command, "-o --push-option --repo --receive-pack --exec")
    if options.has("-n", "--dry-run"):
        return
    branch = git.branch()
    remote = options.operands[0] if options.operands else options.value("--repo") or _usual_remote(git, branch)
    if git.setting(f"remote.{remote}.mirror") == "true":
        options.given.append(("--mirror", ""))
    if options.has("--mirror") and not git.setting(f"remote.{remote}.url") and git.at_hand:
        return  # a copy to somewhere new
    for refspec in options.operands[1:] or _implied(git, options, remote, branch):
        source, colon, target = refspec.removeprefix("+").partition(":")
        target = (target if colon else source).removeprefix("refs/").removeprefix("heads/")
        if refspec.removeprefix("+") == ":":
            target = "*"
        elif target in ("HEAD", "@"):
            target = branch
        deletes = options.has("-d", "--delete") or (not source and target != "*")
        if not (deletes or refspec.startswith("+") or _forces(options, target)):
            continue
        if UNKNOWN in target or not target:
            git.shell.analysis.unchecked("the branch that it force-pushes is known only once it runs")
        for default in _default_branches(git, remote):
            if fnmatchcase(default, target[:300]):
                raise Refusal(
                    f"`git push` would {'delete' if deletes else 'force-push'} {default}, the default branch of "
                    f"{remote[:200]}, and could destroy commits that others rely on. Push to another branch, "
                    "undo commits with `git revert`, or have the user run this themselves."
                )


def _forces(options: Options, target: str) -> bool:
    forced = False
    for option, value in options.given:
        if option in ("-f", "--force", "--mirror", "--no-force", "--no-force-with-lease"):
            forced = not option.startswith("--no-")
        elif option.startswith("--force-w"):  # A lease that names a branch forces only that one.
            forced |= not value or fnmatchcase(value.partition(":")[0].removeprefix("refs/heads/"), target[:300])
    return forced


def _usual_remote(git: Git, branch: str) -> str:
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    return next(filter(None, map(git.setting, keys)), "origin")


def _implied(git: Git, options: Options, remote: str, branch: str) -> list[str]:
    """Return what a push that names no branch would send."""
    if options.has("--all", "--branches", "--mirror"):
        return ["*"]
    if options.has("--tags"):
        return []
    if refspec := git.setting(f"remote.{remote}.push"):
        return [refspec]
    match git.setting("push.default"):
        case "matching":
            return ["*"]
        case "upstream" | "tracking":
            return [git.setting(f"branch.{branch}.merge") or branch or UNKNOWN]
    return [branch or UNKNOWN]


def _default_branches(git: Git, remote: str) -> list[str]:
    """Return the default as last fetched. The remote is never contacted, so failing that, the usual names."""
    for name in dict.fromkeys((remote, "origin")):
        if head := git.lookup("symbolic-ref", "-q", f"refs/remotes/{name}/HEAD"):
            return [head.removeprefix(f"refs/remotes/{name}/")]
        if git.setting(f"remote.{name}.url"):
            break
    return ["main", "master"]
