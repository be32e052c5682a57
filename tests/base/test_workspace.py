import os
import unicodedata

from context_harness.base.workspace import Workspace


def test_a_name_with_decomposed_accents_is_the_file_that_git_lists(folder):
    decomposed = unicodedata.normalize("NFD", "año.py")
    folder.write({"año.py": ""})
    if not (folder.root / decomposed).exists():  # as it does on macOS
        os.link(folder.root / "año.py", folder.root / decomposed)

    assert Workspace(str(folder.root)).relative(decomposed) == "año.py"


def test_a_root_in_another_letter_case_is_the_project_only_where_the_disk_says_so(folder):
    other = folder.root.with_name("SHOP")
    other.mkdir(exist_ok=True)

    expected = "cart.py" if other.samefile(folder.root) else None
    assert Workspace(str(folder.root)).relative(str(other / "cart.py")) == expected
