"""A small project for the tests of ranking and the index."""

import pytest

CART = '''"""The shopping cart."""


def apply_discount(total, coupon):
    """Take a coupon off the total."""
    rate = coupon["rate"]
    return total - total * rate


def cart_total(items):
    return sum(item.price for item in items)
'''
MAILER = "def send_newsletter(readers):\n    for reader in readers:\n        reader.notify()\n"


@pytest.fixture
def files():
    return {
        "src/cart.py": CART,
        "src/mailer.py": MAILER,
        "tests/test_cart.py": "def test_apply_discount():\n    assert apply_discount(10, {'rate': 0.1}) == 9\n",
        "README.md": "# Shop\n\nInstall it, then start the server.\n",
    }


@pytest.fixture
def shop(project, files):
    project.commit(files, "Start")
    return project
