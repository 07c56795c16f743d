import json

import pytest

from palacelog.sources.chats.reader import export_folder
from tests.sources.chats.chat_samples import texts, zipped

LISTS = {
    "users.json": [
        {"id": "U1", "name": "kai", "real_name": "Kai O", "profile": {"display_name": ""}},
        {"id": "U2", "name": "m", "profile": {"display_name": "Maya"}},
    ],
    "channels.json": [{"id": "C1", "name": "général"}],
    "dms.json": [{"id": "D1", "members": ["U1", "U2"]}],
}
DAY = "général/2026-03-02.json"


def said(text, ts="1772442000.000100", **more):
    return {"type": "message", "user": "U1", "ts": ts, "text": text} | more


def test_a_channel_is_one_conversation_with_names_and_threads_across_days(read):
    parent = "1772442000.000100"
    days = {
        DAY: [said("Q", thread_ts=parent), said("joined", "1772442001.0", subtype="channel_join")],
        "général/2026-03-03.json": [
            said("Built", "1772530001.000000", user=None, subtype="bot_message", username="CI"),
            said("A", "1772530000.000010", user="U2", thread_ts=parent),
            said("Hi", "1772530002.000000", user="U9", user_profile={"real_name": "Guest"}),
            said("edit", "1772530003.000000", subtype="message_changed"),
        ],
    }
    [chat] = read(zipped(LISTS | days))
    assert (chat.session, chat.title, chat.ignored) == ("C1", "général", {})
    assert [(m.id, m.role, m.speaker, m.thread) for m in chat.messages] == [
        (parent, "user", "Kai O", parent),
        ("1772530000.000010", "user", "Maya", parent),
        ("1772530001.000000", "assistant", "CI", None),
        ("1772530002.000000", "user", "Guest", None),
    ]


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (said("<@U2> <#C1> <!here> <!subteam^S1|@ops>"), "@Maya #général @here @ops"),
        (said("&lt;@U2&gt; &amp;lt;"), "<@U2> &lt;"),
        (said("<https://a.example/x|the plan>"), "the plan (https://a.example/x)"),
        (said("<https://a.example/f?t=xoxe-12-ab>"), "https://a.example/f"),
        (said("", attachments=[{"title": "Build", "text": "passed"}]), "Build\n\npassed"),
        (said("", blocks=[{"type": "section", "text": {"text": "From a block"}}]), "From a block"),
    ],
)
def test_markup_reads_as_it_was_shown(read, message, text):
    assert texts(read(zipped(LISTS | {DAY: [message]}))[0]) == [text]


def test_a_direct_message_is_named_after_its_members(read):
    [chat] = read(zipped(LISTS | {"D1/2026-03-02.json": [said("Hi")]}))
    assert (chat.session, chat.title) == ("D1", "Kai O, Maya")


def test_a_damaged_day_is_reported_and_the_other_days_are_read(read):
    cut = json.dumps([said("Lost", "1772000000.0"), said("Cut")])[:-9]
    skipped, chat = read(zipped(LISTS | {"général/2026-03-01.json": cut, DAY: [said("Hi")]}))
    assert (skipped.member, skipped.failed, texts(chat)) == (
        "général/2026-03-01.json",
        True,
        ["Hi"],
    )


def test_an_unzipped_export_reads_like_the_zip(read, tmp_path):
    members = LISTS | {DAY: [said("Hi")]}
    alone = [read(content, f"export/{name}") for name, content in members.items()]
    assert list(export_folder(tmp_path / "export")) == read(zipped(members))
    assert "whole export" in alone[-1][0].reason


def test_other_folders_are_no_export(read, tmp_path):
    assert export_folder(tmp_path / "missing") is None
    read([], "users.json")
    read([{"kilos": 4}], "harvest/2026-03-02.json")
    assert export_folder(tmp_path) is None
