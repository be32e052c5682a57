"""The real assistants, started in a plain folder that holds a repository."""

import copy

import pytest
from support.real import RealAssistant

pytestmark = pytest.mark.real


def test_work_that_began_in_the_parent_goes_on_there_and_in_the_repository(shop):
    parent = copy.copy(shop)
    parent.root = shop.root.parent
    shop.run("init", "--user", "--assistant", "claude-code", "--assistant", "codex")
    edit = {"file_path": str(shop.root / "README.md"), "old_string": "Shop", "new_string": "Store"}
    script = [{"tool": "Edit", "input": edit}, {"text": "The title is changed."}]

    RealAssistant(parent, "claude-code").ask("call it a store", script)

    for place, edited in ((parent, "shop/README.md"), (shop, "README.md (uncommitted)")):
        told = RealAssistant(place, "codex").ask("continue", [{"text": "Seen."}], "--skip-git-repo-check").sent()
        assert all(text in told for text in ("call it a store", "The title is changed.", f"**Edited:** {edited}"))
    assert [path.name for path in parent.root.iterdir()] == ["shop"]
