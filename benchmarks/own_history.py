"""Score harness-cli beside BM25 on a repository's own fix commits.

Each case is a small fix: its message is the prompt, the checkout is its parent, and the answer is the lines that it
changed. file@k: a changed file is among the first k. site: a changed line is quoted within 10,000 bytes.
Both sides get the same message, which names the place more often than a bug report would.

With --features, each case is instead a commit that adds something, and its subject is the prompt.

    python benchmarks/own_history.py ~/code/shop
"""

import argparse
import json
import math
import re
import sys
from collections import Counter
from functools import lru_cache
from itertools import islice
from pathlib import Path

from checkouts import covers, each_checkout, git, orchestrate

from context_harness.base.errors import HarnessError

BUDGET = 10_000
WINDOW_LINES = 40
FIX_LIMITS = (1, 3, 60)  # the fewest files, the most, and the most lines
FEATURE_LIMITS = (2, 8, 600)
SOURCE = re.compile(
    r"\.(py|[cm]?[jt]sx?|vue|svelte|go|rs|java|kt|scala|swift|[ch](c|h|pp|xx)?|cs|rb|php|sh|lua|dart|exs?"
    r"|html|erb|s?css)$"
)
NOT_SOURCE = re.compile(
    r"(^|/)(\w*tests?|__tests__|testdata|specs?|fixtures|docs?|examples?|samples?|bench\w*|vendor|third_party|dist)/"
    r"|(^|/)(migrat\w+|locales?|lang|i18n|l10n|generated)/|\.(g|gen|pb|freezed|mocks)\."
    r"|(^|/)(test[_-]|conftest\.)|[._-](tests?|spec|min)\.\w+$|Tests?\.\w+$"
)
FIX = re.compile(r"\b(fix(e[sd])?|bug(fix)?|crash(es)?|panics?|regression)\b", re.IGNORECASE)
NO_FIX = re.compile(
    r"\b(typos?|spelling|docs?|documentation|(java|go|rust)docs?|comments?|lint(er|s)?|clippy|style|formatting"
    r"|warnings?|tests?|ci|revert|chore|feat|add(ed|s)?|bump|(version|release) v?[\d.]+)\b",
    re.IGNORECASE,
)
FEATURE = re.compile(
    r"(\S+: *)?(feat\b|add(ed|s)?\b|allow|support|implement|show|display|enable|make|let)", re.IGNORECASE
)
NO_FEATURE = re.compile(
    r"\b(fix\w*|typos?|docs?|comments?|lint\w*|tests?|ci|revert|chore|translations?)\b", re.IGNORECASE
)
#   feat(ui): ...     ... (#123)
SUBJECT_TAGS = re.compile(r"^feat(\(.*?\))?!?: *| *\(#\d+\)", re.IGNORECASE)
TRAILER = re.compile(r"^([A-Za-z]+(-[A-Za-z]+)+|Refs?|Fixes|Closes):? +(\S+|.*<.*@.*>)\s*$\n?", re.MULTILINE)
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def is_source(path):
    return bool(SOURCE.search(path)) and not NOT_SOURCE.search(path)


def find_cases(repository, name, features):
    """Yield a case for each small fix or feature in source files, newest first."""
    for entry in git(repository, "log", "--no-merges", "--no-show-signature", "-z", "--format=%H %P%n%B").split("\0"):
        hashes, _, message = entry.partition("\n")
        prompt = TRAILER.sub("", message).strip()
        subject = prompt.partition("\n")[0]
        if features:
            is_wanted = FEATURE.match(subject) and not NO_FEATURE.search(subject)
            prompt = subject = SUBJECT_TAGS.sub("", subject)
        else:
            is_wanted = FIX.search(message) and not NO_FIX.search(subject)
        if not is_wanted or len(hashes.split()) != 2 or len(subject.split()) < 4:
            continue
        commit, parent = hashes.split()
        if sites := changed_lines(repository, parent, commit, features):
            case_id = f"{name.replace('/', '__')}-{commit[:10]}"
            suite = "own features" if features else "own fixes"
            yield {"id": case_id, "suite": suite, "repo": name, "commit": parent, "prompt": prompt, "sites": sites}


