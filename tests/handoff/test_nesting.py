"""Definitions are told by indentation, in any language."""

import pytest

from context_harness.handoff.nesting import Nesting


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("class Cart:\n  def total(\n    self,\n  ):\n# why\n    if self:\n      HERE", ["Cart", "total"]),
        ("func (c *Cart) Total() int {\n\tfor range c {\n\t\tHERE\n\t}\n}", ["Total"]),
        ("public class Cart\n{\n  public int Total(int tax)\n  {\n    HERE\n  }\n}", ["Cart", "Total"]),
        ("export const Cart = () => {\n  const pay = useCallback(\n    HERE\n  );\n};", ["Cart", "pay"]),
        ("def done():\n  pass\nRATES = {\n  HERE\n}", ["RATES"]),
        ("while (open) {\n  HERE\n}", []),
    ],
)
def test_the_definitions_around_a_line_are_found(code, names):
    lines = code.split("\n")
    here = next(number for number, line in enumerate(lines, 1) if "HERE" in line)
    nesting = Nesting(lines)

    around = nesting.signatures(here)

    assert [nesting.name_at(number) for number in around] == names
    assert all(nesting.end_of(number) >= here for number in around)
