"""The Code section: an orchestrator is offered the passages of the likely files, and chooses among them."""

import math
from typing import NamedTuple

from context_harness.bundle import Excerpt
from context_harness.bundle.pack import FileLines
from context_harness.bundle.sections import LEADING_FAILURES, Collected
from context_harness.collect.logs import PROMPT
from context_harness.config.settings import DEFAULT_BUDGET, Config
from context_harness.index.words import key
from context_harness.orchestrators import reads_code
from context_harness.orchestrators.base import Candidate, Task
from context_harness.orchestrators.choose import Selection, choose_excerpts
from context_harness.rank.intent import recommend_role
from context_harness.rank.query import Query
from context_harness.rank.ranker import Ranking

_PINNED_FRAMES = 2
_PINNED_FILES = 4
_USUAL_SIZE = 1200  # characters. A longer passage must be likelier to be quoted.
_HEADING_BYTES = 200
# The least score that is worth quoting. One line says too little to quote much, and is better served by the map.
_LEAST_IF_BRIEF, _LEAST_IF_DETAILED = 0.023, 0.0015


class Offer(NamedTuple):
    excerpt: Excerpt
    name: str
    size: int
    is_named: bool  # the best of a file that the task or a trace names: no orchestrator may drop it


def choose_code(
    config: Config, collected: Collected, ranking: Ranking, lines: FileLines, deadline: float | None
) -> tuple[list[Excerpt], Selection]:
    """Return what to quote, the most needed first, and the orchestrator's answer."""
    query = collected.query
    offers = {f"c{number}": offer for number, offer in enumerate(_offers(ranking, query), 1)}
    candidates = []
    for number, (excerpt, name, _, is_named) in offers.items():
        path, start, end = excerpt.path, excerpt.start, excerpt.end
        text = ""
        if reads_code(config.orchestrator):
            text = "\n".join(lines[path][start - 1 : end])
        candidates.append(Candidate(number, path, start, end, name, text, excerpt.value, is_named))

    role = recommend_role(collected.task, collected.failures, collected.changes.uncommitted)
    errors = tuple(failure.text for failure, _ in collected.failures[:LEADING_FAILURES] if failure.source != PROMPT)
    least = _LEAST_IF_BRIEF * math.pow(_LEAST_IF_DETAILED / _LEAST_IF_BRIEF, query.detail)
    least *= min(DEFAULT_BUDGET / config.budget, 1)  # Whoever raises the budget wants more excerpts.
    answer = choose_excerpts(config, Task(collected.task, role, errors, least), candidates, deadline)
    answer = answer._replace(choice=answer.choice._replace(role=answer.choice.role or role))

    kept = [offers[number] for number in answer.choice.keep]
    if reads_code(answer.orchestrator):
        named = [offer.excerpt._replace(pinned=True) for offer in offers.values() if offer.is_named]
        return named + [offer.excerpt for offer in kept], answer
    # Where not all will fit, two short passages are likelier to hold the answer than one long one.
    kept.sort(key=lambda offer: -offer.excerpt.value / (min(offer.size, _USUAL_SIZE) + _HEADING_BYTES))
    if collected.leads.focus and not collected.leads.is_about_project:
        # The map lists the uses of a name, so only its definition is quoted.
        kept = [offer for offer in kept if offer.is_named or key(offer.name.rpartition(".")[2]) in query.title_names]
    elif collected.has_nothing_to_search_for or ranking.is_weak:
        kept = [offer for offer in kept if offer.excerpt.pinned]
    return [offer.excerpt for offer in kept], answer


def _offers(ranking: Ranking, query: Query) -> list[Offer]:
    """Return the passages of the likely files, the best first."""
    in_title = [mention.file.path for mention in query.mentions if mention.is_exact and mention.in_title]
    offers = []
    for ranked in ranking.likely:
        path = ranked.file.path
        failing_lines = [frame.line for frame in query.frames[:_PINNED_FRAMES] if frame.path == path]
        for passage in ranked.passages:
            is_best = passage is ranked.passages[0]
            failing_line = next((line for line in failing_lines if passage.start <= line <= passage.end), 0)
            pinned = bool(failing_line) or (is_best and path in in_title[:_PINNED_FILES])
            score = ranking.confidence * ranked.chance * passage.share * min(_USUAL_SIZE / passage.size, 1)
            start, end, focus = passage.start, passage.end, failing_line or passage.focus
            excerpt = Excerpt(path, start, end, score, passage.signatures, pinned, focus, passage.comments)
            is_named = pinned or (is_best and path in query.named_paths)
            offers.append(Offer(excerpt, ".".join(passage.names), passage.size, is_named))
    return sorted(offers, key=lambda offer: (not offer.excerpt.pinned, -offer.excerpt.value))
