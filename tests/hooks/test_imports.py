import os
import pickle

import pytest
from support.hosts import HOSTS, Chat

from context_harness.base import hints

SLOW_IMPORTS = {
    *("click", "jinja2", "git", "pathspec", "requests", "charset_normalizer", "tree_sitter", "sqlite3", "pathlib"),
    *("dataclasses", "datetime", "hashlib", "shutil", "tempfile", "logging", "uuid", "typing"),
}
if os.name == "posix":  # Windows has no posix_spawn, so it needs these two to start git.
    SLOW_IMPORTS |= {"subprocess", "threading"}


class Ours(hints.NamedTuple):
    """A span."""

    start: int
    kind: hints.Literal["a", "b"] | None = None

    @property
    def following(self):
        return self._replace(start=self.start + 1)


def test_our_named_tuples_behave_as_the_standard_ones():
    span = Ours(1)

    assert (span.following, span._asdict()) == ((2, None), {"start": 1, "kind": None})
    assert (repr(span), Ours.__doc__) == ("Ours(start=1, kind=None)", "A span.")
    assert type(pickle.loads(pickle.dumps(span))) is Ours
    assert Ours(kind="a", start=2) == Ours(2, kind="a") == Ours._make([2, "a"])


@pytest.mark.parametrize(
    "mistake",
    [Ours, lambda: Ours(1, "a", 3), lambda: Ours(1, start=2), lambda: Ours(1, end=2), lambda: Ours(1)._replace(end=2)],
)
def test_our_named_tuples_refuse_wrong_fields(mistake):
    with pytest.raises((TypeError, KeyError)):
        mistake()


@pytest.mark.parametrize("host", HOSTS)
def test_the_quick_hooks_load_nothing_slow(shop, host):
    chat = Chat(shop, host)
    chat.prompt("fix the average price")  # A first prompt may have to look for saved conversations.
    shop.env = shop.env | {"PYTHONPROFILEIMPORTTIME": "1"}

    answers = [chat.prompt("go on"), chat.before_command("pytest | tail"), chat.after_command("pytest", "1 passed")]
    answers += [chat.stop(last_assistant_message="Done.")] if host != "kiro" else []  # Kiro's stop reads a transcript.

    loaded = {line.rpartition("|")[2].strip() for answer in answers for line in answer.done.stderr.splitlines()}
    assert "context_harness.hooks" in loaded
    assert loaded & SLOW_IMPORTS == set()
