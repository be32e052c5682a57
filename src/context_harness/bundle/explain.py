"""`--explain`: why each file won, and what filled the budget."""

from collections.abc import Iterator, Sequence

from context_harness.base.text import count, size
from context_harness.bundle.packer import Packed
from context_harness.rank.ranker import RankedFile
from context_harness.rank.weights import FIXED, LEADERS

_FILES_SHOWN = 10
_SKIPPED_SHOWN = 12


def explain(
    ranking: Sequence[RankedFile], packed: Packed, skipped: dict[str, list[str]], used: int, budget: int
) -> Iterator[str]:
    yield "Why each file won (its chance, then the signals that added most to its score)"
    weights = LEADERS | FIXED
    for place, ranked in enumerate(ranking[:_FILES_SHOWN], 1):
        added = sorted(((value * weights.get(name, 0), name) for name, value in ranked.signals.items()), reverse=True)
        shown = [pair for pair in added[:5] if pair[0] > 0.05] + [pair for pair in added[-1:] if pair[0] < -0.5]
        yield f"{place:>3}. {ranked.chance:4.0%}  {ranked.file.path}"
        yield "           " + ", ".join(f"{name.replace('_', ' ')} {value:+.1f}" for value, name in shown)

    yield f"\nWhat filled the budget ({used:,} of {budget:,} bytes)"
    for section, texts in packed.sections.items():
        yield f"{sum(map(size, texts)):>7,}  {section}"
        for text in texts if section == "code" else ():
            yield f"{size(text):>14,}  {text.splitlines()[0].removeprefix('### ')}"
    rest = used - sum(size(text) for texts in packed.sections.values() for text in texts)
    yield f"{rest:>7,}  task, headings, left out"

    if skipped:
        yield "\nNot searched"
    for reason, paths in skipped.items():
        more = ", …" * (len(paths) > _SKIPPED_SHOWN)
        yield f"  {reason}, {count(len(paths), 'file')}: {', '.join(paths[:_SKIPPED_SHOWN])}{more}"
