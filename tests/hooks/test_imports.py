import pickle

from context_harness import hints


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
