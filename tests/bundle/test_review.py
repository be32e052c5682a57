import json
import re

import pytest
from support.hosts import Chat

from context_harness.bundle.changes import review_asked_for


@pytest.fixture
def branch(shop):
    """Two commits and an edit on `fees`, while main has moved on."""
    shop.git("switch", "-qc", "fees")
    shop.commit({"src/fees.py": "FEES = {'near': 4}\n"}, "Add the fees")
    shop.git("tag", "first")
    shop.commit({"src/mailer.py": "def send_newsletter(readers):\n    pass\n"}, "Stop the newsletter")
    shop.git("switch", "-q", "main")
    shop.commit({"src/search.py": "def search():\n    pass\n"}, "Add a search")
    shop.git("switch", "-q", "fees")
    shop.write({"src/fees.py": "FEES = {'near': 4}\nFAR = 19\n"})
    return shop


def test_a_review_holds_the_branch_and_the_uncommitted_work(branch):
    result = branch.orchestrate("review this branch before I open the PR")

    bundle = result["bundle"]
    assert "Branch `fees` since `main`: 2 commits and uncommitted work (2 files, +3 -2; `git diff " in bundle
    assert "src/fees.py +2 -0 (new)\nsrc/mailer.py +1 -2\n" in bundle
    assert re.search(r"\w+ Stop the newsletter\n\w+ Add the fees\n", bundle)
    assert "+FEES = {'near': 4}\n+FAR = 19" in bundle
    assert "search" not in bundle
    assert (result["snippets"], result["warnings"]) == ([], [])


def test_what_a_merge_brought_from_main_is_not_the_branchs(branch):
    branch.git("merge", "-q", "--no-edit", "main")

    assert "src/search.py" not in branch.orchestrate("review my branch")["bundle"]


def test_base_says_what_to_compare_with(branch):
    bundle = branch.orchestrate("write the release notes", "--base", "first")["bundle"]
    review = branch.orchestrate("review", "--base", "first")["bundle"]

    assert "since `first`: 1 commit and uncommitted work" in bundle
    assert "src/fees.py +1 -0\n" in review


@pytest.mark.parametrize("ref", ["nowhere", "--output=x", "main..fees", "main:src"])
def test_a_base_that_is_no_commit_is_refused(branch, ref):
    done = branch.run("orchestrate", "--prompt", "review", f"--base={ref}", exit_code=1)

    assert f'git knows no branch, tag or commit "{ref}"' in done.stderr


def test_the_words_can_narrow_a_review(branch):
    last = branch.orchestrate("review the last commit")["bundle"]
    uncommitted = branch.orchestrate("write a commit message")["bundle"]

    assert "Stop the newsletter (1 file, +1 -2; `git show`)" in last
    assert "Uncommitted (1 file, +1 -0;" in uncommitted


@pytest.mark.parametrize(
    ("task", "review"),
    [
        ("review", "branch"),
        ("write a PR description", "branch"),
        ("what does this branch do?", "branch"),
        ("review the login code for injection", ""),
        ("add a review page", ""),
        ("fix the branch picker", ""),
        ("Check why login fails on this branch", ""),
        ("What is causing the crash in my branch?", ""),
        ("Add an endpoint to create a PR", ""),
        ("Review how the workers work", ""),
        ("Review the changes since the last commit", "uncommitted"),
        ("review what Claude just did", "branch"),
        ("check what codex did", "branch"),
        ("review the Claude client for leaks", ""),
        ("is this ready to merge?", "branch"),
        ("any bugs in my changes?", "branch"),
        ("write tests for my changes", "branch"),
        ("what changed in the last 3 commits?", "since HEAD~3"),
        ("review my branch against release/2.0.", "since release/2.0"),
    ],
)
def test_only_a_task_about_the_change_is_a_review(task, review):
    assert review_asked_for(task, has_base=False) == review


