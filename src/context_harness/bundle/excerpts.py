"""The excerpts of the Code section: those that an orchestrator is offered, and what its choice makes of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from context_harness.bundle import Excerpt
from context_harness.bundle.pack import LONGEST_LINE, FileLines
from context_harness.bundle.sections import Collected
from context_harness.config.settings import DEFAULT_BUDGET
from context_harness.index.words import key, terms
from context_harness.orchestrators.base import Candidate, Choice
from context_harness.rank.passages import Passage, title_share
from context_harness.rank.query import Query
from context_harness.rank.ranker import RankedFile, Ranking

_NEGLIGIBLE = 0.00002
_SMALL_CHUNK, _SIZE_EXPONENT, _MOST_FOR_SMALLNESS = 600, 0.4, 1.5
_PROSE = 1 / 3
_SCRAP = 20
_PINNED_FRAMES = 2
_PINNED_FILES = 4
_MAIN_SUBJECT = 1 / 3  # of the first line's weight, in a name: a plain word can name a function by chance
_REPORT = 0.5  # From here on, a task is the report of a fault.
_EVENNESS = 0.3  # At 1, all of a feature's likely files would count the same.
_CORES, _CORE_LINES = 150, 5  # So many of the best excerpts are also offered by so many lines.
_PACKAGE_LINE = 0.3  # It has the folder's name, and so matches in every file there.
_FOCUSED_EXCERPTS = 3
_LEAST_VALUE = 0.0006  # Below this, an excerpt is not worth the reader's time, however much room is left.
_CANDIDATES_WITH_TEXT = 300
_NEXT_CHOICE = 0.8  # Each excerpt that a model chose is worth this much of the one before.
_WHOLE = 1.5  # times the value of its pieces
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
            is_scrap = chunk.size < _SCRAP and not passage.has_terms  # such as the brace that ends a class
            if (is_scrap or ranked.chance * share < _NEGLIGIBLE) and passage is not best and not lines:
                continue
            focus = next((line for line in lines if chunk.start <= line <= chunk.end), 0)
            pinned = bool(focus) or (passage is best and path in in_title[:_PINNED_FILES])
            signatures = tuple(d.signature_line for d in passage.around[:2] if d.signature_line < chunk.start)
            # A small chunk leaves room for another place, and a long comment is seldom what changes.
            worth = min((_SMALL_CHUNK / chunk.size) ** _SIZE_EXPONENT, _MOST_FOR_SMALLNESS)
            value = min(ranked.chance * share * (worth * _PROSE if chunk.is_prose else worth), 1)
            size = chunk.size if chunk.size <= LONGEST_LINE else 0  # The packer measures one that it may shorten.
            excerpt = Excerpt(path, chunk.start, chunk.end, value, signatures, pinned, focus, size)
            name = ".".join(definition.name for definition in reversed(passage.around[:2]))
            proposals.append(Proposal(excerpt, name, pinned or (passage is best and path in named)))
    return sorted(proposals, key=lambda proposal: (not proposal.excerpt.pinned, -proposal.excerpt.value))


def least_score(budget: int) -> float:
    """Return the least that an excerpt must be worth. Whoever raises the budget wants more of them."""
    return _LEAST_VALUE * min(DEFAULT_BUDGET / budget, 1)


def as_candidates(proposals: Sequence[Proposal], lines: FileLines | None) -> list[Candidate]:
    """Return the proposals as an orchestrator sees them. Without `lines` they have no text, and no file is read."""
    candidates = []
    for number, (excerpt, name, named) in enumerate(proposals, 1):
        path, start, end = excerpt.path, excerpt.start, excerpt.end
        text = ""
        if lines is not None and number <= _CANDIDATES_WITH_TEXT:
            text = "\n".join(lines[path][start - 1 : end])
        candidates.append(Candidate(f"c{number}", path, start, end, name, text, excerpt.value, named))
    return candidates


def valued_by_choice(choice: Choice, proposals: Sequence[Proposal]) -> list[Excerpt]:
    """Return what may not be dropped, and then what was chosen, each worth less than the one before."""
    named = [proposal.excerpt._replace(pinned=True) for proposal in proposals if proposal.named]
    chosen = [proposal.excerpt for proposal in _kept(choice, proposals)]
    return named + [excerpt._replace(value=_NEXT_CHOICE**place) for place, excerpt in enumerate(chosen)]


def valued_by_rank(
    choice: Choice, proposals: Sequence[Proposal], collected: Collected, ranking: Ranking, budget: int
) -> list[Excerpt]:
    """Return what was chosen without reading it, at the values that the ranker gave."""
    kept = _kept(choice, proposals)
    if collected.has_nothing_to_search_for or (ranking.is_weak and not collected.leads.focus):
        return [proposal.excerpt for proposal in kept if proposal.excerpt.pinned]
    likely = set(collected.leads.focus or ranking.likely)
    excerpts = [proposal.excerpt for proposal in kept if proposal.named or proposal.excerpt.path in likely]
    if collected.focus:  # The diff, or the list of uses, says more than the code around it.
        return excerpts[:_FOCUSED_EXCERPTS]
    excerpts = _spread(excerpts, ranking, collected.query)
    whole = _whole_definitions(ranking.files, collected.query)
    excerpts += (excerpt for excerpt in whole if excerpt.value >= least_score(budget) and excerpt.path in likely)
    return [excerpt._replace(value=excerpt.value * collected.briefing.ranker_weight) for excerpt in excerpts]


def _spread(excerpts: list[Excerpt], ranking: Ranking, query: Query) -> list[Excerpt]:
    """A fault is in one place, but a feature touches several files: for one, offer a little of each."""
    if query.report >= _REPORT:
        return excerpts
    files = {ranked.file.path: ranked for ranked in ranking.files}
    spread = []
    for place, excerpt in enumerate(excerpts):
        ranked = files[excerpt.path]
        value = excerpt.value * (ranking.files[0].chance / max(ranked.chance, _NEGLIGIBLE)) ** _EVENNESS
        if ranked.term_lines[excerpt.start - 1].split()[:1] == terms("package") and not excerpt.pinned:
            value *= _PACKAGE_LINE
        if place < _CORES and not excerpt.pinned and (core := _core(excerpt, ranked.term_lines, query)):
            spread.append(core._replace(value=value))
        spread.append(excerpt._replace(value=value))
    return spread


def _core(excerpt: Excerpt, term_lines: Sequence[str], query: Query) -> Excerpt | None:
    """Return the few lines of a long excerpt that are centred on the most of the task's terms."""
    lines = term_lines[excerpt.start - 1 : excerpt.end]
    weights = [sum(query.terms.get(term, 0) for term in set(line.split())) for line in lines]
    if len(lines) <= _CORE_LINES + 1 or not any(weights):
        return None
    reach = _CORE_LINES // 2

    def around(middle: int) -> float:
        near = range(max(middle - reach, 0), min(middle + reach + 1, len(lines)))
        return sum(weights[at] * (reach + 2 - abs(at - middle)) for at in near)

    middle = max(reversed(range(len(lines))), key=around)  # Of equals the last, as new lines go at the end.
    start = excerpt.start + max(min(middle - reach, len(lines) - _CORE_LINES), 0)
    return excerpt._replace(start=start, end=start + _CORE_LINES - 1, signatures=excerpt.signatures[:1], size=0)


