"""The context-sculpting experiment: two tasks, each run plain, reviewed at every turn, and reviewed on a trigger.

    python benchmarks/sculpt_experiment.py --assistant codex --outer bedrock --runs 4 -- -s workspace-write
    python benchmarks/sculpt_experiment.py --scripted

The first form uses your own assistant and outer model, and spends real money. With `--scripted` (see
.ci/assistants.sh) the assistant is real, but its model follows a script and the outer model always passes. That shows
the mechanism and its overhead, and cannot show a gain in success. Prices are 1 and 5 per million tokens in and out,
and five times that for the outer model, unless --config names a file with your own.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from sculpt_tasks import TASKS

from context_harness.config import load_config
from context_harness.sculpt import SculptOptions
from context_harness.sculpt.ledger import Ledger
from context_harness.sculpt.processes import HeadlessAssistant

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.project import HARNESS, Project
from support.real import RealAssistant

PRICES = {"input_price": 1, "output_price": 5, "outer_input_price": 5, "outer_output_price": 25}
CONFIG = {"sculpt": PRICES, "ollama": {"window": 65536}}
MODES = ("plain", "every-turn", "triggered")


def run_plain(args):
    """Run the assistant unreviewed in the current folder, and print the figures that `sculpt --json` would."""
    assistant = HeadlessAssistant(args.assistant, args.arguments)
    ledger = Ledger(load_config().sculpt, SculptOptions(), assistant.host.reports_cost)
    assistant.start(TASKS[args.plain].prompt, ledger.inner_budget)
    try:
        for history in assistant.pauses():
            ledger.add_turns(history.turns)
            if ledger.limit_reached():
                break
    finally:
        closing = assistant.stop()
    if not (history := assistant.history()):
        sys.exit(closing.error)
    ledger.add_turns(history.turns)
    ledger.reported_cost = closing.cost
    cost = {"inner": ledger.inner_cost, "outer": 0}
    print(json.dumps({"turns": len(ledger.turns), "actions": {}, "decisions": [], "cost": cost}))


def run_once(name, mode, args, project):
    task, check = TASKS[name], [sys.executable, str(project.home / "check.py")]
    (project.home / "check.py").write_text(task.check)
    project.git("init", "-q")
    project.commit(task.files)
    project.write({".context-harness/config.local.json": args.config.read_text() if args.config else CONFIG})
    if mode == "plain":
        command = [sys.executable, str(Path(__file__).resolve()), "--plain", name]
    else:
        command = [HARNESS, "sculpt", "--json", "--prompt", task.prompt, "--outer", args.outer]
        command += ["--check", shlex.join(check), *(["--every-turn"] if mode == "every-turn" else [])]
    command += ["--assistant", args.assistant, "--", *args.arguments]
    if args.scripted:
        script, passing = [{"shell": line} for line in task.script], [{"action": "pass_through"}]
        done = RealAssistant(project, args.assistant).run(command, script, passing, exit_code=None)
    else:
        done = subprocess.run(command, cwd=project.root, capture_output=True, encoding="utf-8")
    report = json.loads(done.stdout or sys.exit(done.stderr))
    return {
        "solved": subprocess.run(check, cwd=project.root, capture_output=True).returncode == 0,
        "turns": report["turns"],
        "cost": (report["cost"]["inner"] or 0) + report["cost"]["outer"],
        "model_reviews": sum(bool(decision["tokens"]) for decision in report["decisions"]),
        **report["actions"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--assistant", default="codex", choices=["claude-code", "codex", "gemini"])
    parser.add_argument("--outer", default="ollama", choices=["ollama", "bedrock"])
    parser.add_argument("--runs", type=int, default=1, help="of each task in each mode")
    parser.add_argument("--config", type=Path, help="a config with your models and prices")
    parser.add_argument("--scripted", action="store_true")
    parser.add_argument("--plain", choices=TASKS, help=argparse.SUPPRESS)
    parser.add_argument("arguments", nargs="*", help="for the assistant, after --")
    args = parser.parse_args()
    if args.plain:
        return run_plain(args)
    for name in TASKS:
        totals = {mode: Counter() for mode in MODES}
        for mode, total in totals.items():
            for _ in range(args.runs):
                with tempfile.TemporaryDirectory() as folder:
                    total.update({key: +n for key, n in run_once(name, mode, args, Project(Path(folder))).items()})
            ratio = round(total["cost"] / totals["plain"]["cost"], 2) if totals["plain"]["cost"] else None
            row = {"task": name, "mode": mode, **total, "cost": round(total["cost"], 4), "times_plain": ratio}
            print(json.dumps(row), flush=True)
    return None


if __name__ == "__main__":
    main()
