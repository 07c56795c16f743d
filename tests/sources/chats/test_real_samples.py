"""Captured chats, checked against the counts and phrases in their folder's README."""

import re
from pathlib import Path

import pytest

from palacelog.sources.chats.model import Conversation
from palacelog.sources.chats.reader import read_chats

EXAMPLES = Path(__file__).parents[3] / "examples" / "chats"

each_source = pytest.mark.parametrize(
    "source", ["claude-code", "codex", "gemini-cli", "claude-ai", "chatgpt", "slack"]
)


@pytest.fixture
def samples(data, source):
    """The name, the README's entry and the reader's results for every file of one source."""
    readme = (data / "chats" / "README.md").read_text(encoding="utf-8")
    entries = dict(re.findall(r"^### (\S+)\n((?:- .*\n?)+)", readme, re.MULTILINE))
    paths = sorted((data / "chats" / source).iterdir())
    assert paths
    return [(path.name, entries[path.name], list(read_chats(path))) for path in paths]


def messages(results):
    return [m for chat in results if isinstance(chat, Conversation) for m in chat.messages]


def number(entry, pattern):
    found = re.search(pattern, entry)
    return int(found[1]) if found else None


@each_source
def test_a_real_file_gives_its_human_turns(samples):
    for name, entry, results in samples:
        # An entry gives a second count where the file has a slash command, which is a turn here.
        expected = number(entry, r"(\d+) human turns if") or number(entry, r"Human turns: (\d+)")
        assert sum(m.role == "user" and m.text != "" for m in messages(results)) == expected, name


@each_source
def test_a_real_file_gives_its_replies(samples):
    for name, entry, results in samples:
        replies = [m for m in messages(results) if m.role == "assistant" and m.text]
        # A fork's entry counts its subagent's replies in; the others count the main thread alone.
        expected = number(entry, r"text turns: (\d+)") - (number(entry, r"Only (\d+) of") or 0)
        assert sum(m.speaker != "subagent" and not m.origin for m in replies) == expected, name


@each_source
def test_a_real_file_gives_its_phrases_to_the_right_side(samples):
    for name, entry, results in samples:
        phrases = re.findall(r'^- (User|Assistant): "(.+)"$', entry, re.MULTILINE)
        assert phrases, name
        for side, phrase in phrases:
            roles = ("user", "agent") if side == "User" else ("assistant",)
            assert any(phrase in m.text for m in messages(results) if m.role in roles), name


@each_source
def test_a_real_file_is_dated_and_understood_throughout(samples):
    for name, entry, results in samples:
        assert all(m.time for m in messages(results)), name
        assert not any(r.ignored if isinstance(r, Conversation) else r.failed for r in results)
        if expected := number(entry, r"(\d+) tool calls"):
            calls = [call for m in messages(results) for call in m.tools]
            assert sum(call.output is not None for call in calls) == expected, name


def test_the_examples_are_dated_chats_of_four_formats():
    chats = [chat for path in EXAMPLES.iterdir() for chat in read_chats(path)]
    assert {chat.format for chat in chats} == {"chatgpt", "claude-code", "plain", "transcript"}
    assert all(message.time for message in messages(chats))
