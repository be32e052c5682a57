"""The real assistants under `sculpt`, judged by what their scripted model receives."""

import json
import shlex
from itertools import pairwise
from pathlib import Path

import pytest
from support.real import RealAssistant
from support.real.dialects import history

pytestmark = pytest.mark.real
ENDLESS = [{"shell": "echo step {turn}", "forever": True}]
FAILING = {"shell": "echo AssertionError; exit 1"}


@pytest.fixture(params=["claude-code", "codex", "gemini"])
def assistant(request, project):
    project.commit({"cart.py": "total = 1\n", "notes.txt": "mine\n"})
    return RealAssistant(project, request.param)


def sculpt(assistant, script, *arguments, **options):
    words = ("sculpt", "--prompt", "fix the cart", "--assistant", assistant.name, "--json", *arguments)
    words += ("--", "--yolo") if assistant.name == "gemini" else ()  # Its allow list refuses redirections.
    run = assistant.harness(*words, script=script, linger=2, **options)
    assert "sculpt" not in json.dumps(run.requests).lower()
    assert run.strays == []
    return run, json.loads(run.stdout)


def resume(assistant, report):
    words = shlex.split(report["resume"])[1:]
    return assistant.ask("go on", [], *words)


def without_cache_marks(request):
    return json.loads(
        json.dumps(history(request)), object_hook=lambda item: {k: v for k, v in item.items() if k != "cache_control"}
    )


def test_old_output_is_hidden_in_one_batch_and_the_prefix_is_otherwise_untouched(assistant):
    script = [{"shell": "seq -f 'row-%g of the long listing' 900"}, *({"shell": f"echo step {n}"} for n in range(7))]

    run, report = sculpt(assistant, script)

    assert (report["outcome"], report["actions"]["rewrite_context"]) == ("unverified", 1)
    assert report["actions"]["pass_through"] >= 3
    assert "row-450 of" in run.sent(1)
    assert "row-450 of" not in run.sent()
    assert "Rerun the command" in run.sent()
    assert "fix the cart" in run.sent()
    assert not any(
        notice in run.sent()
        for notice in ("[Request interrupted", "<turn_aborted>", "No response requested", "was interrupted before")
    )
    sent = [without_cache_marks(request) for request in run.requests]
    broken = [before[:-1] != after[: len(before) - 1] for before, after in pairwise(sent)]
    assert broken.count(True) == 1


def test_a_rollback_forgets_the_wrong_path_and_restores_only_the_runs_files(assistant, project):
    project.write({"notes.txt": "staged\n"})
    project.git("add", "notes.txt")
    project.write({"notes.txt": "unstaged\n"})
    wrong = [{"shell": f"echo WRONG-{n} >> cart.py; touch extra.py"} for n in range(2)]
    script = [{"shell": "echo good > kept.py"}, FAILING, wrong[0], FAILING, wrong[1], FAILING, {"shell": "true"}]
    answers = [{"action": "rollback", "turn": 1, "note": "The fault is in tax.py."}, {"action": "pass_through"}]

    run, report = sculpt(assistant, script, "--outer", "ollama", outer=answers)

    assert report["actions"]["rollback"] == 1
    assert "The fault is in tax.py." in run.sent()
    assert "kept.py" in run.sent()
    assert "WRONG" not in run.sent()
    assert (project.read("cart.py"), project.read("kept.py")) == ("total = 1\n", "good\n")
    assert not (project.root / "extra.py").exists()
    assert (project.read("notes.txt"), project.git("show", ":notes.txt")) == ("unstaged\n", "staged\n")
    ref = project.git("for-each-ref", "--format=%(refname)", "refs/context-harness").strip()
    assert "+WRONG-1" in project.git("show", ref)


def test_a_false_claim_of_done_is_corrected_and_a_passing_check_ends_the_run(assistant, project):
    script = [{"text": "All fixed."}, {"shell": "touch fixed"}, *ENDLESS]

    run, report = sculpt(assistant, script, "--check", "echo 'total is off'; test -f fixed")

    assert "total is off" in run.sent(1)
    assert (report["outcome"], report["actions"]["terminate"]) == ("done", 1)
    assert len(run.requests) <= 4
    decisions = [event["action"] for event in project.journal() if event["kind"] == "decision"]
    assert decisions == ["rewrite_context", "terminate"]