def test_on_the_default_branch_a_review_is_of_what_is_not_pushed(shop):
    shop.git("update-ref", "refs/remotes/origin/main", "HEAD")
    shop.commit({"a.py": "a = 1\n"})
    shop.commit({"b.py": "b = 1\n"})

    assert "since `origin/main`: 2 commits (2 files" in shop.orchestrate("review my changes")["bundle"]


def test_every_file_of_a_large_change_is_named_with_its_size(shop):
    shop.git("switch", "-qc", "big")
    shop.commit({f"app/part{n % 9}/view{n}.py": f"value = {n}\n" * 50 for n in range(150)})
    shop.git("mv", "src/cart.py", "src/basket.py")

    bundle = shop.orchestrate("review my branch")["bundle"]

    assert [n for n in range(150) if f"view{n}.py +50 -0" not in bundle] == []
    assert "basket.py +0 -0 (renamed from src/cart.py)" in bundle
    assert "+value = " in bundle
    assert len(bundle.encode()) <= 10_000


def test_an_earlier_commit_of_the_branch_is_shown_where_it_bears_on_a_bug(branch):
    bundle = branch.orchestrate("send_newsletter no longer notifies readers")["bundle"]

    assert "Branch `fees` since `main`" in bundle
    assert "`src/mailer.py`, on this branch:" in bundle


def test_with_nothing_to_review_it_says_so(shop):
    assert "No change was found to review" in shop.orchestrate("review my changes")["bundle"]


@pytest.mark.parametrize("task", ["review the last commit", "review the last 3 commits"])
def test_a_first_commit_is_reviewed_when_it_is_asked_for(project, task):
    project.commit({"fees.py": "FEES = 4\n"}, "Start the shop")

    bundle = project.orchestrate(task)["bundle"]

    assert "Start the shop" in bundle
    assert "+FEES = 4" in bundle


def test_the_oldest_commit_of_a_shallow_clone_is_not_taken_for_the_first(shop):
    shop.commit({"src/fees.py": "FEES = 4\n"})
    shop.write({".git/shallow": shop.git("rev-parse", "HEAD").strip() + "\n"})

    assert "No change was found to review" in shop.orchestrate("review the last commit")["bundle"]


def test_a_review_counts_the_files_that_it_leaves_out(branch):
    branch.commit({".env": "MODE=live\n"})

    bundle = branch.orchestrate("review my branch")["bundle"]

    assert "Left out of the change: 1 file (secret," in bundle
    assert "MODE" not in bundle


def test_an_edit_to_the_assistants_instructions_is_reviewed(shop):
    shop.commit({"AGENTS.md": "Use tabs.\n"})
    shop.write({"AGENTS.md": "Use spaces.\n"})

    assert "-Use tabs.\n+Use spaces." in shop.orchestrate("write a commit message")["bundle"]


def test_a_clone_without_blobs_names_the_files_and_fetches_nothing(shop):
    shop.commit({"src/mailer.py": "def send_newsletter(readers):\n    pass\n"})
    shop.git("config", "uploadpack.allowfilter", "true")
    shop.git("clone", "-q", "--no-local", "--filter=blob:none", ".", "../partial")
    packs = shop.root.parent / "partial/.git/objects/pack"
    before = set(packs.iterdir())

    bundle = shop.orchestrate("review the last commit", cwd="../partial")["bundle"]

    assert "Some changes are missing, or only named. git diff-tree failed" in bundle
    assert "src/mailer.py (changed)" in bundle
    assert set(packs.iterdir()) == before


def test_no_terminal_escape_of_a_commit_or_a_file_is_printed(shop):
    shop.commit({"src/mailer.py": "# \x1b]0;title\x07 \x9b2J\n"}, "Mail \x1b[2J")

    output = shop.run("orchestrate", "--prompt", "review the last commit, and mailer.py").stdout

    assert "src/mailer.py" in output
    assert not re.search("[\x07\x1b\x9b]", output)


