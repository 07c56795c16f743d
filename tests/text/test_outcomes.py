import pytest

from palacelog.text.headlines import MAX_LENGTH, around, headline, readable, shortened
from palacelog.text.outcomes import is_unfinished, outcome, plan_heading, question
from palacelog.text.reviews import review


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (
            "Done. All 212 tests pass. I've added a backoff to the photo uploader.",
            "Added a backoff to the photo uploader",
        ),
        (
            "Good catch — the uploader now doubles its delay after each timeout.\n\nWant more?",
            "The uploader now doubles its delay after each timeout",
        ),
        (
            "Here's the summary:\n\n- Replaced the crate counter with a database sequence",
            "Replaced the crate counter with a database sequence",
        ),
        (
            "I changed the scale so that it:\n- rounds to grams\n- rejects negative weights",
            "Changed the scale so that it: rounds to grams; rejects negative weights",
        ),
        (
            "Lint is clean.\n\n## Root cause\n\nThe label printer caches its template forever.",
            "Root cause: The label printer caches its template forever",
        ),
        (
            "Removed the unused tare field from [scale.py](/home/a/orchard/src/scale.py:12).",
            "Removed the unused tare field from scale.py",
        ),
    ],
)
def test_the_outcome_of_work_is_the_sentence_that_reports_it(reply, said):
    assert outcome(reply, acted=True).text == said


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Done.",
        "All 1,204 tests pass and lint is clean.",
        "Both fixed. Here's the summary:",
        "Yes, that's right.",
        "Let me check how the uploader handles timeouts.",
        "Should the uploader retry failed thumbnails as well?",
        "If you want, I can add a backoff to the photo uploader.",
        "```\nthe uploader retries every failed thumbnail\n```",
    ],
)
def test_a_verdict_a_check_a_next_step_or_an_offer_is_no_outcome(reply):
    assert outcome(reply, acted=True) is None


def test_an_answer_is_its_finding():
    reply = "Yes, exactly. The scale rounds each crate to whole grams before summing. See below."

    found = outcome(reply, acted=False, request="does the scale round crates?")

    assert found.text == "The scale rounds each crate to whole grams before summing"


@pytest.mark.parametrize(
    ("reply", "start"),
    [
        ("¡Listo! Añadí un reintento al cargador de fotos cuando expira la conexión.", "Añadí un"),
        ("Gotowe. Waga zaokrągla teraz każdą skrzynkę do pełnych gramów.", "Waga zaokrągla"),
        ("好的。上传器现在会在超时后自动重试三次。", "上传器现在"),
    ],
)
def test_another_language_gives_its_first_real_sentence(reply, start):
    assert outcome(reply, acted=True).text.startswith(start)


def test_a_long_sentence_ends_where_a_clause_does():
    point = "The uploader drops every photo that is larger than the proxy's request limit"
    reason = ", because " + "the proxy closes the connection early and " * 4 + "says nothing."

    assert shortened(point + reason) == point


def test_a_concession_is_never_kept_without_its_point():
    conceded = "The new layout of the packing module is " + "much " * 22 + "easier to read"
    point = "the weight check now runs after the crate has been sealed"

    assert shortened(f"{conceded}, but {point}.") == point


def test_a_sentence_with_no_place_to_end_shows_that_it_is_cut():
    title = headline("plum " * 100)

    assert title.endswith("...")
    assert len(title) <= MAX_LENGTH


def test_addresses_survive_where_deep_paths_lose_their_folders():
    text = "See `src/orchard/scale.py:40` and https://example.com/a/b/c.html"

    assert readable(text) == "See scale.py and https://example.com/a/b/c.html"


@pytest.mark.parametrize(
    "plan",
    [
        "# Plan: Retry failed uploads\n\n## Context\n\nThey time out.",
        "Implement the following plan:\n\n# Retry failed uploads — Implementation Plan\n",
        "## Context\n\nRetry failed uploads. They time out.",
    ],
)
def test_a_plan_is_called_by_its_heading_or_else_its_first_sentence(plan):
    assert plan_heading(plan) == "Retry failed uploads"


def test_a_review_has_findings_in_prose_or_in_json_that_is_cut_off():
    prose = "Findings:\n\n1. High: the retry loop never sleeps. It spins.\n2. **Low:** stale docs."
    cut = '{"findings": [{"title": "[P1] Sleep between \\"retries\\"", "body": "The lo'

    assert review(prose).findings == ["the retry loop never sleeps.", "stale docs."]
    assert review(cut).findings == ['Sleep between "retries"']
    assert review("No findings.").findings == []
    assert review("The retry loop sleeps for a second.") is None


def test_a_reply_may_lead_up_to_more_or_ask_first():
    assert is_unfinished("The tests pass. Now let me run the linter.")
    assert not is_unfinished("Added the backoff. Let me know if it helps.")
    assert question("Should the uploader retry thumbnails too?").startswith("Should the uploader")
    assert question("The uploader retries twice. Want more?") is None


def test_only_the_start_of_a_huge_reply_is_read():
    reply = "Done.\n" * 100_000 + "Added a backoff to the photo uploader."

    assert outcome(reply, acted=True) is None


def test_a_list_of_changes_is_told_by_its_first_few():
    reply = (
        "Done:\n\n- scale.py — added a tare button to the tray\n- Rounded crate weights to grams\n"
        "- Removed the unused serial driver\n- Renamed the label printer's queue"
    )

    assert outcome(reply, acted=True).text == (
        "Added a tare button to the tray; Rounded crate weights to grams; "
        "Removed the unused serial driver (+1 more change)"
    )


def test_the_sentence_whose_words_recur_in_the_turn_beats_a_side_remark():
    point = "The scale rounds each crate to whole grams before summing"
    reply = f"Yesterday's printout came from another warehouse's late night shift. {point}."
    context = "Checking how the scale rounds a crate to whole grams when summing. " * 8

    assert outcome(reply, acted=False).text.startswith("Yesterday")
    assert outcome(reply, acted=False, context=context).text == point


def test_a_lead_up_is_not_kept_without_what_it_leads_to():
    point = (
        "The prototype in the packing shed already proves the hard half: "
        "a crate can be weighed while the belt is moving"
    )
    reply = f"{point}, with {'very ' * 20}little drift."

    assert outcome(reply, acted=False).text == point


def test_a_long_sentence_is_cut_around_the_words_that_matter():
    sentence = (
        "I was thinking about it over the weekend and wonder if crates could be weighed twice"
    )

    assert around(sentence, ["crate", "twice"], 45).endswith("if crates could be weighed twice")
    assert around(sentence, [], 45).startswith("I was thinking")


def test_a_port_is_no_line_number():
    assert readable("It listens on localhost:8080") == "It listens on localhost:8080"
