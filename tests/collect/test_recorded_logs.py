"""Output recorded from Go 1.26, Ruby 4.0, RSpec 3.12, PHP 8.5, PHPUnit 9.6 and .NET 10. Only folders were renamed."""

import pytest
from support.project import CHECKOUT

from context_harness.base.workspace import Workspace
from context_harness.collect.failures import find_failures
from context_harness.collect.frames import PathResolver
from context_harness.record.checks import last_error, reported_result

FILES = """cart/total.go cart/total_test.go cmd/shop/main.go main.rb lib/cart.rb spec/cart_spec.rb test/cart_test.rb
    index.php src/Cart.php tests/CartTest.php Shop/Bad.cs Shop/Cart.cs Shop/Program.cs"""
# For each failure in a log, what its message holds and its innermost frame in the project.
FAILURES = {
    "dotnet-build": [("CS0103", "Shop/Bad.cs:1")],
    "dotnet-inner": [("cannot load the cart", "Shop/Cart.cs:4 Total")],
    "go-generic": [("index out of range", "cart/total.go:22 First")],
    "go-lock": [("deadlock", "cart/total.go:18 Lock")],
    "go-slog": [("no price", "cmd/shop/main.go:22")],
    "go-test": [("TestSum", "cart/total_test.go:7"), ("TestTotal", ""), ("out of range", "cart/total.go:8 Total")],
    "go-test-v": [("TestSum", "cart/total_test.go:7")],
    "php-errorlog": [("Undefined array key", "src/Cart.php:4"), ("TypeError", "src/Cart.php:4")],
    "php-type": [("Undefined array key", "src/Cart.php:4"), ("TypeError", "src/Cart.php:4")],
    "php-phpunit": [
        ("cannot load the cart", "src/Cart.php:8"),
        ("Division by zero", "src/Cart.php:7"),
        ("1 is identical to 2", "tests/CartTest.php:4"),
    ],
    "ruby-cause": [("cannot load the cart", "lib/cart.rb:13 load"), ("invalid value", "lib/cart.rb:11 load")],
    "ruby-key": [("key not found", "lib/cart.rb:3 total")],
    "ruby-minitest": [("undefined method", "lib/cart.rb:7 owner"), ("Expected: 2 Actual: 0", "test/cart_test.rb:4")],
    "ruby-rspec": [("to eq(2)", "spec/cart_spec.rb:3"), ("undefined method 'name'", "lib/cart.rb:7 owner")],
}


def recorded(name):
    return (CHECKOUT / f"tests/samples/logs/{name}.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", FAILURES)
def test_each_failure_leads_to_the_projects_line(name, tmp_path):
    found = find_failures(recorded(name), "app.log", PathResolver(FILES.split, Workspace(str(tmp_path))))

    for failure, (message, place) in zip(found, FAILURES[name], strict=True):
        assert message in failure.message
        assert "".join("{}:{} {}".format(*frame).strip() for frame in failure.frames[:1]) == place


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("dotnet-build", "error CS0103"),
        ("dotnet-inner", "System.ApplicationException: cannot load the cart"),
        ("go-lock", "all goroutines are asleep"),
        ("php-type", "TypeError: Cart::total()"),
        ("ruby-key", "key not found: :count (KeyError)"),
    ],
)
def test_a_crash_is_a_failed_run_even_without_an_exit_code(name, error):
    assert reported_result(recorded(name)) == "failed"
    assert error in last_error(recorded(name), failed=True)
