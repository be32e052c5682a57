"""What a review can decide."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple, get_args

Action = Literal["pass_through", "rewrite_context", "rollback", "terminate"]
ACTIONS: tuple[Action, ...] = get_args(Action)
Outcome = Literal[
    "done", "unverified", "stuck", "max_turns", "max_cost", "max_tokens", "interrupted", "failed", "reviewed"
]


class Decision(NamedTuple):
    action: Action
    reason: str
    hide: Mapping[str, str] = MappingProxyType({})  # by call id, the text that replaces its result
    keep: int | None = None  # the turns that a rollback keeps
    note: str = ""  # a correction or a lesson, for the assistant
    outcome: Outcome = "unverified"  # of a termination
    by: str = "rules"
    tokens: int = 0  # what the review itself used
    cost: float = 0
