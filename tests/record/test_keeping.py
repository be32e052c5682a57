"""The record outlives what git does to a work tree, is never published, and holds one project's words only."""

import json
import os
import shutil
import subprocess
import sys

import pathspec
import pytest
from support.project import Project
from support.records import holders, listed, old_turn, write_old_journal
from support.work import CART, Chat, fix_the_cart, told

GOAL, SECRET = "the cart total crashes on an empty basket", "Zebra Bank wants the discount hidden"


def tree_of(project):
    return sorted(path for path in project.root.rglob("*") if ".git" not in path.parts)


def user_hook(project, event, **fields):
    payload = {"session_id": project.root.name, "hook_event_name": event, **fields}
    return project.hook("claude-code", payload, "--user").stdout


def test_hooks_write_nothing_in_the_tree(project):
    project.commit({"cart.py": CART})
    before = tree_of(project)

    Chat(project).prompt("/harness the cart total crashes")
    Chat(project).reply("It divides by zero.")

    assert "divides by zero" in told(Chat(project, "two", "codex").prompt("continue"))
    assert tree_of(project) == before


def test_after_init_the_root_gitignore_covers_every_file_with_a_prompt(project):
    project.commit({"cart.py": CART})
    project.run("init", "--assistant", "claude-code")
    Chat(project).prompt(f"/harness {SECRET}")
    project.run("run", "--", sys.executable, "-c", f"print({SECRET!r})")

    rules = pathspec.GitIgnoreSpec.from_lines(project.read(".gitignore").splitlines())  # all that Hatchling reads
    in_tree = [path.removeprefix("work/shop/") for path in holders(project, "Zebra") if "/.git/" not in path]
    assert in_tree == [".context-harness/active-bundle.md", ".context-harness/session.json"]
    assert all(map(rules.match_file, in_tree))


def test_doctor_warns_where_an_earlier_init_left_the_root_gitignore_open(project):
    project.run("init", "--assistant", "claude-code")
    assert "could publish" not in project.run("doctor").stdout

    (project.root / ".gitignore").unlink()

    assert "could publish" in project.run("doctor").stdout


def test_git_clean_keeps_the_record(project):
    fix_the_cart(project)
    project.run("handoff")

    project.git("clean", "-xffd")

    assert list(listed(project).values()) == [GOAL]


@pytest.mark.parametrize("set_up", ["no", "uncommitted", "committed"])
def test_a_stash_of_everything_pops_whatever_ran_in_between(project, set_up):
    project.commit({"mail.py": ""})
    if set_up == "committed":
        project.run("init", "--assistant", "claude-code")
    chat = fix_the_cart(project)
    if set_up == "uncommitted":
        project.run("init", "--assistant", "claude-code")
    project.orchestrate("fix the total")

    project.git("stash", "-a")
    chat.run("git stash -a", "Saved working directory")
    chat.prompt("/harness now try a clean build")
    chat.reply("It builds.")
    for command in (
        ["note", "it builds clean"],
        ["handoff"],
        ["status"],
        ["history"],
        ["orchestrate", "--prompt=cart"],
    ):
        project.run(*command)

    project.git("stash", "pop")
    assert listed(project, "builds clean")


def test_work_goes_on_in_a_new_work_tree_and_outlives_it(project):
    fix_the_cart(project).reply("It divides by zero.")
    project.commit()
    project.git("worktree", "add", "-q", "-b", "cards", "../cards")
    main, project.root = project.root, project.root.parent / "cards"
    chat = Chat(project, "two", "codex")

    assert "divides by zero" in told(chat.prompt("continue"))
    chat.prompt(SECRET)
    project.root = main
    project.git("worktree", "remove", "../cards")

    assert list(listed(project, "Zebra").values()) == [GOAL]


def test_an_id_never_comes_to_name_other_work(project):
    fix_the_cart(project)
    second = Chat(project, "two")
    second.prompt("send the newsletter weekly")
    second.edit("mail.py", "address", "recipient")
    Chat(project, "three").prompt("give the site a dark theme")
    before = listed(project)

    second.edit("cart.py", "total", "mean")
    second.reply("Done.")

    assert listed(project) == before


def test_a_conversations_words_and_rules_stay_with_the_project_it_began_in(project):
    project.configure(guards={"deny": ["npm publish"]})
    project.git("init", "-q", "library")
    chat, inside = Chat(project), str(project.root / "library")
    chat.prompt(GOAL)

    chat.send("UserPromptSubmit", prompt=SECRET, cwd=inside)
    answer = chat.send("PreToolUse", tool_name="Bash", tool_input={"command": "npm publish"}, cwd=inside)

    assert json.loads(answer)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert (len(listed(project, "Zebra")), listed(project, cwd="library")) == (1, {})


@pytest.mark.parametrize("then_git", [False, True])
@pytest.mark.parametrize("arrival", ["moved", "restored", "another user's", "without an owner"])
def test_a_journal_from_an_archive_is_not_taken_for_the_users(folder, arrival, then_git):
    folder.configure()
    Chat(folder).prompt(SECRET)
    Chat(folder).reply("Noted.")
    place = folder.root.parent / "elsewhere"
    folder.root = folder.root.rename(place) if arrival == "moved" else shutil.copytree(folder.root, place)
    if arrival == "another user's":
        shutil.rmtree(folder.home / ".local/state/context-harness")
    elif arrival == "without an owner":
        [journal] = folder.root.glob(".context-harness/journals/*")
        journal.write_text(journal.read_text().replace('"owner"', '"other"'))
    if then_git:
        folder.git("init", "-q")
    is_own = arrival in ("moved", "restored")

    card = told(Chat(folder, "two", "codex").prompt("hello there"))
    quoted = folder.run("remember", SECRET, env={"GEMINI_CLI": "1"}, exit_code=None)
    handoff = folder.run("handoff", "--session", "one").stdout

    assert SECRET in card and SECRET in handoff
    assert ("copied here" not in card, "copied here" not in handoff[:100], quoted.returncode == 0) == (is_own,) * 3


