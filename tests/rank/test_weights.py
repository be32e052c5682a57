"""Cases in which the signals disagree, so that the sizes of the weights decide. With every size 1, they fail."""

from context_harness import load_config
from context_harness.index.database import new_index
from context_harness.index.update import Update
from context_harness.rank.query import Query
from context_harness.rank.ranker import rank_files


def test_a_method_of_the_named_class_beats_a_larger_one_with_more_branches(project):
    cases = "".join(f"        elif item.kind == {n}:\n            item.total += {n}\n" for n in range(3))
    invoice = "class Invoice:\n    def apply(self, item):\n        item.total += item.fee\n"
    quote = f"class Quote:\n    def apply(self, item):\n        if item.fee:\n            pass\n{cases}"
    project.commit({"src/billing.py": f"{invoice}\n\n{quote}"})

    assert likeliest_line(project, "the Invoice total has the fee twice") == 2


def likeliest_line(project, task):
    config = load_config(str(project.root))
    index = new_index(":memory:")
    Update(index, config, None).apply()
    return rank_files(index, Query(index, task), 10, for_model=False).likely[0].passages[0].start
