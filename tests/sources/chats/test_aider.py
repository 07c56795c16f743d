import re

import pytest

from tests.sources.chats.chat_samples import (
    aider,
    aider_prompt,
    aider_reply,
    calls,
    texts,
    turns,
    zipped,
)

NAME = "kiln/.aider.chat.history.md"
REPLY = "#### Plan\n\nCone six.\n\n#### Why  \n\n> It vitrifies.  \n\n# Cooling\n\n> Slowly."
SAID = [("user", "Which cone?\n\n    indented"), ("assistant", REPLY), ("user", "Thanks")]


def test_each_header_begins_a_dated_session_in_the_folder_of_the_file(read, tmp_path):
    history = aider(SAID) + aider([], "2026-03-03 08:00:00") + aider(SAID, "2026-07-09 15:30:00")
    first, second = read(history, NAME)
    assert [f"{chat.messages[-1].time:%F %R}" for chat in (first, second)] == [
        "2026-03-02 09:00",
        "2026-07-09 15:30",
    ]
    assert first.session != second.session
    assert first.cwd == str(tmp_path / "kiln")


def test_a_copy_elsewhere_names_no_project(read):
    assert [chat.cwd for chat in read(aider(SAID), "saved.md")] == [None]
    assert [chat.cwd for chat in read(zipped({NAME: aider(SAID)}))] == [None]


def test_a_reply_keeps_its_own_headings_and_quotes(read):
    assert turns(*read(aider(SAID))) == SAID


def test_an_editor_may_strip_the_spaces_at_the_ends_of_lines(read):
    def stripped(text):
        return re.sub(r"(?m) +$", "", text)

    assert turns(*read(stripped(aider(SAID)))) == [(role, stripped(text)) for role, text in SAID]


def test_a_prompt_may_follow_a_reply_that_was_interrupted(read):
    history = aider(SAID[:2]) + aider_prompt("More?") + "\nFirst,\n\n" + aider_prompt("Stop")
    assert texts(*read(history))[2:] == ["More?", "First,", "Stop"]


def test_commands_outputs_and_thinking_are_nobodys_words(read):
    history = "".join(
        [
            aider([("user", "/add alarm.py")]),
            "> Added alarm.py to the chat  \n",
            aider_prompt("/diff"),
            "> diff --git a/a b/a\n\n-old\n+new  \n",
            aider_prompt("<blank>"),
            aider_prompt("/ask Why twice?"),
            aider_prompt("Why twice?"),
            aider_reply("<thinking-content-7b>\n\nHm.\n\n</thinking-content-7b>\n\nTwo probes."),
        ]
    )
    assert turns(*read(history)) == [("user", "Why twice?"), ("assistant", "Two probes.")]


def test_edits_commits_and_commands_are_calls(read):
    done = ("Applied edit to alarm.py", "Commit 1a2b3c4 fix: one topic", "Running make")
    history = aider(SAID[:1]) + aider_reply("Done.", *done) + aider_prompt("/git status")
    assert [(call.name, *call.input.values()) for call in calls(*read(history))] == [
        ("edit", "alarm.py"),
        ("git_commit", "fix: one topic"),
        ("shell", "make"),
        ("shell", "git status"),
    ]


def test_a_reply_to_a_command_is_no_answer_to_the_prompt_before(read):
    [chat] = read(aider([*SAID[:2], ("user", "/test pytest"), ("assistant", "It fails.")]))
    assert [message.origin for message in chat.messages] == [None, None, "notice", None]


@pytest.mark.parametrize(
    "started", ["2 March 2026 09:00", "2026/03/02 9:00 AM", "2026-03-02T09:00"]
)
def test_another_spelling_of_the_date_changes_nothing(read, started):
    assert read(aider(SAID, started)) == read(aider(SAID))


def test_an_ambiguous_date_fails_only_its_session(read):
    bad, good = read(aider(SAID, "03/02/2026 09:00:00") + aider(SAID))
    assert bad.failed and bad.reason.startswith("line 2: the date '03/02/2026 09:00:00' is ambig")
    assert turns(good) == SAID
