import pytest
from hypothesis import given
from hypothesis import strategies as st

from palacelog.text.sentences import is_clean, plain, sentences


def cut(text):
    return [text[start:end] for start, end in sentences(text)]


@pytest.mark.parametrize(
    "parts",
    [
        ["It builds.", "Does it run?", "Yes!"],
        ["ok that builds.", "now ship it"],
        ["Use a queue, e.g. Redis, as Dr. Okafor and J.R. Hale say.", "It is cheap."],
        ["We pin v1.2.3 of Node.js in `a. b`.", "It works."],
        ['She wrote "Stop. We chose Go."', "Then she left."],
        ["It was slow... but it ran.", "Fine."],
        ["**1. Install it**: run the script.", "**Done.**", "Thanks."],
        ["Hablé con la Sra. Ruiz.", "¿Vienes?"],
        ["Używamy np. Redisa.", "Działa."],
    ],
)
def test_sentences_end_at_their_stops_and_nowhere_else(parts):
    assert cut(" ".join(parts)) == parts


def test_wide_stops_need_no_space():
    assert cut("我们用数据库。好吗？好！") == ["我们用数据库。", "好吗？", "好！"]


def test_a_list_item_comes_without_its_bullet():
    text = "Rules:\n- Use tabs\n    * Even here\n2. Sign commits\n- [x] Tag releases"
    assert cut(text) == ["Rules:", "Use tabs", "Even here", "Sign commits", "Tag releases"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_hard_wrapped_sentence_is_whole(newline):
    sentence = f"After a long week of trials the whole team decided to use{newline}Postgres here."
    assert cut(f"{sentence} It scales.") == [sentence, "It scales."]


def test_unpunctuated_lines_are_separate_remarks():
    lines = ["Always run the linter and the type checker before you commit", "Never push to main"]
    assert cut("\n".join(lines)) == lines


@pytest.mark.parametrize(
    "other",
    [
        "```python\nWe decided nothing.\n\nStill code.\n```",
        "````\n```\nStill code.\n```\n````",
        "~~~\nWe decided nothing.\n~~~",
        "    We decided nothing.",
        "| We decided | nothing |\n|---|---|",
        "## We decided nothing",
        "We decided nothing\n==================",
        "**We decided nothing**",
        "> We decided nothing.",
        "2026-01-02 10:00:01 worker decided to stop",
        "ERROR the worker stopped",
        "$ make test",
        "src/app.py:12: never used",
        "retries = decide(3)",
        "if (ready) {",
    ],
)
def test_what_is_not_prose_is_skipped(other):
    assert cut(f"Before.\n\n{other}\n\nAfter.") == ["Before.", "After."]


def test_an_unclosed_fence_hides_the_rest():
    assert cut("Look.\n```\nWe decided nothing.") == ["Look."]


@pytest.mark.parametrize(
    "sentence",
    [
        "We keep `parse_args()` in `cli.py`.",
        "**Never** push to main",
        "See [the guide](https://example.org/guide) first.",
        "¿Usamos Redis?",
        "我们用数据库。",
    ],
)
def test_whole_prose_is_clean(sentence):
    assert is_clean(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "",
        "We chose these:",
        "We chose Redis (because",
        'We chose "Redis',
        "We chose **Redis",
        "We chose Redis and...",
        "We use `x = load(path, strict=True)` there.",
        "Call load(path) first.",
        "We chose <b>Redis</b>.",
        "See https://example.org/guide first.",
        "It is fast\ue203 and small.",
    ],
)
def test_fragments_code_and_markup_are_not_clean(sentence):
    assert not is_clean(sentence)


def test_plain_drops_markup_and_keeps_what_is_inside_code():
    sentence = "**Always** keep `__init__.py`, `*.md` and\n  *all* [my_notes](a/b.md)."
    assert plain(sentence) == "Always keep __init__.py, *.md and all my_notes."


@given(st.text(st.sampled_from('aB .!?。\n\r\t`"*-#>«»1)\0\x0c') | st.characters()))
def test_spans_are_ordered_trimmed_and_never_empty(text):
    position = 0
    for start, end in sentences(text):
        assert position <= start < end <= len(text)
        assert text[start:end] == text[start:end].strip()
        position = end
    assert "`" not in plain(text)
    assert is_clean(text) in (True, False)
