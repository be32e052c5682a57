"""Run `harness-cli sculpt --transcript` at the worst moment: on long sessions cut just before their first edit.

    python benchmarks/sculpt_cuts.py CASES

CASES is the handoff benchmark's folder, with cases.jsonl.gz and runs/. A size is the characters of all messages, calls
and results, counted from the files themselves. `next_edit` is kept if the lines about to change are still there.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from sculpt_cases import diagnosed_cases, session_lines, shows

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.project import Project


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(
        json.dumps(block["input"], ensure_ascii=False)
        if "input" in block
        else text_of(block.get("content") or block.get("text") or block.get("thinking") or "")
        for block in content
    )


def context_of(lines):
    rows = map(json.loads, filter(None, lines))
    return "\n".join(text_of(row["message"]["content"]) for row in rows if "message" in row)


def sculpted(lines):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        recorded_root = json.loads(lines[0])["cwd"]
        project.write({"../cut.jsonl": "\n".join(lines).replace(recorded_root, project.root.as_posix()) + "\n"})
        written = Path(project.json("sculpt", "--transcript", "../cut.jsonl")["transcript"])
        return written.read_text(encoding="utf-8").replace(project.root.as_posix(), recorded_root).split("\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--suite", default="claude-code")
    parser.add_argument("--smallest", type=int, default=60_000, help="leave out cuts with fewer characters")
    args = parser.parse_args()
    totals = Counter()
    for case in diagnosed_cases(args.cases, args.suite):
        lines = session_lines(args.cases, case)[: case["records"]]
        if len(before := context_of(lines)) >= args.smallest:
            after = context_of(sculpted(lines))
            totals.update(cuts=1, chars_before=len(before), chars_after=len(after))
            totals["next_edit_before"] += shows(before, case["next_edit"])
            totals["next_edit_after"] += shows(after, case["next_edit"])
    print(json.dumps({**totals, "smaller_pct": round(100 * (1 - totals["chars_after"] / totals["chars_before"]), 1)}))


if __name__ == "__main__":
    main()
