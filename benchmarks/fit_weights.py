"""Fit the ranker's weights, and measure them with whole repositories left out.

    python benchmarks/fit_weights.py CLONES CASES.jsonl... --snapshots DIR [--write] [--ablate]

Needs numpy and scipy. A case is a JSON line with `repo`, `commit`, `prompt` and `sites`, as own_history.py writes them.
Each bug report is used twice: whole, and cut to its first line. Every table is a softmax regression. Its loss is half
for finding any right answer, and half for finding each of them.
"""

import argparse
import json
import math
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from snapshots import build_snapshots, snapshot_path

from context_harness.base.workspace import Workspace
from context_harness.collect.frames import PathResolver, project_frames
from context_harness.index.database import Index
from context_harness.rank import ranker, weights
from context_harness.rank.passages import chunk_signals
from context_harness.rank.query import Query

BUG_REPORTS = ("lite", "js")
# A commit's message names the place more often than a report does, and a first line repeats its report.
IMPORTANCE = {"own features": 0.3, "own fixes": 0.15, "first line": 0.25}
SHRINK = 0.002  # the pull of each weight towards zero
ALIKE = 0.002  # and towards the same signal's other weight
MAY_BE_NEGATIVE = ("size", "prose", "comments", "package_file")
# These find the leading files or tell a weak match, and add nothing once the files have been read.
UNUSED = {"RERANK": ("title_text", "title_definitions", "size", "title_in_one_chunk", "in_trace")}
MISMATCH_EVERY = 6  # So often, a repository is also given another's prompt, for which no file is right.


class Question(NamedTuple):
    """Options, each a dict of signals, and which of them are right."""

    repo: str
    group: str
    report: float
    options: list
    right: list
    answers: int  # how many would be right, if all were among the options


def questions_of(case, folder):
    """Return one case's questions for each table."""
    index = Index(str(snapshot_path(folder, case)))
    prompt, sites = case["prompt"], case["sites"]
    resolver = PathResolver(index.paths, Workspace(tempfile.gettempdir()))
    query = Query(index, prompt, frames=project_frames(prompt, resolver))
    found = ranker.search(index, query)
    files, readings = ranker.read_closely(index, query, found, ranker.READ_CLOSELY)

    def question(options, right):
        return Question(case["repo"], case["suite"], query.report, options, right, len(sites))

    def of_files(entries):
        return [question([entry.signals for entry in entries], [entry.file.path in sites for entry in entries])]

    def of_chunks(reading):
        chunks, columns = reading.content.chunks, chunk_signals(query, reading)
        options = [{name: column[at] for name, column in columns.items() if at in column} for at in range(len(chunks))]
        right = [any(chunk.start <= line <= chunk.end + 1 for line in sites[reading.path]) for chunk in chunks]
        return question(options, right)._replace(answers=sum(right))

    chunks = [of_chunks(reading) for reading in readings.values() if reading.path in sites]
    index.close()
    is_found = any(entry.file.path in sites for entry in files[:5])
    return {
        "FILES": of_files(found) if sites else [],
        "RERANK": of_files([entry for entry in files if entry.file in readings]) if sites else [],
        "CHUNKS": chunks,
        "CONFIDENCE": [question([ranker.confidence_signals(query, files)], [is_found])] if files else [],
    }


