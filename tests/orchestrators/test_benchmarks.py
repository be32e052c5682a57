import json
import subprocess
import sys

import pytest
from support.project import CHECKOUT

BEFORE = "def cart_total(cart):\n    return sum(cart[:-1])\n"


@pytest.fixture
def history(project):
    project.commit({"cart.py": BEFORE, "user.py": "def greet(user):\n    return user.name\n"}, "Start the shop")
    fix = {"cart.py": BEFORE.replace("[:-1]", ""), "tests/test_cart.py": "assert True\n"}
    project.commit(fix, "Fix the cart total skipping an item\n\nSigned-off-by: Dev <dev@example.com>")
    project.commit({"user.py": "def greet(user):\n    return user.name  # Hello\n"}, "Fix a typo in the greeting")
    project.write({"cart.py": "work in progress\n"})
    return project


def benchmark(project, name, *arguments):
    command = [sys.executable, CHECKOUT / "benchmarks" / name, *arguments]
    return subprocess.check_output(command, env=project.env, timeout=180)


def test_own_history_scores_both_and_leaves_the_repository_as_it_was(history):
    def contents():
        return {path: path.read_bytes() for path in history.root.rglob("*") if path.is_file()}

    before = contents()

    scores = json.loads(benchmark(history, "own_history.py", history.root))

    perfect = {"file@1": 100, "file@5": 100, "site": 100}
    assert scores == {"repository": "shop", "cases": 1, "harness-cli": perfect, "BM25": perfect}
    assert contents() == before


def test_its_cases_start_before_the_fix_and_feed_the_ceiling(history, tmp_path):
    cases = tmp_path / "cases.jsonl"
    benchmark(history, "own_history.py", history.root, "--write-cases", cases)

    case = json.loads(cases.read_text())
    ceiling = json.loads(benchmark(history, "model_ceiling.py", history.root.parent, cases))

    assert case["commit"] == history.git("rev-parse", "HEAD~2").strip()
    assert (case["prompt"], case["sites"]) == ("Fix the cart total skipping an item", {"cart.py": [2]})
    assert [(row["offered"], row["visible"], row["site"]) for row in ceiling.values()] == [(100, 100, 100)] * 2
