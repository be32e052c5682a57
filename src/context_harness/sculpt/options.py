"""What the user asked of a review or a run."""

from typing import NamedTuple

DEFAULT_MAX_TURNS = 100
DEFAULT_MAX_COST = 5.0


class Options(NamedTuple):
    outer: str = "rules"
    check: str = ""
    max_turns: int = DEFAULT_MAX_TURNS
    max_cost: float = DEFAULT_MAX_COST
    every_turn: bool = False
    arguments: tuple[str, ...] = ()  # passed on to the assistant