def changed_lines(repository, parent, commit, features):
    """Return the lines of each source file that a commit changed or inserted after, or {} if its size does not suit."""
    fewest_files, most_files, most_lines = FEATURE_LIMITS if features else FIX_LIMITS
    fields = git(repository, "diff-tree", "-r", "-z", "--name-status", parent, commit).split("\0")
    changes = {path: status for status, path in zip(fields[::2], fields[1::2], strict=False) if is_source(path)}
    if features:  # No search can find a file that does not exist yet.
        changes = {path: status for path, status in changes.items() if status != "A"}
    if not fewest_files <= len(changes) <= most_files or set(changes.values()) != {"M"}:
        return {}
    sites, size = {}, 0
    for path in changes:
        patch = git(repository, "diff-tree", "-p", "-U0", parent, commit, "--", f":(top,literal){path}")
        for start, removed, added in re.findall(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", patch, re.MULTILINE):
            first = max(int(start), 1)
            sites.setdefault(path, []).extend(range(first, first + max(int(removed or 1), 1)))
            size += int(removed or 1) + int(added or 1)
    return sites if size <= most_lines else {}


def ask_harness(folder, prompt):
    """Return the ranked files, and the runs of lines quoted."""
    answer = orchestrate(folder, prompt, "--orchestrator", "mock", "--budget", str(BUDGET))
    return answer["files"], [(s["path"], s["start"], s["end"]) for s in answer["snippets"]]


def ask_bm25(folder, prompt):
    """Rank source files alone, and spend the whole budget on the best bare windows of the best ten."""
    paths = [
        path for path in git(folder, "ls-files", "-z").split("\0") if is_source(path) and (folder / path).is_file()
    ]
    texts = {path: (folder / path).read_bytes().decode("utf-8", "replace") for path in paths}
    files = bm25(prompt, {path: f"{path}\n{text}" for path, text in texts.items()})[:10]
    windows = {}
    for path in files:
        lines = texts[path].split("\n")
        for start in range(0, len(lines), WINDOW_LINES):
            windows[path, start + 1, start + WINDOW_LINES] = "\n".join(lines[start : start + WINDOW_LINES])
    quoted, room = [], BUDGET
    for window in bm25(prompt, windows):
        if (size := len(windows[window].encode())) <= room:
            quoted.append(window)
            room -= size
    return files, quoted


def bm25(query, documents, k1=1.2, b=0.75):
    """Return the keys of the documents, best first."""
    counts = {key: terms(text) for key, text in documents.items()}
    lengths = {key: count.total() for key, count in counts.items()}
    average = sum(lengths.values()) / max(len(counts), 1)
    scores = Counter()
    for term in terms(query):
        holders = [key for key, count in counts.items() if term in count]
        rarity = math.log(1 + (len(counts) - len(holders) + 0.5) / (len(holders) + 0.5))
        for key in holders:
            found = counts[key][term]
            scores[key] += rarity * found * (k1 + 1) / (found + k1 * (1 - b + b * lengths[key] / average))
    return [key for key, _ in scores.most_common()]


@lru_cache(maxsize=20_000)
def terms(text):
    """Count the parts of every identifier, and each compound one whole as well."""
    compounds = [name for name in re.findall(r"\w+", text) if not WORD.fullmatch(name)]
    return Counter(word.lower() for word in WORD.findall(text) + compounds)


def score(repository, cases):
    hits = {"harness-cli": Counter(), "BM25": Counter()}
    for case, folder in each_checkout(repository, cases):
        for counter, ask in zip(hits.values(), (ask_harness, ask_bm25), strict=True):
            files, quoted = ask(folder, case["prompt"])
            for k in (1, 5):
                counter[f"file@{k}"] += any(path in case["sites"] for path in files[:k])
            counter["site"] += any(covers(*run, case["sites"]) for run in quoted)
    return {name: {key: round(100 * n / len(cases), 1) for key, n in counter.items()} for name, counter in hits.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path, help="a git repository, which is only read")
    parser.add_argument("--count", type=int, default=60, help="how many of the latest fixes to use (default: 60)")
    parser.add_argument("--name", help="owner/name, to label the cases (default: the folder's name)")
    parser.add_argument("--features", action="store_true", help="use commits that add something, instead of fixes")
    parser.add_argument("--first-line", action="store_true", help="send only each commit's subject")
    parser.add_argument("--write-cases", type=Path, metavar="FILE", help="write the cases as JSON Lines; score nothing")
    args = parser.parse_args()
    if args.count < 1:
        parser.error("--count must be 1 or more")

    name = args.name or args.repository.resolve().name
    cases = list(islice(find_cases(args.repository, name, args.features), args.count))[::-1]
    if not cases:
        raise HarnessError(f"{args.repository} has no commit of that sort that changes a few source lines.")
    if args.first_line:
        cases = [case | {"prompt": case["prompt"].partition("\n")[0]} for case in cases]
    if args.write_cases:
        args.write_cases.write_text("".join(json.dumps(case) + "\n" for case in cases))
    else:
        print(json.dumps({"repository": name, "cases": len(cases), **score(args.repository, cases)}))


if __name__ == "__main__":
    try:
        main()
    except HarnessError as error:
        sys.exit(f"Error: {error}")
