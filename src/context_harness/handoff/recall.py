"""Past work that clearly bears on a task. A loose match would mislead a model, so in doubt nothing is listed."""

import json
import math
import sqlite3
import time
from collections import Counter
from functools import partial
from itertools import islice

from context_harness.base.text import age, code, name_some, one_line
from context_harness.events import Command
from context_harness.handoff.card import COPIED, Reader
from context_harness.index.words import terms
from context_harness.record import Record
from context_harness.work import Work
from context_harness.work.cache import TURN_BITS, Line, ask_in_a_hurry, read_turn, signature
from context_harness.work.entry import Entry

_OPENING = "Past work that bears on this, quoted. It may be out of date; `harness-cli history WORDS` finds more."
_MOST_WORKS = 3  # What more pieces of work match is routine, such as "the task failed".
_TASK_CHARACTERS = 5_000
_SHORTEST_ERROR = 25  # characters
_LEAST_TERMS, _MOST_TERMS = 4, 40
_RARE_SHARE = 0.12  # of all work: a word that more of it uses, such as "review", tells nothing
_CANDIDATES = 6
_LEAST_SHARE = 0.7  # of the task's words, each weighed by its rarity
_QUOTE_BYTES = 160


def recall(record: Record, own: Work, task: str, reader: Reader) -> str:
    """Return a line for each piece of work that met the task's error, or spoke of the same thing."""
    task = task[:_TASK_CHARACTERS]
    last_error = [command.error for command in own.of(Command) if command.core][-1:]

    def lines(cache: sqlite3.Connection) -> list[str]:
        sources = cache.execute("SELECT number, work FROM sources WHERE NOT is_robots AND work != ?", (own.id,))
        work_of = dict(sources)
        found = _same_error(cache, "\n".join([task, *last_error]), work_of) or _same_subject(cache, task, work_of)
        by_work = {work_of[number]: _line(cache, record, reader, number, fact) for number, fact in found.items()}
        return [line for line in by_work.values() if line][:_MOST_WORKS]

    listed = ask_in_a_hurry(record, lines, without=own.id)
    return "\n".join([_OPENING, *listed]) if listed else ""


def _same_error(cache: sqlite3.Connection, text: str, work_of: dict[int, str]) -> dict[int, str]:
    query = "SELECT * FROM errors WHERE length(signature) >= ? AND instr(?, ' ' || signature || ' ') ORDER BY passed"
    rows = cache.execute(query, (_SHORTEST_ERROR, f" {signature(text)} ")).fetchall()
    times_met = Counter(error for _, error, _, _ in rows)
    found = {}
    for number, error, check, stored in rows:
        fact = "met the same error, with no pass on record"
        if check and (edited := json.loads(stored)):
            fact = f"met the same error; {code(check, 80)} passed after it edited {name_some(edited, 3)}"
        elif check:
            fact = f"met the same error; {code(check, 80)} then passed with no recorded edit"
        if number in work_of and times_met[error] <= _MOST_WORKS:
            found[number] = fact
    return found


def _same_subject(cache: sqlite3.Connection, task: str, work_of: dict[int, str]) -> dict[int, str]:
    """Find where a line of a request and a line of its reply hold most of the task's words between them."""
    wanted = set(terms(task))
    if not _LEAST_TERMS <= len(wanted) <= _MOST_TERMS:
        return {}
    most = max(int(_RARE_SHARE * len(work_of)), 2)
    uses = {}
    for term in sorted(wanted):
        counting = f"SELECT DISTINCT rowid >> {TURN_BITS} FROM turns WHERE turns MATCH ?"
        numbers = (number for (number,) in cache.execute(counting, (_spoken([term]),)) if number in work_of)
        uses[term] = len(list(islice(numbers, 3 * most)))  # Past that, every word weighs the same.
    weights = {term: math.log(1 + 3 * most / max(uses[term], 1)) for term in wanted}
    rare = [term for term in uses if 0 < uses[term] <= most]
    if not rare:
        return {}

    def held(*lines: Line) -> set[str]:
        return {term for term in wanted for line in lines if f" {term} " in line.terms}

    def share(*lines: Line) -> float:
        return sum(weights[term] for term in held(*lines)) / sum(weights.values())

    rows = cache.execute("SELECT rowid FROM turns WHERE turns MATCH ? ORDER BY rank", (_spoken(rare),))
    found: dict[int, str] = {}
    for rowid in [rowid for (rowid,) in rows if rowid >> TURN_BITS in work_of][:_CANDIDATES]:
        lines = [line for line in read_turn(cache, rowid)[1] if line.part != "ran" and held(line).intersection(rare)]
        best = max(lines, key=share, default=Line("", "", "", ""))
        other = max([best, *(line for line in lines if line.part != best.part)], key=partial(share, best))
        if len(held(best, other)) >= _LEAST_TERMS and share(best, other) >= _LEAST_SHARE:
            who = best.who.replace("You", "the user")
            found.setdefault(rowid >> TURN_BITS, f"{who} said {code(best.text, _QUOTE_BYTES)}")
    return found if len(found) <= _MOST_WORKS else {}


def _spoken(words: list[str]) -> str:
    """Return a query for any of these terms in the dialogue."""
    return "{asked said}: (" + " OR ".join(f'"{term}"' for term in words) + ")"


def _line(cache: sqlite3.Connection, record: Record, reader: Reader, number: int, fact: str) -> str:
    query = "SELECT entry, work FROM details JOIN sources USING (number) WHERE number = ?"
    for stored, work_id in cache.execute(query, (number,)).fetchall():
        entry = Entry(*json.loads(stored))
        if entry.source == "transcript":
            way = f"`harness-cli history --show {one_line(work_id, 100)}`"
        elif record.has(work_id):
            way = reader.way_to(Work(record.journal(work_id), []))
            if record.journal(work_id).is_copy:
                way = f"{COPIED} {way}"
        else:  # It has been deleted since the cache was brought up to date.
            return ""
        whose = "a teammate's " if entry.source == "import" else ""
        return f"- {age(time.time() - entry.updated)}, {whose}{code(entry.goal, 90)}: {fact}. {way}"
    return ""
