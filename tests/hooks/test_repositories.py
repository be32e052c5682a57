"""A conversation that spans repositories: from a parent folder, or with a second root."""

import copy
import json
import shutil

import pytest
from support.hosts import Chat, faults

TASK = "charge the heron fee on both sides"


def beside(project, name):
    """Return another folder with the same HOME. Its hooks are those of `init --user`."""
    other = copy.copy(project)
    other.root = project.home / name
    other.root.mkdir(parents=True, exist_ok=True)
    other.run = lambda *words, **options: type(project).run(other, *words, *["--user"] * ("hook" in words), **options)
    return other


def repository(project, name):
    other = beside(project, name)
    other.git("init", "-q", "-b", "main")
    other.commit({"fee.py": "FEE = 4\n"})
    return other


@pytest.fixture
def parent(folder):
    return beside(folder, "acme")


@pytest.fixture
def api(parent):
    return repository(parent, "acme/api")


@pytest.fixture
def web(parent):
    return repository(parent, "acme/apps/web")


def work_in(project, *paths, host="claude-code", conversation="one"):
    chat = Chat(project, host, conversation)
    chat.prompt(TASK)
    for path in paths:
        chat.edit(path, "4", "5")
    return chat


def go_on(project, conversation="next"):
    return Chat(project, "codex", conversation).prompt("continue").context


