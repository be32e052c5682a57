"""Put one bundle together from what was collected, ranked and chosen."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from context_harness.base.text import size
from context_harness.bundle.evidence import change_blocks, error_blocks
from context_harness.bundle.excerpts import Proposal, whole_definitions
from context_harness.bundle.notices import skipped_lines
from context_harness.bundle.packer import Packed, pack
from context_harness.bundle.parts import Briefing, Excerpt
from context_harness.bundle.quotes import Sources
from context_harness.bundle.render import closing_room, render
from context_harness.collect.records import Changes
from context_harness.rank.ranker import LIKELY
from context_harness.rank.survey import Survey
from context_harness.rank.wording import intent
from context_harness.session.subject import has_subject

_COUNTED_BYTES = 100_000
_NEXT_BEST = 5
_LEAST_VALUE = 0.0006  # Below this, an excerpt is not worth the reader's time, however much room is left.
_WEAK_EXCERPTS = 4


class Material(NamedTuple):
    task: str
    briefing: Briefing
    survey: Survey
    changes: Changes
    sources: Sources


def rule_choice(material: Material, proposals: Sequence[Proposal], budget: int) -> list[Excerpt]:
    """The `mock` orchestrator: keep whatever has a fair chance, and let the packer weigh it against its size."""
    found = material.survey
    likely = _likely_files(found)
    least = _LEAST_VALUE * min(10_000 / budget, 1)
    excerpts = [p.excerpt for p in proposals if p.named or (p.excerpt.path in likely and p.excerpt.value >= least)]
    if material.changes.hunks and intent(material.task) == "reviewer" and not has_subject(material.task):
        excerpts = [excerpt for excerpt in excerpts if excerpt.pinned or excerpt.path in material.changes.paths]
    if found.is_weak:
        excerpts = excerpts[:_WEAK_EXCERPTS]
    else:
        excerpts += (excerpt for excerpt in whole_definitions(found.ranking, found.query) if excerpt.value >= least)
    return [excerpt._replace(value=excerpt.value * material.briefing.ranker_weight) for excerpt in excerpts]


def compose(material: Material, start: str, chosen: list[Excerpt], budget: int, max_files: int) -> tuple[str, Packed]:
    task, briefing, found, changes, sources = material
    best = found.ranking[0].chance if found.ranking and not found.is_weak else 0
    scores = {ranked.file.path: ranked.chance / best for ranked in found.ranking if ranked.chance and best}
    blocks = [*briefing.blocks, *error_blocks(found.failures, time.time())]
    blocks += change_blocks(task, changes, found.failures, scores)
    room = budget - size(start) - 1 - closing_room(budget)
    packed = pack(blocks, [*briefing.excerpts, *chosen], sources, room, max_files)
    quoted = {snippet.path for snippet in packed.snippets}
    next_best = [path for path in _likely_files(found) if path not in quoted][:_NEXT_BEST]
    return render(start, packed, next_best, skipped_lines(found), budget), packed


def reduction(material: Material, bundle: str, max_files: int) -> float:
    """Return how much smaller the bundle is than the logs, the diff and the best matching files, in percent."""
    files = sum(min(ranked.file.size, _COUNTED_BYTES) for ranked in material.survey.ranking[:max_files])
    collected = material.survey.logs.size + material.changes.size + files
    return round(100 * max(1 - size(bundle) / collected, 0.0), 1) if collected else 0.0


def _likely_files(found: Survey) -> list[str]:
    return [r.file.path for r in found.ranking if r.chance >= found.ranking[0].chance * LIKELY]
