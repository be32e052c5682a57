"""From ranked passages to the excerpts that compete for room."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from context_harness.bundle.parts import Excerpt
from context_harness.index.words import key
from context_harness.rank.passages import Passage
from context_harness.rank.query import Query
from context_harness.rank.ranker import RankedFile

_NEGLIGIBLE = 0.00002
_SMALL_CHUNK = 600
_SCRAP = 20
_PINNED_FRAMES = 2
_PINNED_FILES = 4
_MAIN_SUBJECT = 1 / 3  # of the first line's weight, in a name: a plain word can name a function by chance
_WHOLE_LINES = 90  # A function that the task names is offered whole up to this length.


class Proposal(NamedTuple):
    excerpt: Excerpt
    name: str
    named: bool  # the best of a file that the task or a trace names: no orchestrator may drop it


def propose_excerpts(ranking: Sequence[RankedFile], query: Query) -> list[Proposal]:
    """Return the passages of the leading files, likeliest first."""
    in_title = [m.file.path for m in query.mentions if m.in_title and not m.as_module and m.strength == 1]
    named = {m.file.path for m in query.mentions if not m.as_module and m.strength == 1}
    named.update(frame.path for frame in query.frames)
    proposals = []
    for ranked in ranking:
        path = ranked.file.path
        lines = [frame.line for frame in query.frames[:_PINNED_FRAMES] if frame.path == path]
        best = max(ranked.passages, key=lambda pair: pair[1], default=(None,))[0]
        for passage, share in ranked.passages:
            chunk = passage.chunk
            is_scrap = chunk.size < _SCRAP and not passage.hits  # such as the brace that ends a class
            if (is_scrap or ranked.chance * share < _NEGLIGIBLE) and passage is not best and not lines:
                continue
            focus = next((line for line in lines if chunk.start <= line <= chunk.end), 0)
            pinned = bool(focus) or (passage is best and path in in_title[:_PINNED_FILES])
            signatures = tuple(d.signature_line for d in passage.around[:2] if d.signature_line < chunk.start)
            # A small chunk leaves room for another place, and a long comment is seldom what changes.
            worth = min((_SMALL_CHUNK / chunk.size) ** 0.25, 1.5) / (3 if chunk.is_prose else 1)
            value = min(ranked.chance * share * worth, 1)
            excerpt = Excerpt(path, chunk.start, chunk.end, value, signatures, pinned, focus, chunk.size)
            name = ".".join(definition.name for definition in reversed(passage.around[:2]))
            proposals.append(Proposal(excerpt, name, pinned or (passage is best and path in named)))
    return sorted(proposals, key=lambda proposal: (not proposal.excerpt.pinned, -proposal.excerpt.value))


def whole_definitions(ranking: Sequence[RankedFile], query: Query) -> Iterator[Excerpt]:
    """Offer a cut definition in one piece too, if the task is about it: it is then worth more than its parts."""
    for ranked in ranking[:3]:
        groups: dict[int, list[tuple[Passage, float]]] = {}
        for passage, share in ranked.passages:
            groups.setdefault(passage.chunk.owner, []).append((passage, share))
        for group in groups.values():
            _, around, signals, _ = group[0][0]
            is_subject = (
                signals.get("name_title_words", 0) >= _MAIN_SUBJECT and key(around[0].name) in query.title_names
            )
            if is_subject and len(group) > 1 and around[0].end - around[0].start < _WHOLE_LINES:
                value = 1.5 * ranked.chance * sum(share for _, share in group)
                signatures = tuple(definition.signature_line for definition in around[1:2])
                size = sum(passage.chunk.size for passage, _ in group)
                yield Excerpt(ranked.file.path, around[0].start, around[0].end, value, signatures, size=size)
