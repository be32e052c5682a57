"""The console script. `hook` bypasses click, whose import alone would double a hook's time."""

import gc
import os
import sys


def main() -> int:
    if sys.platform == "win32":  # Or a git.exe that came with a clone would run in place of the real one.
        # The value lets background.user_environment() take it out again for the user's own programs.
        os.environ.setdefault("NoDefaultCurrentDirectoryInExePath", "context-harness")
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        gc.disable()  # A hook is too short-lived to gain from collecting.
        from context_harness.hooks import run_hook

        os._exit(run_hook(arguments[1:]))  # The answer is out, and the host is waiting: skip the tidying up.

    from context_harness.cli import run_cli

    return run_cli(arguments)


if __name__ == "__main__":
    sys.exit(main())
