"""What a run has spent, and the limits on it. The assistant's model is the inner one, and the reviewer's the outer."""

from context_harness.assistants.sculpt import Turn, Usage
from context_harness.config.settings import SculptSettings
from context_harness.sculpt import Decision, Ending, SculptOptions
from context_harness.sculpt.pruning import CACHED_PRICE

OUTER_SHARE = 0.3  # of what the assistant spends
_EVERY_TURN_SHARE = 0.5  # of --max-cost
_MILLION = 1_000_000
_LOW_PRICE = 1.0  # stands in for an unknown inner price, so that the outer share errs on the small side


class Ledger:
    def __init__(self, prices: SculptSettings, options: SculptOptions, reports_cost: bool = False) -> None:
        self.prices, self.options, self.reports_cost = prices, options, reports_cost
        self.turns: dict[str, Usage] = {}  # by id, so that those rolled back still count
        self.reported_cost = 0.0
        self.outer_tokens = 0
        self.outer_cost = 0.0

    def add_turns(self, turns: list[Turn]) -> None:
        self.turns |= {turn.id: turn.usage for turn in turns}

    def add_review(self, usage: Usage) -> tuple[int, float]:
        """Record a call to the outer model, and return its tokens and cost."""
        tokens, cost = usage.input + usage.output, self._outer_price(usage)
        self.outer_tokens += tokens
        self.outer_cost += cost
        return tokens, cost

    @property
    def inner_tokens(self) -> int:
        return sum(usage.input + usage.output for usage in self.turns.values())

    @property
    def inner_cost(self) -> float | None:
        if self.reports_cost:
            return self.reported_cost
        if self.prices.input_price:
            return self._inner_price(self.prices.input_price)
        return None

    @property
    def inner_budget(self) -> float:
        """What the assistant may still spend. It reports money only as it exits, so the outer's part is set aside."""
        return self.options.max_cost - self._outer_allowance() - self.reported_cost

    def can_afford_review(self, usage: Usage) -> bool:
        """Tell whether one more call keeps the outer model within its share: in money if priced, or else in tokens."""
        if not self.prices.outer_input_price:
            return self.outer_tokens + usage.input + usage.output <= OUTER_SHARE * self.inner_tokens
        inner = max(self.reported_cost, self._inner_price(self.prices.input_price or _LOW_PRICE))
        return self.outer_cost + self._outer_price(usage) <= min(OUTER_SHARE * inner, self._outer_allowance())

    def spending_limit(self) -> str:
        """Say which limit on spending applies."""
        tokens, dollars = f"{self.prices.max_tokens:,} tokens", f"${self.options.max_cost:g}"
        if self.inner_cost is None:
            return f"{tokens}, since --max-cost needs sculpt.input_price and sculpt.output_price in the config"
        limit = f"{dollars} at the configured prices"
        if self.reports_cost:
            limit = f"{dollars} as the assistant reports it"
        if self._unpriced():
            limit += f", and {tokens} as the outer model has no price"
        return limit

    def limit_reached(self, over_budget: bool = False) -> Decision | None:
        outer_is_spent = self.reports_cost and 0 < self._outer_allowance() <= self.outer_cost
        if over_budget or outer_is_spent or (self.inner_cost or 0) + self.outer_cost >= self.options.max_cost:
            return _stop("max_cost", f"${self.options.max_cost:g} (--max-cost)")
        if self._unpriced() and self.inner_tokens + self.outer_tokens >= self.prices.max_tokens:
            return _stop("max_tokens", f"{self.prices.max_tokens:,} tokens (sculpt.max_tokens)")
        if len(self.turns) >= self.options.max_turns:
            return _stop("max_turns", f"{self.options.max_turns:,} turns (--max-turns)")
        return None

    def _unpriced(self) -> bool:
        return self.inner_cost is None or (self.options.outer != "rules" and not self.prices.outer_input_price)

    def _outer_allowance(self) -> float:
        if self.options.outer == "rules" or not self.prices.outer_input_price:
            return 0
        if self.options.every_turn:
            return self.options.max_cost * _EVERY_TURN_SHARE
        return self.options.max_cost * (OUTER_SHARE / (1 + OUTER_SHARE))

    def _inner_price(self, input_price: float) -> float:
        return sum(_price(usage, input_price, self.prices.output_price) for usage in self.turns.values())

    def _outer_price(self, usage: Usage) -> float:
        return _price(usage, self.prices.outer_input_price, self.prices.outer_output_price)


def _price(usage: Usage, input_price: float, output_price: float) -> float:
    sent = usage.input - usage.cached * (1 - CACHED_PRICE)
    return (sent * input_price + usage.output * (output_price or input_price)) / _MILLION


def _stop(outcome: Ending, limit: str) -> Decision:
    return Decision("terminate", f"The run reached its limit of {limit}.", outcome=outcome, by="limit")
