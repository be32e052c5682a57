import random

from context_harness.models import estimate_tokens
from context_harness.orchestrators.base import Candidate, Task
from context_harness.orchestrators.step import write_prompt

TASK = Task("The discount is applied twice", "debugger")


def excerpts(texts):
    return [Candidate(f"c{n}", f"src/{n % 7}.py", 1, 30, "pay", text, 0.5, False) for n, text in enumerate(texts)]


def test_with_room_to_spare_each_excerpt_is_whole():
    prompt = write_prompt(TASK._replace(errors=("KeyError: 1",)), excerpts(["    def pay():\n        return 1"]), 500)

    assert prompt.text == (
        "# Task\nThe discount is applied twice\n\n# Errors\nKeyError: 1\n\n"
        "# Excerpts\n\n## src/0.py\n[c0] 1-30 pay\ndef pay():\n    return 1"
    )


def test_a_crowded_window_names_many_and_shows_the_best_whole():
    text = "def pay():\n" + "    step()\n" * 20 + "    apply_discount()\n" + "    step()\n" * 8

    prompt = write_prompt(TASK, excerpts([text] * 200), 1000)

    assert list(prompt.shown) == [f"c{n}" for n in range(len(prompt.shown))]
    assert 20 < len(prompt.shown) < 200
    assert prompt.shown["c0"] == f"\n[c0] 1-30 pay\n{text.rstrip()}"
    assert prompt.shown["c20"] == "\n[c20] 1-30 pay"


def test_a_small_window_still_names_every_file_of_the_map():
    text = "def pay():\n" + "    apply_discount()\n" * 30
    candidates = [Candidate(f"c{n}", f"src/part_{n // 5}.py", 1, 30, "pay", text, 0.5, False) for n in range(200)]

    prompt = write_prompt(TASK, candidates, 3600)

    assert [n for n in range(40) if f"## src/part_{n}.py\n[c{5 * n}] 1-30 pay" not in prompt.text] == []


def test_no_prompt_outgrows_its_window():
    chance = random.Random(5)
    pieces = ["discount", "\n", "\n\n", " ", "\t", "{}", "1234", "日本語", "x" * 300, " " * 300, "\r", "twiceOver"]

    def text(most):
        return "".join(chance.choices(pieces, k=chance.randrange(most)))

    for _ in range(60):
        tokens = chance.choice([100, 600, 3600])
        task = Task(text(2000), "general", tuple(text(300) for _ in range(chance.randrange(3))))

        prompt = write_prompt(task, excerpts([text(80) for _ in range(chance.randrange(40))]), tokens)

        assert estimate_tokens(prompt.text) <= tokens
        assert all(preview in prompt.text for preview in prompt.shown.values())
