"""The Code section: the passages of the map as an orchestrator is offered them, and what its choice makes of them."""

import math
from collections.abc import Sequence

from context_harness.base.hints import NamedTuple
from context_harness.bundle import Excerpt
from context_harness.bundle.pack import FileLines
from context_harness.bundle.sections import Collected
from context_harness.config.settings import DEFAULT_BUDGET
from context_harness.index.words import key
from context_harness.orchestrators.base import Candidate, Choice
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


def offer_passages(ranking: Ranking, query: Query) -> list[Offer]:
    """Return the passages of the likely files, the best first."""
    in_title = [mention.file.path for mention in query.mentions if mention.is_exact and mention.in_title]
    named_paths = query.named_paths
    offers = []
    for ranked in ranking.likely:
        path = ranked.file.path
        failing_lines = [frame.line for frame in query.frames[:_PINNED_FRAMES] if frame.path == path]
        for passage in ranked.passages:
            is_best = passage is ranked.passages[0]
            failing_line = next((line for line in failing_lines if passage.start <= line <= passage.end), 0)
            pinned = bool(failing_line) or (is_best and path in in_title[:_PINNED_FILES])
            score = ranking.confidence * ranked.chance * passage.share * min(_USUAL_SIZE / passage.size, 1)
            focus = failing_line or passage.focus
            excerpt = Excerpt(
                path, passage.start, passage.end, score, passage.signatures, pinned, focus, passage.comments
            )
            is_named = pinned or (is_best and path in named_paths)
            offers.append(Offer(excerpt, ".".join(passage.names), passage.size, is_named))
    return sorted(offers, key=lambda offer: (not offer.excerpt.pinned, -offer.excerpt.value))


def least_score(query: Query, budget: int) -> float:
    """Return the least that an excerpt must be worth. Whoever raises the budget wants more of them."""
    least = _LEAST_IF_BRIEF * math.pow(_LEAST_IF_DETAILED / _LEAST_IF_BRIEF, query.detail)
    return least * min(DEFAULT_BUDGET / budget, 1)


def as_candidates(offers: Sequence[Offer], lines: FileLines, with_text: bool) -> list[Candidate]:
    """Return the offers as an orchestrator sees them. Without their text, no file is read."""
    candidates = []
    for number, (excerpt, name, _, is_named) in enumerate(offers, 1):
        path, start, end = excerpt.path, excerpt.start, excerpt.end
        text = ""
        if with_text:
            text = "\n".join(lines[path][start - 1 : end])
        candidates.append(Candidate(f"c{number}", path, start, end, name, text, excerpt.value, is_named))
    return candidates


def chosen_by_model(choice: Choice, offers: Sequence[Offer]) -> list[Excerpt]:
    """Return what may not be dropped, and then what was chosen."""
    named = [offer.excerpt._replace(pinned=True) for offer in offers if offer.is_named]
    return named + [offer.excerpt for offer in _kept(choice, offers)]


def chosen_by_rules(choice: Choice, offers: Sequence[Offer], collected: Collected, ranking: Ranking) -> list[Excerpt]:
    """Return what was chosen by its score, less what can only have matched by chance."""
    # Where not all will fit, two short passages are likelier to hold the answer than one long one.
    kept = sorted(_kept(choice, offers), key=lambda offer: -offer.excerpt.value / _cost(offer))
    if collected.leads.focus and not collected.leads.is_about_project:
        # The map lists the uses of a name, so only its definition is quoted.
        names = collected.query.title_names
        kept = [offer for offer in kept if offer.is_named or key(offer.name.rpartition(".")[2]) in names]
    elif collected.has_nothing_to_search_for or ranking.is_weak:
        kept = [offer for offer in kept if offer.excerpt.pinned]
    return [offer.excerpt for offer in kept]


def _kept(choice: Choice, offers: Sequence[Offer]) -> list[Offer]:
    return [offers[int(name.removeprefix("c")) - 1] for name in choice.keep]


def _cost(offer: Offer) -> int:
    """Return about how many bytes it takes. Its score has already paid for any beyond the usual."""
    return min(offer.size, _USUAL_SIZE) + _HEADING_BYTES
