"""Measure the best that any model could do with what it is sent, at Ollama's window and at Bedrock's.

`harness-cli orchestrate` talks to a scripted loopback model that knows the fix, and keeps one excerpt that holds it.

    offered    an excerpt sent covers a line that the fix changed: the ceiling
    visible    the text of such a line is in that excerpt's preview
    site       the bundle then quotes such a line
    reduction  the bundle's reduction, over the cases where the right excerpt was offered

    python benchmarks/model_ceiling.py CLONES CASES.jsonl [--every N] [--first-line]
"""

import argparse
import json
import os
import re
import statistics
import sys
from itertools import groupby
from pathlib import Path

from checkouts import covers, each_checkout, orchestrate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.model_servers import FakeBedrock, FakeOllama

HEADING = re.compile(r"^\[(\w+)\] (\d+)-(\d+)\b.*$", re.MULTILINE)


def excerpts_in(prompt):
    """Yield the id, path, first and last line, and preview of each excerpt in a prompt."""
    for section in prompt.rpartition("\n\n# Excerpts")[2].split("\n\n## ")[1:]:
        path, *fields = HEADING.split(section)
        for excerpt_id, start, end, preview in zip(*(fields[n::4] for n in range(4)), strict=True):
            yield excerpt_id, path.strip(), int(start), int(end), preview


def measure(case, folder, name, server):
    sites, result = case["sites"], {"offered": False, "visible": False, "candidates": 0}

    def pick_the_fix(prompt, _schema):
        excerpts = list(excerpts_in(prompt))
        right = [excerpt for excerpt in excerpts if covers(*excerpt[1:4], sites)]
        result.update(offered=bool(right), candidates=len(excerpts))
        for _, path, start, end, preview in right:
            lines = (folder / path).read_text(encoding="utf-8", errors="replace").split("\n")
            changed = [lines[n - 1].strip() for n in sites[path] if start <= n <= end]
            result["visible"] |= any(line and line in preview for line in changed)
        return {"keep": [(right or excerpts)[0][0]], "role": "debugger", "diagnosis": "The fault is here. " * 8}

    server.answer = pick_the_fix
    server.requests.clear()
    env = {key: value for key, value in os.environ.items() if not re.search("^AWS_|_PROXY$", key.upper())}
    answer = orchestrate(folder, case["prompt"], "--orchestrator", name, env=env | server.env)
    if answer["orchestrator"] != name:
        print(f"{case['id']}: {answer['warnings']}", file=sys.stderr)
    site = any(covers(s["path"], s["start"], s["end"], sites) for s in answer["snippets"])
    return result | {"site": site, "reduction": answer["reduction_pct"], "bytes": len(answer["bundle"].encode())}


def summarise(results):
    summary = {"cases": len(results), "median_candidates": statistics.median(r["candidates"] for r in results)}
    for key in ("offered", "visible", "site"):
        summary[key] = round(100 * statistics.mean(r[key] for r in results), 1)
    if picked := [r for r in results if r["offered"]]:
        summary["median_bytes"] = statistics.median(r["bytes"] for r in picked)
        summary["median_reduction"] = round(statistics.median(r["reduction"] for r in picked), 1)
        summary["mean_reduction"] = round(statistics.mean(r["reduction"] for r in picked), 1)
    return summary


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", type=Path, help="a folder with each repository as owner+name or owner+name/repo")
    parser.add_argument("cases", type=Path, help="localisation cases, as own_history.py --write-cases writes them")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth case")
    parser.add_argument("--first-line", action="store_true", help="send only each prompt's first line")
    args = parser.parse_args()

    cases = [json.loads(line) for line in args.cases.read_bytes().splitlines()][:: args.every]
    if args.first_line:
        cases = [case | {"prompt": case["prompt"].strip().partition("\n")[0]} for case in cases]
    results = {"ollama": [], "bedrock": []}
    with FakeOllama() as ollama, FakeBedrock() as bedrock:
        for repo, group in groupby(cases, key=lambda case: case["repo"]):
            clone = args.clones / repo.replace("/", "+")
            for case, folder in each_checkout(clone / "repo" if (clone / "repo").is_dir() else clone, group):
                results["ollama"].append(measure(case, folder, "ollama", ollama))
                results["bedrock"].append(measure(case, folder, "bedrock", bedrock))
    print(json.dumps({name: summarise(rows) for name, rows in results.items()}))


if __name__ == "__main__":
    main()
