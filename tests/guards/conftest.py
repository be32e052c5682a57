import pytest


@pytest.fixture
def shop(project):
    project.commit(
        {
            "src/cart.py": "def total(items):\n    return sum(items)\n\n\n"
            "def average_price(prices):\n    return sum(prices) / len(prices)\n",
            "src/rates.py": "".join(f"RATE_{number} = {number}\n" for number in range(1, 101)),
            "README.md": "# Shop\n",
        }
    )
    return project
