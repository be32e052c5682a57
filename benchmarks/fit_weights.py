"""Fit the ranker's weights, and measure them with whole repositories left out.

    python benchmarks/fit_weights.py CLONES CASES.jsonl... --snapshots DIR [--write] [--ablate]

Needs numpy and scipy. A case is a JSON line with `repo`, `commit`, `prompt` and `sites`, as own_history.py writes them.
Each report is used twice: whole, and cut to its first line.
Every table is a softmax regression in which any right answer counts.
"""

import argparse
import json
import math
import tempfile
from collections import Counter, defaultdict
from itertools import chain
from multiprocessing import Pool
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from snapshots import build_snapshots, snapshot_path

from context_harness.base.workspace import Workspace
from context_harness.collect.frames import PathResolver, project_frames
from context_harness.index.database import Index
from context_harness.rank import ranker, weights
from context_harness.rank.passages import read_file, read_passages
from context_harness.rank.query import read_query

BUG_REPORTS = ("lite", "js")
COMMIT_MESSAGE_WEIGHT = 0.3  # They name the place more often than a report does, so they count for less.
SHRINK = 0.003
# These find the leading files, and add nothing once those have been read.
SEARCH_ONLY = ("activity", "size", "title_text", "title_definitions", "in_trace")
MAY_BE_NEGATIVE = ("size", "prose", "comments", "package_file")


class Question(NamedTuple):
    """Options, each a dict of signals, and which of them are right."""

    repo: str
    group: str
    options: list
    right: list


def questions_of(case, folder, first_line):
    prompt = case["prompt"].strip().split("\n")[0] if first_line else case["prompt"]
    group = (case["suite"] if case["suite"] in BUG_REPORTS else "history") + (", first line" if first_line else "")
    index = Index(str(snapshot_path(folder, case)))
    resolver = PathResolver(index.paths, Workspace(tempfile.gettempdir()))
    query = read_query(index, prompt, frames=project_frames(prompt, resolver))
    found = ranker.search(index, query)
    leaders = [leader for leader, _ in ranker.read_closely(index, query, found[: ranker.READ_CLOSELY])]

    def files(entries):
        right = [entry.file.path in case["sites"] for entry in entries]
        return Question(case["repo"], group, [entry.signals for entry in entries], right)

    chunks = []
    for file in index.files("path", case["sites"]):
        passages = [] if file.skipped else read_passages(query, read_file(index, query, file))
        right = [any(p.chunk.start <= n <= p.chunk.end + 1 for n in case["sites"][file.path]) for p in passages]
        chunks.append(Question(case["repo"], group, [passage.signals for passage in passages], right))
    index.close()
    return [files(found)], [files(leaders)], chunks[:2]


def ask_all(cases, folder):
    """Return the questions of each stage: the search, the close reading and the chunks."""
    jobs = [(case, folder, cut) for case in cases for cut in (False, True) if not cut or case["suite"] in BUG_REPORTS]
    with Pool() as pool:
        return [list(chain.from_iterable(stage)) for stage in zip(*pool.starmap(questions_of, jobs), strict=True)]


