import pytest

from context_harness.rank.intent import recommend_role


@pytest.mark.parametrize(
    "task",
    [
        "totals are off by one when the cart is empty",
        "total() should return 0 but returns None",
        "the badge isn’t updated when I add an item",
        "cookies are signed with the old key instead of the new one",
        "Emails are sent twice",
        "can't rename a folder",
        "el total ya no incluye el IVA",
    ],
)
def test_a_symptom_needs_no_word_for_trouble(task):
    assert recommend_role(task, [], []) == "debugger"


@pytest.mark.parametrize(
    ("task", "role"),
    [
        ("use a set instead of a list", "general"),
        ("show a hint when the name is missing", "general"),
        ("dark mode is missing, add it", "implementer"),
        ("this module is not readable. Refactor it", "refactorer"),
        ("emails are sent twice; write a test for that", "tester"),
        ("explain why the cache is not shared", "general"),
    ],
)
def test_a_request_outranks_a_symptom(task, role):
    assert recommend_role(task, [], []) == role
