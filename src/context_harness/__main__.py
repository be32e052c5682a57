"""The console script. `hook` bypasses click, whose import alone would double a hook's time."""

import sys


def main() -> int:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from context_harness.hooks import run_hook

        return run_hook(arguments[1:])

    from context_harness.cli import run_cli

    return run_cli(arguments)


if __name__ == "__main__":
    sys.exit(main())