def test_a_loop_gets_one_lesson_and_then_ends_as_stuck(assistant):
    run, report = sculpt(assistant, [FAILING | {"forever": True}], exit_code=1)

    assert (report["outcome"], report["actions"]["rollback"]) == ("stuck", 1)
    assert "failed in the same way" in run.sent()


def test_the_turn_limit_ends_an_endless_run(assistant):
    run, report = sculpt(assistant, ENDLESS, "--max-turns", "3", exit_code=1)

    assert report["outcome"] == "max_turns"
    assert 3 <= len(run.requests) <= 5


def test_the_cost_limit_ends_an_endless_run(assistant, project):
    project.configure(sculpt={"input_price": 4, "output_price": 20})

    _, report = sculpt(assistant, [ENDLESS[0] | {"input_tokens": 25_000}], "--max-cost", "0.25", exit_code=1)

    assert report["outcome"] == "max_cost"
    assert 0.25 <= report["cost"]["inner"] < 0.55
    assert ("as the assistant reports" if assistant.name == "claude-code" else "configured prices") in report["limits"]


def test_without_prices_a_token_limit_applies_and_is_named(project):
    project.configure(sculpt={"max_tokens": 30_000})

    _, report = sculpt(RealAssistant(project, "codex"), ENDLESS, exit_code=1)

    assert report["outcome"] == "max_tokens"
    assert "30,000 tokens" in report["limits"]


def test_ctrl_c_leaves_a_resumable_conversation_and_a_handoff(assistant, project):
    script = [{"shell": "echo 'total = 2' > cart.py; echo FIRST-$((6*7))"}, {"shell": "sleep 600", "signal": "SIGINT"}]

    _, report = sculpt(assistant, script, exit_code=1)

    assert report["outcome"] == "interrupted"
    assert "FIRST-42" in resume(assistant, report).sent()
    bundle = project.json("handoff")["bundle"]
    assert "fix the cart" in bundle
    assert "cart.py" in bundle


def test_a_refusal_by_the_service_is_reported(assistant):
    script = [{"shell": "true"}, {"status": 400, "error": "Your usage limit is spent", "forever": True}]

    run, report = sculpt(assistant, script, exit_code=1)

    assert report["outcome"] == "failed"
    assert "usage limit" in run.stderr
    assert Path(report["transcript"]).is_file()


def test_a_crash_leaves_no_command_running(project):
    _, report = sculpt(RealAssistant(project, "codex"), [{"shell": "sleep 600 & kill -9 $PPID; wait"}], exit_code=1)

    assert report["outcome"] == "failed"


def test_killing_sculpt_itself_ends_the_assistant(project):
    script = [{"shell": "true"}, {"shell": "true", "signal": "SIGKILL"}, *ENDLESS]
    words = ("sculpt", "--prompt", "fix the cart", "--assistant", "codex")

    run = RealAssistant(project, "codex").harness(*words, script=script, exit_code=-9, linger=20)

    assert run.strays == []


def test_the_newest_conversation_resumes_leaner_and_the_original_is_unchanged(assistant, project):
    script = [{"shell": "seq -f 'row-%g of the listing' 100"}, *({"shell": f"echo step {n}"} for n in range(3))]
    assistant.ask("fix the cart", script)
    saved = {path: path.read_bytes() for path in project.home.glob(".*/**/*.jsonl")}

    report = project.json("sculpt")
    resumed = resume(assistant, report)

    assert Path(report["transcript"]) not in saved
    assert {path: path.read_bytes() for path in saved} == saved
    assert "row-50 of" not in resumed.sent()
    assert all(text in resumed.sent() for text in ("fix the cart", "[Hidden: ", "step 2", "go on"))
    project.run("handoff")
    assert [stint["commands"] for stint in project.json("status")["timeline"]] == [4]
