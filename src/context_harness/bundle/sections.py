"""All that a bundle is made from, and the sections that come before the map and the code."""

import time
from collections.abc import Sequence

from context_harness.base.hints import NamedTuple
from context_harness.base.text import age, fence, size
from context_harness.bundle import Block, Briefing
from context_harness.bundle.changes import Weighed, names_only_the_change, related_blocks, review_blocks
from context_harness.bundle.cuts import failure_excerpt
from context_harness.bundle.leads import Leads
from context_harness.collect.changes import Changes
from context_harness.collect.logs import PROMPT, Logs
from context_harness.rank.intent import intent, names_nothing
from context_harness.rank.query import Query
from context_harness.rank.ranker import Ranking

LEADING_FAILURES = 3  # These steer the ranking, and a model is told of them.
_FIRST_FAILURE_BYTES, _FAILURE_BYTES, _SHORT_FAILURE_BYTES = 1800, 900, 350
_LIKELY_FAILURE = 0.5
_HEADING_BYTES = 20
_DIFF_SHARE = 0.7  # of the room, in a review whose words also lead to code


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
        has_more = self.briefing.query or self.failures or self.is_review
        return bool(self.task) and not has_more and names_nothing(self.task)

    @property
    def has_nothing_to_search_for(self) -> bool:
        """Whatever matches "review my branch" or "explain this project" does so by chance."""
        is_only_review = self.is_review and names_only_the_change(self.task, self.changes)
        return is_only_review or self.leads.is_about_project or self.is_vague

    @property
    def focus(self) -> tuple[str, ...]:
        """The files that the task is about, where that is known without a search."""
        if self.is_review:
            return self.changes.paths
        return self.leads.focus


def section_blocks(collected: Collected, ranking: Ranking, project: Sequence[Block], room: int) -> list[Block]:
    """Return the sections in the bundle's order. A new section is one more line here."""
    blocks = [block._replace(essential=True) for block in collected.briefing.blocks]
    blocks += _error_blocks(collected.failures)
    room -= sum(size(block.text) + _HEADING_BYTES for block in blocks if block.essential)
    blocks += _change_blocks(collected, ranking, room)
    return [*blocks, *project]


def _error_blocks(weighed: Weighed) -> list[Block]:
    """Return a block for each failure from a log. The reader already has those in the prompt."""
    blocks: list[Block] = []
    sources: set[str] = set()
    for failure, weight in weighed:
        if failure.source == PROMPT:
            continue
        place = failure.source
        if failure.line:
            place += f":{failure.line}"
        when = age(time.time() - failure.time)
        if failure.repeats > 1:
            when = f"{failure.repeats:,} times, last {when}"
        heading = f"`{place}`, {when}:\n"
        text = heading + fence(failure_excerpt(failure, _FAILURE_BYTES if blocks else _FIRST_FAILURE_BYTES))
        short = heading + fence(failure_excerpt(failure, _SHORT_FAILURE_BYTES))
        is_first_of_a_named_log = failure.requested and failure.source not in sources
        is_essential = is_first_of_a_named_log or (not blocks and weight >= _LIKELY_FAILURE)
        blocks.append(Block("errors", text, weight, short, essential=is_essential))
        sources.add(failure.source)
    return blocks


def _change_blocks(collected: Collected, ranking: Ranking, room: int) -> list[Block]:
    scores = {}  # each file's chance, beside the best one's
    if not ranking.is_weak:
        scores = {ranked.file.path: ranked.chance / ranking.files[0].chance for ranked in ranking.files}
    task, changes, authors = collected.task, collected.changes, collected.briefing.authors
    if not collected.is_review:
        is_vague = collected.is_vague or (ranking.is_weak and intent(task) == "reviewer")  # as in "review the fix"
        return related_blocks(task, changes, authors, collected.failures, scores, is_vague)
    if not collected.has_nothing_to_search_for:
        room = int(room * _DIFF_SHARE)
    return review_blocks(task, changes, authors, scores, room)
