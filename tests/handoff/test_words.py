"""The person's words come first, and are cut by content."""

import random

import pytest

from context_harness.base.text import size
from context_harness.events import Event
from context_harness.handoff import cutting, words
from context_harness.session.conversations import Session

OPTIONS = "There are three ways.\n" + "".join(
    f"{number}. Use {name}: " + "it has its merits. " * 20 + "\n"
    for number, name in enumerate(["a cache", "a queue", "a lock"], 1)
)


def work_of(*items):
    """Each is a prompt, or a kind with a text."""
    events = [Event("prompt", text=item) if isinstance(item, str) else Event(*item[:1], **item[1]) for item in items]
    session = Session([event._replace(assistant="codex", conversation="one") for event in events])
    return session.follow(session.latest())


def said(work, room):
    return cutting.listed(words.messages_of(work), room, room // 2)


def reply(text):
    return "reply", {"text": text}


def test_the_lead_is_the_last_request_and_then_the_goal():
    lead = words.lead(work_of("build the wishlist page", "sort it by price", "continue"), 3000)

    assert 0 < lead.index("sort it by price") < lead.index("build the wishlist page")
    assert "continue" not in lead


@pytest.mark.parametrize("answer", ["option 2", "2", "let's do the second", "go with #2", "let's implement options 2"])
def test_picking_an_option_brings_that_option(answer):
    lead = words.lead(work_of("make the export faster", reply(OPTIONS), answer), 3000)

    assert "Use a queue" in lead
    assert "Use a cache" not in lead and "Use a lock" not in lead


@pytest.mark.parametrize("request_", ["revert last session", "delete the handoff", "不要继续", "继续但不要改测试"])
def test_a_request_that_only_sounds_like_continue_is_the_latest(request_):
    assert work_of("migrate the orders table", request_, "请继续", "ok, go on").current_request.text == request_


def test_a_yes_brings_its_proposal_also_long_after():
    work = work_of("make the export faster", reply("It is slow. Shall I drop the thumbnails?"), "yes", "now the import")

    assert "[2] yes [in answer to: It is slow. Shall I drop the thumbnails?]" in said(work, 3000)


def test_rules_outlast_acknowledgements_side_questions_and_pastes():
    paste = "".join(f"2026-01-02 10:00:{n % 60:02} ERROR worker={n} timed_out=1\n" for n in range(300))
    chatter = [item for n in range(40) for item in ("thanks", f"what is widget {n} for?", reply("It counts."))]
    work = work_of(
        "build the wishlist page",
        "never touch the billing tables",
        f"the import dies:\n{paste}and do not restart the worker",
        *chatter,
        "no, sort by price instead",
    )

    text = said(work, 600)

    kept = ["build the wishlist", "never touch the billing", "the import dies", "do not restart", "by price instead"]
    assert size(text) <= 600
    assert sorted(kept, key=text.index) == kept
    assert "thanks" not in text and "worker=150" not in text and cutting.CUT in text


@pytest.mark.parametrize(
    "rule",
    [
        "  The exporter must never write to the\n  billing tables, whatever happens.\n",
        "बिलिंग की तालिकाओं में कभी कुछ नहीं लिखना है\n",
    ],
)
def test_a_rule_amid_a_paste_is_no_paste_for_being_indented_or_in_another_script(rule):
    paste = "".join(f"    rows[{n}] = fetch({n});\n" for n in range(200))

    assert rule in said(work_of(f"the export dies:\n{paste}{rule}{paste}"), 600)


def test_work_that_began_with_a_plan_has_its_title_for_a_goal():
    plan = "plan", {"text": "# Add a wishlist\n1. Model", "data": {"approved": True}}

    work = work_of(plan, "make the heart red", "commit the heart")

    assert work.goal == "Add a wishlist"
    assert words.lead(work, 3000).endswith("The work began with:\n```\nAdd a wishlist\n```")


def test_a_remark_in_mid_turn_brings_what_was_agreed_and_not_the_step_it_broke_into():
    agreed = "make the export faster", reply("Shall I drop the thumbnails?"), "yes, all of them"

    lead = words.lead(work_of(*agreed, reply("Let me edit the exporter:"), "let's skip the logo"), 3000)

    assert "Shall I drop the thumbnails?" in lead and "Let me edit" not in lead


@pytest.mark.parametrize("answer", ["ok, but what happens to the thumbnails?", "1. cache\n2. no queue"])
def test_an_objection_or_a_list_of_answers_accepts_no_option(answer):
    assert "Use a cache" not in said(work_of("make the export faster", reply(OPTIONS + "Which?"), answer), 3000)


def test_a_cut_plan_has_no_fence_without_its_code():
    plan = "".join(f"## Step {n}\n```sh\n" + "run --all;\n" * 40 + "```\n" for n in range(5))

    text = cutting.outlined(plan, 120)

    assert "## Step 4" in text and "```" not in text


def test_dialog_answers_are_kept_and_a_rejected_plan_is_not():
    work = work_of(
        "build the wishlist page",
        ("answer", {"text": "SQLite", "data": {"question": "Which store?"}}),
        ("plan", {"text": "Rewrite it all in Elm", "data": {"approved": False}}),
        "keep React",
    )

    assert said(work, 3000).split("\n")[1:] == [
        "[2] [asked: Which store?] SQLite",
        "[3] [rejected the assistant's plan]",
        "[4] keep React",
    ]


def test_any_words_fit_their_room_and_are_quoted_truly():
    generator = random.Random(1)
    parts = ["never ", "fix the cart. ", "\n", "é漢", "x = f(1);", "```\n", "why? ", "    ", "word " * 30, "z" * 700]
    for _ in range(150):
        texts = ["cart " + "".join(generator.choices(parts, k=generator.randrange(40))) for _ in range(5)]
        room = generator.randrange(60, 3000)

        one = cutting.fitted(texts[0], room)

        assert size(one) <= room
        assert size(said(work_of(*texts), room)) <= room
        assert all("".join(piece.split()) in "".join(texts[0].split()) for piece in one.split(cutting.CUT))
