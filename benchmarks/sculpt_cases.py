"""The handoff benchmark's recorded sessions, as the sculpting benchmarks use them."""

import gzip
import json


def _lines(path):
    return gzip.decompress(path.read_bytes()).decode().rstrip("\n").split("\n")


def diagnosed_cases(folder, suite="claude-code"):
    """Return one case a session: the cut just before its first edit of a source file."""
    cases = map(json.loads, _lines(folder / "cases.jsonl.gz"))
    return [case for case in cases if case["suite"] == suite and case["cut"] == "diagnosed"]


def session_lines(folder, case):
    return _lines(folder / "runs" / f"{case['id']}.jsonl.gz")


def shows(text, place):
    """The handoff benchmark's test: 90% of the lines that the edit changes stand in the text, and two neighbours."""
    flat = " ".join(text.split())
    lines, around = ([" ".join(line.split()) in flat for line in place[key]] for key in ("text", "around"))
    return sum(lines) >= 0.9 * len(lines) and sum(around) >= min(2, len(around))
