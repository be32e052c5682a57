import pytest

from context_harness.base.kinds import is_prose, is_test, needs_check


@pytest.mark.parametrize("path", ["src/CartTest.java", "conftest.py", "e2e/login.ts", "cart.spec.ts", "a/cart_test.go"])
def test_a_test_is_known_by_its_name_or_folder(path):
    assert is_test(path)


@pytest.mark.parametrize("path", ["src/contest.py", "src/latest/cart.py", "src/main/java/com/test/Cart.java"])
def test_a_lookalike_is_no_test(path):
    assert not is_test(path)


@pytest.mark.parametrize(
    ("path", "prose", "checked"),
    [
        ("LICENSE", True, False),
        ("docs/Guide.MDX", True, False),
        ("notes.txt", True, False),
        ("logo.svg", False, False),
        ("server.log", False, False),
        ("requirements-dev.txt", False, True),
        ("CMakeLists.txt", False, True),
        ("docs/conf.py", False, True),
    ],
)
def test_what_is_prose_and_what_needs_a_check(path, prose, checked):
    assert (is_prose(path), needs_check(path)) == (prose, checked)