@pytest.mark.parametrize("hours_ago", [0, 5])
def test_an_old_journal_is_the_users_however_late_its_file_was_touched(project, hours_ago):
    write_old_journal(project.root, "20261229-042627865-9bf8bf28cd64", old_turn("one", SECRET), hours_ago)

    handoff = told(Chat(project, "two", "codex").prompt("continue"))

    assert (SECRET in handoff, "copied here" in handoff) == (True, False)


def test_a_dotfile_repository_joins_no_folders(folder):
    folder.git("init", "-q", str(folder.home))
    (folder.root.parent / "blog").mkdir()

    user_hook(folder, "UserPromptSubmit", prompt=SECRET)
    folder.run("note", SECRET)

    assert "Zebra" not in folder.run("handoff", cwd="../blog").stdout
    assert not (folder.home / ".git/context-harness").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_journal_that_cannot_be_read_is_told(project):
    fix_the_cart(project)
    [journal] = project.root.glob(".git/context-harness/journals/*")
    journal.chmod(0)
    # Root reads anything, unless it gives up that right.
    humble = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    payload = {
        "session_id": "two",
        "hook_event_name": "UserPromptSubmit",
        "cwd": str(project.root),
        "prompt": "continue",
    }

    line = [*humble, sys.executable, "-m", "context_harness", "hook", "--assistant", "codex"]
    done = subprocess.run(line, input=json.dumps(payload), env=project.env, capture_output=True, text=True)

    assert journal.name in json.loads(done.stdout)["systemMessage"]


def test_a_run_that_its_host_does_not_save_is_not_recorded(project):
    chat = Chat(project, "fleeting", "codex")

    chat.send("UserPromptSubmit", prompt=f"/harness {SECRET}", transcript_path=None, turn_id="1", model="m")
    chat.send("Stop", last_assistant_message=SECRET, transcript_path=None, turn_id="1", model="m")

    assert holders(project, "Zebra") == []


@pytest.mark.parametrize(
    "command",
    [
        "pushd src && cat plan.txt",
        "pushd docs; popd; cat src/plan.txt",
        "(cd docs && ls); cat src/plan.txt",
        "(cd src; head plan.txt)",
        "cd docs && cat ../src/plan.txt",
    ],
)
def test_an_ignored_files_text_stays_out_however_the_shell_got_there(project, command):
    project.commit({".harnessignore": "/src/plan.txt\n", "src/plan.txt": "", "docs/a.md": ""})

    Chat(project).run(command, "Project Okapi")

    assert [event["text"] for event in project.journal() if event["kind"] == "command"] == [command]
    assert holders(project, "Okapi") == []


def test_a_purge_leaves_no_word_in_any_work_tree(project):
    fix_the_cart(project).prompt(SECRET)
    project.git("worktree", "add", "-q", "-b", "side", "../side")
    for command in (
        ["handoff", "--session", "one"],
        ["history"],
        ["run", "--", "git", "log", "--format=tformat:Zebra"],
    ):
        project.run(*command, cwd="../side")
    project.write({"../side/.context-harness/sessions/old.jsonl": SECRET})

    project.run("uninstall", "--purge")

    assert holders(project, "Zebra") == []


def test_uninstalling_for_the_user_names_every_record_and_can_purge_them(tmp_path):
    projects = [Project(tmp_path, name) for name in ("shop", "blog")]
    projects[0].run("init", "--user", "--assistant", "claude-code")
    for project in projects:
        project.git("init", "-q")
        user_hook(project, "UserPromptSubmit", prompt=SECRET)

    printed = project.run("uninstall", "--user").stdout
    assert all(str(each.root / ".git/context-harness") in printed for each in projects), printed
    assert "harness-cli uninstall --user --purge" in printed
    assert not (project.home / ".local/state/context-harness/conversations").exists()

    project.run("uninstall", "--user", "--purge", "--dry-run")
    assert listed(project)
    project.run("uninstall", "--user", "--purge")
    assert holders(project, "Zebra") == []
    assert not list(project.home.glob(".local/state/context-harness/*"))


@pytest.mark.real
def test_work_follows_a_new_branch_in_a_reftable_repository(folder):
    assert "NEW_GIT" in os.environ, "Set NEW_GIT to the folder of git 2.45 or later, as .ci/run does."
    folder.env["PATH"] = os.environ["NEW_GIT"] + os.pathsep + folder.env["PATH"]
    folder.git("init", "-q", "-b", "main", "--ref-format=reftable")
    folder.commit()
    folder.git("checkout", "-q", "--orphan", "unrelated")
    folder.commit(message="Apart")
    folder.git("checkout", "-q", "main")
    fix_the_cart(folder)
    folder.commit()

    folder.git("checkout", "-q", "-b", "fix")
    assert "## Handoff" in told(Chat(folder, "two", "codex").prompt("continue"))
    assert [event["branch"] for event in folder.journal() if event["kind"] == "prompt"] == ["main", "fix"]

    folder.git("checkout", "-q", "unrelated")
    assert "## Handoff" not in Chat(folder, "three", "codex").prompt("continue")
