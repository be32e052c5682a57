"""Replay recorded Claude Code sessions through sculpt's own reviewer, and price what would have been sent.

    python benchmarks/sculpt_replay.py CASES [--every N]

CASES is the handoff benchmark's folder, with cases.jsonl.gz and runs/. Sizes are characters, placeholders included and
no system prompt. An unchanged prefix costs 0.1 and the rest 1.25. The outer model costs five times as much, its answer
five times more again, and it always passes. A replay cannot show re-reads, rollbacks or task success.
"""

import argparse
import json
import tempfile
from collections import Counter
from copy import copy
from pathlib import Path

from sculpt_cases import diagnosed_cases, session_lines, shows

from context_harness.assistants.claude_code.sculpt import ClaudeHistory
from context_harness.assistants.sculpt import Turn, Usage
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.config.settings import SculptSettings
from context_harness.models import ModelAnswer
from context_harness.sculpt import SculptOptions
from context_harness.sculpt.ledger import Ledger
from context_harness.sculpt.pruning import CACHED_PRICE, NEW_PRICE
from context_harness.sculpt.reviewer import Reviewer
from context_harness.sculpt.steps import CHARS_PER_TOKEN, RESUME_PROMPT, ContextReader, ModelContext

OUTER_PRICE = 5
ANSWER_PRICE = 5
ANSWER_CHARS = 300
PRICES = SculptSettings(1, ANSWER_PRICE, OUTER_PRICE * NEW_PRICE, OUTER_PRICE * ANSWER_PRICE)
MODES = {
    "plain": None,
    "rules": SculptOptions(),
    "triggered model": SculptOptions(outer="model"),
    "rules, every turn": SculptOptions(every_turn=True),
    "model, every turn": SculptOptions(outer="model", every_turn=True),
}


def load(cases, case):
    """Return a session, and how many of its turns came before its first edit."""
    lines = session_lines(cases, case)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "session.jsonl")
        path.write_text("\n".join(lines[: case["records"]]), encoding="utf-8")
        before_edit = len(ClaudeHistory(str(path)).turns)
        path.write_text("\n".join(lines), encoding="utf-8")
        history = ClaudeHistory(str(path))
    return ContextReader(Config(Workspace(history.cwd))).read(history), before_edit


def messages(context, restarts):
    """Return the texts that the model would be sent next."""
    texts = [[*turn.prompts, turn.thinking, turn.text] for turn in context.turns]
    for step in context.steps:
        texts[step.turn - 1] += [step.arguments, step.result]
    for turn in restarts:
        texts[turn - 1].append(RESUME_PROMPT)
    return [text for turn in texts for text in turn]


def replay(session, before_edit, place, options):
    totals = Counter()

    def ask(system, prompt):
        totals["calls"] += 1
        totals["price"] += OUTER_PRICE * (len(system + prompt) * NEW_PRICE + ANSWER_CHARS * ANSWER_PRICE)
        tokens = (len(system + prompt) // CHARS_PER_TOKEN, ANSWER_CHARS // CHARS_PER_TOKEN)
        return ModelAnswer({"action": "pass_through"}, *tokens)

    ledger = Ledger(PRICES, options or SculptOptions())
    reviewer = Reviewer(ledger, ask if options and options.outer != "rules" else None)
    hidden, restarts, previous = {}, [], []

    def after(turns):
        steps = [copy(step) for step in session.steps if step.turn <= turns]
        for step in steps:
            step.result = hidden.get(step.id, step.result)
        return ModelContext(session.turns[:turns], steps, [])

    for number, turn in enumerate(session.turns, 1):
        request = messages(after(number - 1), restarts) + turn.prompts
        same = next((n for n, (a, b) in enumerate(zip(previous, request, strict=False)) if a != b), len(previous))
        sent, cached, previous = sum(map(len, request)), sum(map(len, request[:same])), request
        totals.update(sent=sent, price=cached * CACHED_PRICE + (sent - cached) * NEW_PRICE)
        if number == before_edit + 1:
            totals["next_edit"] = shows("\n".join(request), place)
        turn.usage = Usage(sent // CHARS_PER_TOKEN, cached // CHARS_PER_TOKEN)
        ledger.add_turns([turn])
        if options and (decision := reviewer.review(after(number))).hide and decision.keep is None:
            hidden |= decision.hide
            restarts.append(number)
    if options and session.turns[-1].exchanges:  # The recording was cut before its claim of done.
        last = after(len(session.turns))
        reviewer.review(last._replace(turns=[*last.turns, Turn("done", 0, 0, [], "Done.")]))
    return {**totals, "rewrites": len(restarts)}


def summarise(runs, plain):
    def total(key, rows=runs):
        return sum(row.get(key, 0) for row in rows)

    had_lines = [run for run, base in zip(runs, plain, strict=True) if base.get("next_edit")]
    prices = [run["price"] / base["price"] for run, base in zip(runs, plain, strict=True)]
    return {
        "million_chars": round(total("sent") / 1e6, 1),
        "less_input_pct": round(100 * (1 - total("sent") / total("sent", plain)), 1),
        "price": round(total("price") / total("price", plain), 3),
        "worst_session_price": round(max(prices), 2),
        "sessions_dearer": sum(price > 1 for price in prices),
        "next_edit_kept": f"{total('next_edit', had_lines)}/{len(had_lines)}",
        "rewrites": total("rewrites"),
        "model_calls": total("calls"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth session")
    args = parser.parse_args()
    sessions = [(*load(args.cases, case), case["next_edit"]) for case in diagnosed_cases(args.cases)[:: args.every]]
    runs = {}
    for mode, options in MODES.items():
        runs[mode] = [replay(*session, options) for session in sessions]
        print(json.dumps({"mode": mode, **summarise(runs[mode], runs["plain"])}), flush=True)


if __name__ == "__main__":
    main()