def variants_of(cases):
    for number, case in enumerate(cases):
        yield case
        if case["suite"] in BUG_REPORTS:
            yield case | {"suite": f"{case['suite']}, first line", "prompt": case["prompt"].strip().split("\n")[0]}
        other = cases[number - len(cases) // 2]
        if number % MISMATCH_EVERY == 0 and other["repo"] != case["repo"]:
            yield case | {"suite": "mismatched", "prompt": other["prompt"].strip().split("\n")[0], "sites": {}}


def folds_of(questions):
    """Return the number of each question's repository."""
    return np.unique([question.repo for question in questions], return_inverse=True)[1]


class Problem:
    """Each signal has two columns: its value in a short request, and in the report of a fault."""

    def __init__(self, questions, unused=()):
        self.asked = Counter(question.group for question in questions)
        self.questions = [question for question in questions if any(question.right)]
        options = [option for question in self.questions for option in question.options]
        self.names = sorted({name for option in options for name in option} - {*weights.FIXED, *unused})
        self.lengths = np.array([len(question.options) for question in self.questions])
        self.starts = np.cumsum(self.lengths) - self.lengths
        signals = np.array([[option.get(name, 0) for name in self.names] for option in options], dtype=float)
        report = self.each([question.report for question in self.questions])[:, None]
        self.signals = np.hstack([signals * (1 - report), signals * report])
        self.offset = np.array([ranker.weigh(option, weights.FIXED) for option in options])
        self.right = np.array([right for question in self.questions for right in question.right])
        # An even pull towards zero would silence a signal that is rare, such as a trace's innermost frame.
        means = np.repeat(np.add.reduceat(signals, self.starts) / self.lengths[:, None], self.lengths, axis=0)
        spread = (signals - means).std(axis=0)
        self.pull = np.tile(spread / np.median(spread), 2)
        # No one repository may decide the weights by its number of cases.
        sizes = Counter((question.repo, question.group) for question in self.questions)
        self.importance = np.array(
            [
                IMPORTANCE.get(q.group.split(", ")[-1], 1) / math.sqrt(sizes[q.repo, q.group] + 20)
                for q in self.questions
            ]
        )
        self.folds = folds_of(self.questions)

    def each(self, values):
        return np.repeat(values, self.lengths)

    def sums(self, values):
        return np.add.reduceat(values, self.starts)

    def loss(self, scores, importance):
        """Return the loss, and its slope for each score."""
        scores = scores - self.each(np.maximum.reduceat(scores, self.starts))
        odds = np.exp(scores) + 1e-30
        total, won, count = self.sums(odds), self.sums(odds * self.right), self.sums(self.right * 1.0)
        losses = np.log(total) - (np.log(won) + self.sums(scores * self.right) / count) / 2
        slopes = odds / self.each(total) - self.right * (odds / self.each(won) + 1 / self.each(count)) / 2
        importance = importance / importance.sum()
        return importance @ losses, slopes * self.each(importance)

    def fit(self, without_fold=None, without_signal=None, start=None):
        importance = self.importance * (self.folds != without_fold)

        def penalised(values):
            loss, slopes = self.loss(self.signals @ values + self.offset, importance)
            apart = values - np.roll(values, len(self.names))
            penalty = self.pull * (SHRINK * values + ALIKE * apart) / 2
            return loss + penalty @ values, slopes @ self.signals + 2 * penalty

        bounds = [(0, 0) if n == without_signal else (None if n in MAY_BE_NEGATIVE else 0, None) for n in self.names]
        first = np.zeros(len(self.pull)) if start is None else start
        return minimize(penalised, first, jac=True, method="L-BFGS-B", bounds=bounds * 2, options={"ftol": 1e-6}).x

    def left_out(self, start, without_signal=None):
        """Return the scores that each repository gets from weights fitted without it."""
        fits = np.array([self.fit(fold, without_signal, start) for fold in range(self.folds.max() + 1)])
        return (self.signals * fits[self.each(self.folds)]).sum(axis=1) + self.offset

    def measure(self, scores):
        hits = defaultdict(lambda: np.zeros(3))
        for question, start, length in zip(self.questions, self.starts, self.lengths, strict=True):
            right = np.array(question.right)[np.argsort(-scores[start : start + length], kind="stable")]
            hits[question.group] += [right[0], right[:5].any(), right[:10].sum() / question.answers]
        shares = {group: 100 * found / self.asked[group] for group, found in sorted(hits.items())}
        groups = (f"{group} {a:.1f} / {b:.1f} / {c:.1f}" for group, (a, b, c) in shares.items())
        return " | ".join([f"loss {self.loss(scores, self.importance)[0]:.3f}", *groups])


def fit_table(title, problem, ablate):
    values = problem.fit()
    held = problem.left_out(values)
    print(f"\n{title}: a right one first / among 5 / share of the right ones among 10, %")
    print(
        f"  fitted   {problem.measure(problem.signals @ values + problem.offset)}\n  left out {problem.measure(held)}"
    )
    table = {}
    for name, pair in zip(problem.names, values.reshape(2, -1).T, strict=True):
        table[name] = tuple(round(float(value), 2) + 0.0 for value in pair)
        cost = ""
        if ablate:
            without, with_it = (problem.loss(s, problem.importance)[0] for s in (problem.left_out(values, name), held))
            cost = f"  without it: loss {without - with_it:+.3f}"
        print(f"  {name:22} {table[name]}{cost}")
    return {name: pair for name, pair in sorted(table.items(), key=lambda row: -sum(row[1])) if any(pair)}


def fit_confidence(questions):
    """A logistic regression. Print how often the first five hold a right file, by what was predicted, left out."""
    names = list(questions[0].options[0])
    signals = np.array([[question.options[0][name] for name in names] for question in questions])
    right, folds = np.array([question.right[0] for question in questions]), folds_of(questions)
    is_real = np.array([question.group != "mismatched" for question in questions])

    def fit(rows):
        signs = np.where(right[rows], -1, 1)
        return minimize(lambda values: np.logaddexp(0, signs * (signals[rows] @ values)).mean(), np.zeros(len(names))).x

    fits = np.array([fit(folds != fold) for fold in range(folds.max() + 1)])
    predicted = 1 / (1 + np.exp(-(signals * fits[folds]).sum(axis=1)))
    print("\nCONFIDENCE: real cases, the share of them that were right, and mismatched prompts")
    for low, high in ((0, 0.35), (0.35, 0.5), (0.5, 0.7), (0.7, 0.85), (0.85, 1)):
        rows = (low <= predicted) & (predicted < high)
        real = right[rows & is_real]
        print(f"  {low} to {high}: {len(real)}, {real.sum() / max(len(real), 1):.0%}, {(rows & ~is_real).sum()}")
    return {name: round(float(value), 2) for name, value in zip(names, fit(folds >= 0), strict=True)}


def fit_all(answers, ablate):
    asked = {title: [question for answer in answers for question in answer[title]] for title in answers[0]}
    tables = {
        title: fit_table(title, Problem(asked[title], UNUSED.get(title, ())), ablate)
        for title in ("FILES", "RERANK", "CHUNKS")
    }
    return tables | {"CONFIDENCE": fit_confidence(asked["CONFIDENCE"])}


def write_tables(tables):
    path = Path(weights.__file__)
    text = path.read_text().partition("\nFILES = ")[0]
    for title, table in tables.items():
        text += f"\n{title} = {{\n" + "".join(f'    "{name}": {value},\n' for name, value in table.items()) + "}\n"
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

    tables = fit_all([questions_of(case, args.snapshots) for case in variants_of(cases)], args.ablate)
    if args.write:
        write_tables(tables)


if __name__ == "__main__":
    main()