def _kept(choice: Choice, proposals: Sequence[Proposal]) -> list[Proposal]:
    return [proposals[int(name.removeprefix("c")) - 1] for name in choice.keep]


def _whole_definitions(ranking: Sequence[RankedFile], query: Query) -> Iterator[Excerpt]:
    """Offer a cut definition in one piece too, if the task is about it: it is then worth more than its parts."""
    for ranked in ranking[:3]:
        groups: dict[int, list[tuple[Passage, float]]] = {}
        for passage, share in ranked.passages:
            if passage.around and key(passage.around[0].name) in query.title_names:
                groups.setdefault(passage.chunk.owner, []).append((passage, share))
        for group in groups.values():
            around = group[0][0].around
            of_title = title_share(query, terms(around[0].name))
            if of_title >= _MAIN_SUBJECT and len(group) > 1 and around[0].end - around[0].start < _WHOLE_LINES:
                least = of_title if key(around[0].name) in query.code_names else 0  # Then it is no word by chance.
                value = _WHOLE * ranked.chance * max(sum(share for _, share in group), least)
                signatures = tuple(definition.signature_line for definition in around[1:2])
                size = sum(passage.chunk.size for passage, _ in group)
                yield Excerpt(ranked.file.path, around[0].start, around[0].end, value, signatures, size=size)
