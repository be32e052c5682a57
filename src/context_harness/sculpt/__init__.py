"""Review an assistant's context between its turns: let it pass, rewrite it, roll it back, or end the run."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple, get_args

DEFAULT_MAX_TURNS = 100
DEFAULT_MAX_COST = 5.0
Action = Literal["pass_through", "rewrite_context", "rollback", "terminate"]
ACTIONS: tuple[Action, ...] = get_args(Action)
Ending = Literal[
    "done", "unverified", "stuck", "max_turns", "max_cost", "max_tokens", "interrupted", "failed", "reviewed"
]


class SculptOptions(NamedTuple):
    """What the user asked of a review or a run."""

    outer: str = "rules"
    check: str = ""
    max_turns: int = DEFAULT_MAX_TURNS
    max_cost: float = DEFAULT_MAX_COST
    every_turn: bool = False
    arguments: tuple[str, ...] = ()  # passed on to the assistant


class Decision(NamedTuple):
    """What one review decided."""

    action: Action
    reason: str
    hide: Mapping[str, str] = MappingProxyType({})  # by call id, the text that replaces its result
    keep: int | None = None  # the turns that a rollback keeps
    note: str = ""  # a correction or a lesson, for the assistant
    outcome: Ending = "unverified"  # of a termination
    by: str = "rules"
    tokens: int = 0  # what the review itself used
    cost: float = 0
