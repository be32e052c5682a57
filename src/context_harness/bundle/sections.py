"""The sections of a bundle in their order, each as parts that compete for room."""

import time
from typing import NamedTuple

from context_harness.base.text import age, fence, size
from context_harness.bundle import Block, Briefing, Part
from context_harness.bundle.changes import Weighed, names_only_the_change, related_blocks, review_blocks
from context_harness.bundle.cuts import failure_excerpt
from context_harness.bundle.leads import Leads, best_precedent, precedent_parts, use_parts
from context_harness.bundle.pack import FileLines
from context_harness.collect.changes import Changes
from context_harness.collect.logs import PROMPT
from context_harness.collect.records import Logs
from context_harness.rank.intent import other_words
from context_harness.rank.query import Query
from context_harness.rank.ranker import Ranking

_FIRST_FAILURE_BYTES, _FAILURE_BYTES, _SHORT_FAILURE_BYTES = 1800, 900, 350
_LIKELY_FAILURE = 0.5
_HEADING_BYTES = 20
_DIFF_SHARE = 0.7  # of the room, in a review whose words also lead to code
_VAGUE_WORDS = """make clean cleanup up tidy refactor simplify improve optimize optimise polish fix finish help please
    better fast faster quicker nicer cleaner simpler prettier slow good ok okay right wrong broken look looks work
    works working doesn not code things stuff something everything all bit more too now just any ideas thoughts think"""


class Collected(NamedTuple):
    """All that a bundle is made from."""

    task: str
    briefing: Briefing
    logs: Logs
    failures: Weighed  # those that bear on the task, each with how much
    changes: Changes
    query: Query
    leads: Leads

    @property
    def is_review(self) -> bool:
        return bool(self.changes.review and self.changes.files)

    @property
    def is_vague(self) -> bool:
        """Tell whether there is nothing to go by but words such as "clean this up"."""
        has_work = self.briefing.blocks or self.briefing.query or self.briefing.excerpts
        has_more = has_work or self.failures or self.is_review
        return bool(self.task) and not has_more and not other_words(self.task, _VAGUE_WORDS)

    @property
    def has_nothing_to_search_for(self) -> bool:
        """Whatever matches "review my branch" or "explain this project" does so by chance."""
        is_only_review = self.is_review and names_only_the_change(self.task, self.changes)
        return is_only_review or bool(self.leads.project_paths) or self.is_vague

    @property
    def focus(self) -> tuple[str, ...]:
        """The files that the task is about, where that is known without a search."""
        return self.changes.paths if self.is_review else self.leads.focus


def section_parts(collected: Collected, ranking: Ranking, lines: FileLines, room: int) -> list[Part]:
    """Return the sections in the bundle's order; all excerpts go under Code. A new section is one more line here."""
    first = [*collected.briefing.blocks, *_error_blocks(collected.failures)]
    room -= sum(size(block.text) + _HEADING_BYTES for block in first if block.whole or block.essential)
    return [
        *first,
        *collected.briefing.excerpts,
        *_change_blocks(collected, ranking, room),
        *_project_parts(collected, lines),
        *use_parts(collected.leads, lines, room),
        *precedent_parts(best_precedent(collected.leads, ranking.paths), lines),
    ]


def _project_parts(collected: Collected, lines: FileLines) -> list[Part]:
    if not collected.leads.project_paths:
        return []
    from context_harness.bundle.overview import overview_parts

    return overview_parts(collected.task, collected.leads.project_paths, lines)


def _error_blocks(weighed: Weighed) -> list[Block]:
    """Return a block for each failure from a log. The reader already has those in the prompt."""
    blocks: list[Block] = []
    sources: set[str] = set()
    for failure, weight in weighed:
        if failure.source == PROMPT:
            continue
        place = f"{failure.source}:{failure.line}" if failure.line else failure.source
        when = age(time.time() - failure.time)
        if failure.repeats > 1:
            when = f"{failure.repeats:,} times, last {when}"
        heading = f"`{place}`, {when}:\n"
        limits = (_FAILURE_BYTES if blocks else _FIRST_FAILURE_BYTES, _SHORT_FAILURE_BYTES)
        text, short = (heading + fence(failure_excerpt(failure, limit)) for limit in limits)
        is_first_of_a_named_log = failure.requested and failure.source not in sources
        is_essential = is_first_of_a_named_log or (not blocks and weight >= _LIKELY_FAILURE)
        blocks.append(Block("errors", text, weight, short, essential=is_essential))
        sources.add(failure.source)
    return blocks


def _change_blocks(collected: Collected, ranking: Ranking, room: int) -> list[Block]:
    best = ranking.files[0].chance if ranking.files and not ranking.is_weak else 0
    scores = {ranked.file.path: ranked.chance / best for ranked in ranking.files if ranked.chance and best}
    if collected.is_review:
        room = room if collected.has_nothing_to_search_for else int(room * _DIFF_SHARE)
        return review_blocks(collected.task, collected.changes, scores, room)
    return related_blocks(collected.task, collected.changes, collected.failures, scores, collected.is_vague)
