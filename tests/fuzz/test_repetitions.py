"""Shapes on which a quadratic reader would not finish."""

from palacelog.models.llm import objects_in
from palacelog.sources.chats.formats.antigravity_steps import messages_of
from tests.sources.chats.chat_samples import antigravity_step


def test_request_tags_that_never_close():
    text = "<USER_REQUEST>" * 50_000
    [message] = messages_of([antigravity_step(0, "USER_INPUT", text)])
    assert message.text == text


def test_a_reply_of_nothing_but_brackets():
    assert list(objects_in("[" * 50_000 + "{" * 1500)) == []
    assert list(objects_in("{" + "[," * 50_000)) == []