def test_a_commit_too_large_to_list_is_not_given_a_false_count(shop):
    shop.git("switch", "-qc", "data")
    shop.commit({"a.py": "discount = 1\n"} | {f"data/{'x' * 100}{n}.txt": "" for n in range(2000)})

    assert re.search(r"1 commit \(over 1,\d+ files", shop.orchestrate("the discount is wrong")["bundle"])


def test_a_review_with_a_subject_also_gets_the_code_that_it_names(branch):
    bundle = branch.orchestrate("review my branch: can it break the coupon discount?")["bundle"]

    assert "+FAR = 19" in bundle
    assert "def apply_discount" in bundle


def test_the_words_can_name_the_base(branch):
    named = branch.orchestrate("review my changes since first")["bundle"]
    unknown = branch.orchestrate("review my changes since yesterday")["bundle"]

    assert "since `first`: 1 commit and uncommitted work" in named
    assert "since `main`: 2 commits" in unknown


def test_with_nothing_uncommitted_it_says_that_the_last_commit_stands_in(shop):
    shop.commit({"src/fees.py": "FEES = 4\n"})

    bundle = shop.orchestrate("review changes since the last commit")["bundle"]

    assert "Nothing is uncommitted, so this shows the last commit." in bundle


def test_a_fault_on_this_branch_gets_both_the_code_and_the_change(branch):
    bundle = branch.orchestrate("Check why the coupon discount fails on this branch")["bundle"]

    assert "def apply_discount" in bundle
    assert "+FAR = 19" in bundle


@pytest.mark.parametrize("indent", [1, 2])
def test_a_notebooks_diff_is_of_its_cells_without_their_outputs(shop, indent):
    def notebook(code, output):
        outputs = [{"data": {"image/png": output * 20_000, "text/plain": [output, output]}}]
        return json.dumps({"cells": [{"cell_type": "code", "outputs": outputs, "source": [code]}]}, indent=indent)

    shop.commit({"churn.ipynb": notebook("rate = 1", "OLDER")})
    shop.write({"churn.ipynb": notebook("rate = 2", "NEWER")})

    bundle = shop.orchestrate("review my changes")["bundle"]

    assert re.search(r'- +"rate = 1"\n\+ +"rate = 2"', bundle)
    assert "NEWER" not in bundle


@pytest.fixture
def review(shop):
    """Review the edits of two assistants and of nobody known."""
    shop.commit({"src/tax.py": "TAX = 0\n", "src/fees.py": "FEES = 0\n", "src/map.py": "PAGES = 0\n"})
    claude, codex = Chat(shop, "claude-code"), Chat(shop, "codex", "two")
    claude.prompt("raise the tax and the fees")
    claude.edit("src/tax.py", "TAX = 0", "TAX = 8")
    claude.edit("src/fees.py", "FEES = 0", "FEES = 4")
    codex.prompt("add pages to the site map")
    codex.edit("src/map.py", "PAGES = 0", "PAGES = 2")
    shop.git("add", "src/tax.py")
    shop.git("commit", "-qm", "Add the tax")
    shop.write({"src/own.py": "MINE = 1\n"})
    return lambda task: shop.orchestrate(task)["bundle"]


def test_a_review_says_whose_change_each_file_is(review):
    bundle = review("review the changes")

    assert "src/fees.py +1 -1 by Claude Code\nsrc/map.py +1 -1 by Codex\nsrc/own.py +1 -0 (new)\n" in bundle
    assert "`src/map.py`, by Codex:\n" in bundle
    assert "`src/own.py`:\n" in bundle


def test_a_review_of_one_assistant_quotes_its_work_and_lists_the_rest(review):
    bundle = review("review what Claude just did")

    assert "+FEES = 4" in bundle
    assert "+PAGES" not in bundle
    assert "src/map.py +1 -1 by Codex" in bundle
    assert "but not in this change (see `git log -p`): `src/tax.py`." in bundle


def test_a_review_of_an_assistant_that_changed_nothing_says_so(review):
    assert "None of it is known to be by Cursor." in review("review cursor's changes")
