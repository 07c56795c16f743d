import pytest
from hypothesis import given
from hypothesis import strategies as st

from palacelog.models.llm import objects_in


@pytest.mark.parametrize(
    "reply",
    [
        '{"title": "A {b}", "done": ["c"]}',
        'Sure! Here\'s it:\n```json\n{"title": "A {b}", "done": ["c"]}\n```\nAnything else?',
        '<think>{"title": "no"}</think>{"title": "A {b}", "done": ["c"]}',
        "{'title': 'A {b}', 'done': ['c']}",
        '{title: "A {b}", done: [c]}',
        '{"title": "A {b}", // what it is\n "done": ["c",\n],\n}',
        '{"title": "A {b}", "done": ["c"}}',
        '{"title": "A {b}", "done": ["c", "cut off in the mid',
        '{"title": "A {b}", "done": ["c"], "more": ',
    ],
)
def test_an_object_is_found_in_a_sloppy_reply(reply):
    assert next(objects_in(reply)) == {"title": "A {b}", "done": ["c"]}


def test_headings_count_as_keys():
    assert list(objects_in("**Title**: A\nDone:\n- c")) == [{"Title": "A", "Done": ["c"]}]


@given(st.text(alphabet="{}[],:'\"\\/ \na1&*!?-%"))
def test_no_reply_raises(reply):
    assert all(isinstance(found, dict) for found in objects_in(reply))


def test_an_object_inside_a_wrapper_is_found():
    assert {"title": "A"} in objects_in('{"summary": {"title": "A"}}')


@pytest.mark.parametrize("opening", ["[", "{", '{"a":'])
def test_deep_nesting_loses_only_itself(opening):
    assert next(objects_in('{"title": "A", "more": ' + opening * 50_000))["title"] == "A"
