import random

import pytest

from context_harness.config import load_config
from context_harness.pipeline import BundleOptions, make_bundle

WORDS = [
    "cart",
    "coupon",
    "total_price",
    "año",
    "割引",
    "😀",
    "```",
    "````",
    "def ",
    "(",
    "\t",
    "Error: ",
    "f0.py",
    "## ",
    "x" * 90,
]


def text(random, lines):
    return "\n".join(
        " " * random.choice([0, 4]) + " ".join(random.choices(WORDS, k=random.randrange(9))) for _ in range(lines)
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_budget_holds_and_every_quote_is_true(project, monkeypatch, seed):
    rng = random.Random(seed)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    files = {f"f{n}.{rng.choice(['py', 'js', 'md'])}": text(rng, rng.randrange(300)) for n in range(8)}
    project.commit(files)
    files[next(iter(files))] = text(rng, 80)
    trace = f'Traceback (most recent call last):\n  File "f0.py", line 9, in cart\nValueError: {text(rng, 1)}\n'
    project.write(files | {"logs/app.log": trace * 2})
    quoted = 0

    for _ in range(20):
        budget, most = rng.choice([500, 501, 700, 1000, 2500, 10_000, 40_000]), rng.choice([1, 3, 10])
        project.configure(context_sources={"max_files": most}, **{"stranger" * rng.randrange(1, 40): 1})
        prompt = text(rng, rng.choice([0, 1, 3, 400]))
        result = make_bundle(load_config(project.root), BundleOptions(prompt, budget=budget))

        assert len(result.bundle.encode()) <= budget
        assert len({snippet.path for snippet in result.snippets}) <= most
        assert 0 <= result.reduction_pct <= 100
        for path, start, end in result.snippets:
            assert "\n".join(project.read(path).split("\n")[start - 1 : end]) in result.bundle
            quoted += 1
    assert quoted > 10
