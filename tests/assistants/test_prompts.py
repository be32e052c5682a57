import random

import pytest

from context_harness.assistants.prompts import reported_events, user_words
from context_harness.events import JobEnd

WORDS = "keep the old rounding"
NOTICE = """<task-notification>
<task-id>b1</task-id>
<output-file>{file}</output-file>
<status>{status}</status>
<summary>Background command "echo exit code 7" {ending}</summary>
</task-notification>
Read the output file to retrieve the result: {file}"""


@pytest.mark.parametrize(
    "message",
    [
        NOTICE.format(file="/tmp/b1.output", status="failed", ending="failed with exit code 3"),
        '<teammate-message teammate_id="tester">\nAll green.\n</teammate-message>',
        "<never_seen_before>\nBuild 12 finished.\n</never_seen_before>",
        "<bash-input>ls</bash-input>",
        "<bash-stdout>a.py</bash-stdout><bash-stderr></bash-stderr>",
        "<scratchpad>\nNotes\n</scratchpad>\n<state_snapshot>\nSummary\n</state_snapshot>",
        "<command-name>/ide</command-name>\n <command-message>ide</command-message>\n <command-args></command-args>",
        "<command-name>/model</command-name>\n<command-args>opus</command-args>",
        "[SYSTEM NOTIFICATION - NOT USER INPUT]\nA job ended.",
        "[Request interrupted by user for tool use]",
        "[Image: source: /tmp/a.png]",
        "SubagentStop hook feedback:\nRun the tests.",
        "Base directory for this skill: /skills/review\n\n# Review",
        "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\na\n```",
        "[Context Harness] Not verified yet.",
    ],
)
def test_machine_text_is_not_the_persons(message):
    assert user_words(message) == ""


@pytest.mark.parametrize(
    "message",
    [
        "<system_instruction>\nHi.\n</system_instruction>\n\n<system-instruction>Rename.</system-instruction>{}",
        "<acme-preamble>\nYou are running inside Acme.\n</acme-preamble>\n{}",
        "<ide_opened_file>a.py</ide_opened_file>\n{} <acme_metadata>1</acme_metadata>",
        "<timestamp>Monday</timestamp>\n<open_files>a.py</open_files>\n<user_query>\n{}\n</user_query>",
        "<acme>\nYou are working inside Acme.\n</acme>\n<systemReminder>Be brief.</systemReminder>\n{}",
        "<browser_tab>/cart</browser_tab>\n\n## My request for Codex:\n{}",
        '<channel source="chat" user="dev">{}</channel>',
        "# Files mentioned by the user:\n\n## a.png: /tmp/a.png\n\n## My request for Codex:\n{}",
        "{}\n\nNote: The user's next message may contain a correction.",
        "[Request interrupted by user]\n{}",
        "Implement the following plan:\n\n# Plan\n\nUser feedback on this plan: {}",
        "\ufeff<system-reminder>\r\nBe brief.\r\n</system-reminder>\r\n{}\r\n",
    ],
)
def test_the_persons_words_survive_what_is_around_them(message):
    assert user_words(message.format(WORDS)) == WORDS


@pytest.mark.parametrize(
    "message",
    [
        "why is <system-reminder>x</system-reminder> in my log?",
        "<div>\n  <b>Total</b>\n</div>\nmake this bold",
        "<my-button>Pay</my-button>\nthis does not render",
        "<status-badge>Paid</status-badge>\nmake this green",
        "make this green:\n<StatusBadge>Paid</StatusBadge>",
        "<SystemStatus>Up</SystemStatus>",
        "<channel>\n<title>News</title>\n</channel>\nparse this feed",
        '<skill-context name="harness">\n<harness-task>fix it</harness-task>\n</skill-context>',
        "<ToolBar>\n  <Save />\n</ToolBar>\nadd undo",
        "<task>Fix the total</task>\n<acceptance_criteria>The user is charged once</acceptance_criteria>",
        "<rules>\nNever touch the migrations.\n</rules>\nFix the total",
        "<error_log>KeyError</error_log>\nwhy?",
        "parse this:\n```\n<task-notification>x</task-notification>\n```",
        "[lint] cart.py:3 unused import",
        "The user selected a date and the form crashed",
    ],
)
def test_the_persons_own_tags_and_pastes_stay(message):
    assert user_words(message) == message


def test_a_slash_command_is_given_as_typed():
    tags = "<command-message>x</command-message>\n<command-name>/{}</command-name>\n<command-args>{}</command-args>"

    assert user_words(tags.format("review", "")) == "/review"
    assert user_words(tags.format("compact", WORDS)) == f"/compact {WORDS}"


def test_a_plan_that_starts_a_fresh_conversation_is_an_approved_plan():
    ending = "If you need specific details from before exiting plan mode, read the transcript."

    [plan] = reported_events(f"Implement the following plan:\n\n# Plan\n\n1. Round\n\n{ending}")

    assert (plan.kind, plan.text, plan.approved) == ("plan", "# Plan\n\n1. Round", True)


@pytest.mark.parametrize(
    ("status", "ending", "exit_code", "data"),
    [
        ("completed", "completed (exit code 0)", 0, {}),
        ("failed", "failed with exit code 3", 3, {}),
        ("failed", "failed", None, {"failed": True}),
        ("killed", "was stopped", None, {"interrupted": True}),
    ],
)
def test_a_notice_gives_the_end_of_its_job(tmp_path, status, ending, exit_code, data):
    (tmp_path / "b1.output").write_bytes(b"1 failed\n")

    [end] = reported_events(NOTICE.format(file=tmp_path / "b1.output", status=status, ending=ending))

    assert end == JobEnd(output="1 failed\n", exit_code=exit_code, job="b1", **data)


def test_a_notice_reads_no_file_but_its_jobs_own(tmp_path):
    (tmp_path / "diary.txt").write_text("private")

    assert reported_events(NOTICE.format(file=tmp_path / "diary.txt", status="failed", ending=""))[0].output == ""


def test_words_before_any_mix_of_tags_are_never_lost():
    pieces = [
        "<ide_selection>",
        "</ide_selection>",
        "<user_query>",
        "</user_query>",
        "<a>",
        "</a>",
        "```",
        "\n",
        "<",
        " ",
    ]
    rng = random.Random(1)
    for _ in range(2000):
        assert user_words(WORDS + "".join(rng.choices(pieces, k=rng.randrange(12)))).startswith(WORDS)