class Problem:
    def __init__(self, questions, fixed):
        self.asked = Counter(question.group for question in questions)
        self.questions = [question for question in questions if any(question.right)]
        options = [option for question in self.questions for option in question.options]
        self.names = sorted({name for option in options for name in option} - fixed.keys())
        self.signals = np.array([[option.get(name, 0) for name in self.names] for option in options], dtype=float)
        self.offset = np.array([ranker.weigh(option, fixed) for option in options])
        self.right = np.array([right for question in self.questions for right in question.right])
        self.lengths = np.array([len(question.options) for question in self.questions])
        self.starts = np.cumsum(self.lengths) - self.lengths
        # An even pull towards zero would silence a signal that is rare, such as a trace's innermost frame.
        means = np.repeat(np.add.reduceat(self.signals, self.starts) / self.lengths[:, None], self.lengths, axis=0)
        spread = (self.signals - means).std(axis=0)
        self.shrink = SHRINK * spread / np.median(spread)
        # No one repository may decide the weights by its number of cases.
        per_repo = Counter(question.repo for question in self.questions)
        self.importance = np.array(
            [
                (COMMIT_MESSAGE_WEIGHT if "history" in q.group else 1) / math.sqrt(per_repo[q.repo] + 20)
                for q in self.questions
            ]
        )

    def fit(self, without_repo=None, without_signal=None, start=None):
        importance = self.importance * [question.repo != without_repo for question in self.questions]
        importance /= importance.sum()

        def loss(values):
            scores = self.signals @ values + self.offset
            odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, self.starts), self.lengths)) + 1e-30
            total, won = np.add.reduceat(odds, self.starts), np.add.reduceat(odds * self.right, self.starts)
            pull = odds * (
                np.repeat(importance / total, self.lengths) - self.right * np.repeat(importance / won, self.lengths)
            )
            penalty = self.shrink * values
            return importance @ np.log(total / won) + penalty @ values, pull @ self.signals + 2 * penalty

        bounds = [(0, 0) if n == without_signal else (None if n in MAY_BE_NEGATIVE else 0, None) for n in self.names]
        first = np.zeros(len(self.names)) if start is None else start
        return minimize(loss, first, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x

    def measure(self, values_for):
        """Return each group's share of right answers among the first 1 and 5, and the mean log loss."""
        hits, losses = defaultdict(lambda: np.zeros(2)), []
        for question, start, length in zip(self.questions, self.starts, self.lengths, strict=True):
            rows = slice(start, start + length)
            scores = self.signals[rows] @ values_for(question.repo) + self.offset[rows]
            place = int(np.argmax(self.right[rows][np.argsort(-scores, kind="stable")]))
            hits[question.group] += [place < 1, place < 5]
            odds = np.exp(scores - scores.max())
            losses.append(-math.log(odds[self.right[rows]].sum() / odds.sum() + 1e-30))
        shares = {group: 100 * found / self.asked[group] for group, found in sorted(hits.items())}
        return shares, float(np.average(losses, weights=self.importance))

    def left_out(self, start, without_signal=None):
        fits = {repo: self.fit(repo, without_signal, start) for repo in {question.repo for question in self.questions}}
        return self.measure(fits.get)


def report(title, problem, ablate):
    values = problem.fit()
    held = problem.left_out(values)
    print(f"\n{title}: first 1 / first 5, %")
    for label, (shares, loss) in (("fitted", problem.measure(lambda _: values)), ("left out", held)):
        print(f"  {label:9} loss {loss:.3f}", *(f"| {group} {a:.1f} / {b:.1f}" for group, (a, b) in shares.items()))
    for name, value in zip(problem.names, values, strict=True):
        gain = ""
        if ablate and abs(value) > 0.005:
            shares, loss = problem.left_out(values, name)
            first = np.mean([held[0][group][0] - shares[group][0] for group in shares if "history" not in group])
            gain = f"  without it: loss {loss - held[1]:+.3f}, first place {-first:+.1f}"
        print(f"  {name:22} {value:+.2f}{gain}")
    return {name: round(float(value), 2) for name, value in zip(problem.names, values, strict=True)}


def write_tables(tables):
    path = Path(weights.__file__)
    text = path.read_text().partition("\nFILES = ")[0]
    for title, table in tables.items():
        rows = sorted(table.items(), key=lambda row: -row[1])
        text += f"\n{title} = {{\n" + "".join(f'    "{name}": {value},\n' for name, value in rows) + "}\n"
    path.write_text(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--snapshots", type=Path, required=True, help="where each case's index is kept between runs")
    parser.add_argument("--write", action="store_true", help="put the tables in rank/weights.py; run twice to settle")
    parser.add_argument("--ablate", action="store_true", help="also measure what each signal adds")
    args = parser.parse_args()
    cases = [json.loads(line) for path in args.cases for line in path.read_text().splitlines()]
    build_snapshots(cases, args.clones, args.snapshots)

    stages = ask_all(cases, args.snapshots)
    # The first line's words in a chunk tell a weak match; within one file, the local signals do better.
    fixed = (weights.FIXED, weights.FIXED | dict.fromkeys(SEARCH_ONLY, 0), {"title_words": 0})
    tables = {
        title: report(title, Problem(questions, given), args.ablate)
        for title, questions, given in zip(("FILES", "LEADERS", "CHUNKS"), stages, fixed, strict=True)
    }
    if args.write:
        write_tables(tables)


if __name__ == "__main__":
    main()
