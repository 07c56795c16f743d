import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palacelog.text.aaak import SPEC, Entry, render


def test_the_specification_is_brief():
    assert 300 < len(SPEC) < 900


def test_an_entry_is_one_line_with_the_fields_that_are_known():
    full = Entry("We chose the\nsmall model.", "ab12cd34", "2026-03-02T09:00:00Z", "decision", 1.0)
    lines = ["ab12cd34|2026-03-02|DECISION***|We chose small model", "PREF*|Tabs", "Tabs"]
    assert render([full, Entry("Tabs", None, None, "preference", 0.3), Entry("Tabs")]) == "\n".join(
        lines
    )
    assert render([]) == ""


def test_a_repeated_date_is_an_empty_field():
    entries = [
        Entry("x", id, date) for id, date in zip("abc", ["2026-03-02"] * 2 + [None], strict=True)
    ]
    assert render(entries) == "a|2026-03-02|x\nb||x\nc|x"


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("The cache is really not a problem.", "cache not problem"),
        (
            "It is not very fast, and we don't really care",
            "It not very fast, and we don't really care",
        ),
        ('Run `the a is` in order to see the "is a" error', 'Run `the a is` to see "is a" error'),
        (
            "The limit is 5 and a few tests in the_dir/a.py fail",
            "limit is 5 and a few tests in the_dir/a.py fail",
        ),
        ("Plan A beats the plan in The Hague", "Plan A beats plan in The Hague"),
        ("If a is set, the **whole** job takes 2**8 s", "If a is set, whole job takes 2**8 s"),
        ("Is that the cause? We think so", "Is that cause? We think so"),
    ],
)
def test_english_loses_only_what_carries_no_meaning(text, short):
    assert render([Entry(text)]) == short


@pytest.mark.parametrize(
    "text",
    [
        "Vamos a migrar a Postgres, no a MySQL.",
        "Elle a choisi Postgres il y a un an.",
        "To jest szybkie, a tamto wolne.",
        "Het is niet klaar of we wachten.",
        "Voy a ver the office con Ana.",
        "我们决定不用 Redis。",
    ],
)
def test_other_languages_stay_as_written(text):
    assert render([Entry(text)]) == text


def test_a_name_gets_a_code_only_when_that_pays():
    names = ["Priya Raman", "Kai", "billing-service", "Priscilla Okonkwo"]
    entries = [Entry("Kai saw Priya Raman's PRI fix in billing-service/x.py")] * 8
    legend, *lines = render([*entries, Entry("Priscilla Okonkwo left")], names).split("\n")
    assert legend == "KEY PRY=Priya Raman"
    assert lines[0] == "Kai saw PRY's PRI fix in billing-service/x.py"
    assert lines[-1] == "Priscilla Okonkwo left"


WORDS = "the a is are really The not no never don't 3 1.5 v2.0 retry_policy a.py the/a `a` we it."


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1), st.text())
def test_negations_numbers_and_identifiers_always_survive(words, anything):
    def essential(text):
        return re.findall(r"\b(?:not|no|never|don't)\b|\S*(?:[\d_/`]|\.py)\S*", text)

    text = " ".join(words)
    assert essential(render([Entry(text)])) == essential(text)
    assert len(render([Entry(anything, "id")], [anything]).splitlines()) == 1