def files_with(project, text):
    return [path for path in project.home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_continue_works_from_the_parent_and_from_each_repository(parent, api, web):
    chat = work_in(parent, "api/fee.py", "apps/web/fee.py")
    chat.after_command("cd api && pytest", "FAILED test_fee.py::test_egret\n1 failed", 1)
    chat.after_command("cd apps/web && pytest", "7 passed")
    chat.stop(last_assistant_message="One test is left.")
    chat.prompt("never round the fee")

    above, in_api, in_web = go_on(parent), go_on(api, "a"), go_on(web, "w")

    for told in (above, in_api, in_web):
        assert all(text in told for text in (TASK, "One test is left.", "never round the fee"))
    assert "**Edited:** apps/web/fee.py, api/fee.py" in above
    assert "**Edited:** fee.py (uncommitted)" in in_api
    assert "outside this work tree:** ../apps/web/fee.py" in in_api
    assert "outside this work tree:** ../../api/fee.py" in in_web
    assert ("test_egret" in in_api, "test_egret" in in_web) == (True, False)
    assert [event["core"] for event in api.journal() if event["kind"] == "command"] == ["pytest"]
    assert [event["text"] for event in api.journal() if event["kind"] == "prompt"].count(TASK) == 1
    assert faults(api) == faults(web) == []


def test_the_parent_is_never_written_to(parent, api):
    work_in(parent, "api/fee.py").stop(last_assistant_message="Done.")

    assert "FEE = 5" in Chat(parent, "codex").prompt("$harness the FEE is wrong").context
    assert TASK in parent.run("handoff").stdout
    parent.orchestrate("the FEE is wrong")
    parent.run("note", "mind the egret")

    assert [path.name for path in parent.root.iterdir()] == ["api"]
    assert api.git("status", "--porcelain", "--ignored") == " M fee.py\n"


def test_a_folder_without_repositories_is_not_recorded(parent):
    parent.write({"fee.py": "FEE = 4\n"})

    work_in(parent, "fee.py").stop()

    assert files_with(parent, "heron") == []


def test_a_repository_that_was_only_looked_at_gets_nothing(parent, api, web):
    chat = work_in(parent, "api/fee.py")
    chat.after("Read", {"file_path": str(web.root / "fee.py")})
    chat.after_command("cd apps/web && pytest", "7 passed")
    chat.prompt("and the egret fee", cwd=str(web.root))
    chat.stop()

    assert not (web.root / ".git/context-harness").exists()
    assert "egret" in go_on(api)


def test_later_words_in_one_repository_do_not_reach_the_other(parent, api, web):
    work_in(parent, "api/fee.py", "apps/web/fee.py").stop()
    chat = Chat(api, "codex", "two")
    chat.prompt("continue")
    chat.prompt("Zebra Bank wants it hidden")
    chat.stop(last_assistant_message="Hidden.")

    assert "Zebra" not in json.dumps(web.journal())
    assert "Zebra" in go_on(parent)


def test_an_opted_out_repository_gets_nothing_and_gives_no_text(parent, api, web):
    web.write({".context-harness/config.local.json": {"user_hooks": False}})
    api.write({".harnessignore": "plans.txt\n", "plans.txt": "sell to Zebra\n"})
    chat = work_in(parent, "api/fee.py")
    chat.edit("apps/web/fee.py", "4", "'stork'")
    chat.after_command("cat api/plans.txt", "sell to Zebra")
    chat.stop()

    assert not (web.root / ".git/context-harness").exists()
    assert files_with(parent, "stork") == [web.root / "fee.py"]
    assert files_with(parent, "Zebra") == [api.root / "plans.txt"]


def test_a_parent_of_opted_out_repositories_records_nothing(parent, api):
    api.write({".context-harness/config.local.json": {"user_hooks": False}})

    work_in(parent, "api/fee.py").stop()

    assert files_with(parent, "heron") == []


def test_continue_in_the_parent_takes_up_work_that_began_in_a_repository(parent, api, web):
    work_in(api, "fee.py").stop(last_assistant_message="Half done.")
    chat, env = Chat(parent, "claude-code", "two"), {"CLAUDE_PROJECT_DIR": str(parent.root)}

    told = chat.prompt("continue", env=env).context
    chat.send("SessionStart", source="resume", env=env)
    chat.prompt("and the egret fee", env=env)

    assert "Half done." in told
    assert f"start from `{api.root}`" in told
    assert "egret" in go_on(api)
    assert web.journal() == []


def test_an_edit_in_a_second_root_is_recorded_there(api, web):
    chat = work_in(api, "../apps/web/fee.py", "fee.py")
    chat.send("PostToolUse", cwd=str(web.root), tool_name="Bash", tool_input={"command": "pytest"}, tool_response={})
    chat.stop(last_assistant_message="Both are raised.")

    in_api, in_web = go_on(api), go_on(web, "w")

    assert "outside this work tree:** ../apps/web/fee.py" in in_api
    assert all(text in in_web for text in (TASK, "Both are raised.", "fee.py (uncommitted)", "../../api/fee.py"))
    assert [event["text"] for event in web.journal() if event["kind"] == "command"] == ["pytest"]


def test_continue_in_a_window_with_two_roots_finds_the_seconds_work(api, web):
    work_in(web, "fee.py").stop()

    answer = Chat(api, "cursor", "two").prompt("continue", workspace_roots=[str(api.root), str(web.root)])

    assert TASK in answer.context
    assert api.journal() == []


def test_continue_in_a_code_workspace_finds_the_second_folders_work(parent, api, web):
    work_in(web, "fee.py").stop()
    parent.write({"acme.code-workspace": {"folders": [{"path": "api"}, {"path": "apps/web"}]}})
    storage = api.home / ".config/Code/User/workspaceStorage/1f"
    api.write({storage / "workspace.json": {"workspace": (parent.root / "acme.code-workspace").as_uri()}})
    chat = {"session_id": "v", "transcript_path": str(storage / "GitHub.copilot-chat/transcripts/v.jsonl")}

    told = api.hook("copilot", {"hook_event_name": "UserPromptSubmit", "prompt": "continue", **chat}).stdout
    api.hook("copilot", {"hook_event_name": "UserPromptSubmit", "prompt": "and the egret fee", **chat})

    assert TASK in told
    assert (api.journal(), web.journal()[-1]["text"]) == ([], "and the egret fee")


@pytest.mark.parametrize("where", ["parent", "api"])
@pytest.mark.parametrize("what", ["--text", "--session"])
def test_forget_reaches_every_copy(parent, api, web, where, what):
    chat = work_in(parent, "api/fee.py", "apps/web/fee.py")
    chat.stop()
    unwanted = {"--text": "heron", "--session": api.json("status")["sessionId"]}[what]

    {"parent": parent, "api": api}[where].run("forget", what, unwanted, "--yes")
    chat.prompt("the heron again")

    assert files_with(parent, "heron") == []


@pytest.mark.parametrize("since", ["", "became a repository", "was deleted"])
def test_a_purge_reaches_every_copy(parent, api, since):
    work_in(parent, "api/fee.py").stop()
    if since == "became a repository":
        parent.git("init", "-q")
    elif since:
        for path in parent.root.rglob("*"):
            path.chmod(0o700)  # Windows does not delete git's read-only objects.
        shutil.rmtree(parent.root)

    beside(parent, ".").run("uninstall", "--user", "--purge")

    assert files_with(parent, "heron") == []


@pytest.fixture(params=["parent", "second root"])
def beside_web(request, parent, api, web):
    """A conversation that has `web` open, though it began elsewhere; its way there; and what its payloads add."""
    if request.param == "parent":
        return Chat(parent, "cursor"), "apps/web", {}
    return Chat(api, "cursor"), "../apps/web", {"workspace_roots": [str(api.root), str(web.root)]}


def test_an_open_repositorys_rules_are_told_once_and_without_a_number(beside_web, web):
    chat, way, roots = beside_web
    web.run("remember", "we use pnpm here")

    assert f"\n- In {way}: we use pnpm here" in chat.prompt(TASK, **roots).context
    assert "pnpm" not in chat.prompt("and the stork fee", **roots).context


def test_an_open_repositorys_rules_are_enforced_only_there(beside_web, web):
    chat, way, roots = beside_web
    web.run("remember", "we use pnpm here", "--deny", "npm install", "--protect", "/fee.py")
    chat.prompt(TASK, **roots)

    def command(line):
        return chat.send("beforeShellExecution", command=line, cwd=str(chat.project.root), **roots)

    tool, arguments = chat.edit_call(f"{way}/fee.py", "4", "5")
    edit = chat.send("preToolUse", tool_name=tool, tool_input=arguments, **roots)
    refused = [edit, command(f"cd {way} && npm install"), command(f"sed -i s/4/5/ {way}/fee.py")]
    allowed = [command(f"ls {way}; npm install"), command(f"cd {way} && pnpm install"), command("echo 1 >> fee.py")]

    assert [(answer.decision, "we use pnpm here" in answer.reason) for answer in refused] == [("deny", True)] * 3
    assert "deny" not in [answer.decision for answer in allowed]


def test_a_scripts_edit_is_recorded_in_the_repository_that_holds_it(parent, api, web):
    web.write({"by_hand.py": "MINE = 1\n"})
    chat = work_in(parent)
    chat.before_command("cd apps/web && python ../raise_fees.py")
    web.write({"fee.py": "FEE = 5\n"})
    chat.after_command("cd apps/web && python ../raise_fees.py", "done")
    chat.stop(last_assistant_message="The fee is raised.")

    told = go_on(web)

    assert TASK in told and "The fee is raised." in told
    assert [event["path"] for event in web.journal() if event["kind"] == "edit"] == ["fee.py"]
    assert TASK not in go_on(api, "a")


def test_the_card_in_a_parent_names_the_repositories_with_work_of_their_own(parent, api, web):
    work_in(web, "fee.py", conversation="inside")
    work_in(parent, "api/fee.py")

    card = Chat(parent, "codex", "new").prompt("please push the fixes").context

    assert "Work was also done in `apps/web` (just now). Run `harness-cli history` there" in card
