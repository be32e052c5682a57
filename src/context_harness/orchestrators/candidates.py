"""Between the ranker's excerpts and what an orchestrator sees of them."""

from collections.abc import Sequence

from context_harness.bundle import Excerpt
from context_harness.bundle.compose import Material
from context_harness.bundle.excerpts import Proposal
from context_harness.collect.logs import PROMPT
from context_harness.orchestrators.base import Candidate, Choice, Task

_CANDIDATES = 300
_ERRORS = 3


def offer(material: Material, proposals: Sequence[Proposal], role: str) -> tuple[Task, list[Candidate]]:
    candidates = []
    for number, (excerpt, name, named) in enumerate(proposals[:_CANDIDATES], 1):
        path, start, end = excerpt.path, excerpt.start, excerpt.end
        if text := "\n".join(material.sources[path][start - 1 : end]):
            candidates.append(Candidate(f"c{number}", path, start, end, name, text, excerpt.value, named))
    errors = tuple(failure.text for failure, _ in material.survey.failures[:_ERRORS] if failure.source != PROMPT)
    return Task(material.task, role, errors), candidates


def kept_excerpts(choice: Choice, proposals: Sequence[Proposal]) -> list[Excerpt]:
    """Return what was chosen, best first, and what may not be dropped."""
    chosen = [proposals[int(name[1:]) - 1].excerpt for name in choice.keep]
    named = [proposal.excerpt._replace(pinned=True) for proposal in proposals if proposal.named]
    return [*named, *(excerpt._replace(value=0.8**place) for place, excerpt in enumerate(chosen))]
