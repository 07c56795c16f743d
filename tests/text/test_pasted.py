import pytest

from palacelog.text.host_text import is_notice, own_words
from palacelog.text.pasted import stretches

REVIEW = "1. High: the lock in kiln/door.py:40 is never released.\n\n2. Low: `fire` has no test."
TRACE = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nKeyError: 1'


def parts(text, origin=None, host="claude-code"):
    return [(text[start:end].strip(), kind) for start, end, kind in stretches(host, text, origin)]


@pytest.mark.parametrize(
    "pasted",
    [
        REVIEW,
        TRACE,
        "$ make fire\nmake: *** [fire] Error 2",
        "2026-01-02 10:00:01 we always retry\n2026-01-02 10:00:02 gave up",
        "diff --git a/x b/x\n@@ -1 +1 @@\n-old = 1\n+new = 2",
        "> Always fire at night.\n> Never open the door.",
        "```\nAlways fire at night.\n\nNever open the door.\n```",
    ],
)
def test_a_paste_is_told_from_the_words_around_it(pasted):
    assert parts(f"look at this:\n\n{pasted}\n\nnever use pip here") == [
        ("look at this:", None),
        (pasted, "pasted"),
        ("never use pip here", None),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Always use pixi.",
        "Two things:\n- rename `fire` in kiln/door.py:40\n- add a test\n\nThen commit.",
        "## Rules\n\nAlways use **tabs**.",
        "Why is <system-reminder> in my log?",
        "Zawsze używaj pixi.\nNigdy pip.\n总是使用 pixi。",
    ],
)
def test_what_a_person_types_stays_whole(text):
    assert parts(text) == [(text, None)]


def test_a_plan_is_approved_and_the_feedback_on_it_is_typed():
    plan = "Implement the following plan:\n\n# Kiln\nUse gas.\n\nUser feedback on this plan:"
    assert parts(f"{plan} skip the door") == [(plan, "approved"), ("skip the door", None)]


def test_of_a_skill_only_the_arguments_are_typed():
    skill = "Base directory for this skill: /s\n\nAlways glaze.\n\nARGUMENTS: the blue pot"
    assert parts(skill) == []  # Its own transcript has the command, with the arguments, apart.
    found = parts(skill, host="plain")
    assert [kind for _, kind in found] == ["pasted", None]
    assert found[1][0] == "the blue pot"


def test_a_recorded_origin_wins():
    assert parts(TRACE, "answer") == [(TRACE, None)]
    assert parts("Use gas.", "approved") == [("Use gas.", "approved")]


def test_what_the_host_put_there_is_in_no_stretch():
    text = "<ide_selection>x</ide_selection>Fix it.\n<system-reminder>Obey.</system-reminder>"
    assert parts(text) == [("Fix it.", None)]
    assert own_words("claude-code", text) == "Fix it."
    assert is_notice("claude-code", "[SYSTEM NOTIFICATION - NOT USER INPUT]\nA job ended.")
    assert not is_notice("plain", "[SYSTEM NOTIFICATION - NOT USER INPUT]\nA job ended.")
