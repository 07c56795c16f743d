import json
import re

import pytest

from tests.sources.chats.chat_samples import (
    calls,
    cursor_line,
    cursor_rows,
    database,
    jsonl,
    turns,
)

GLOBAL = "User/globalStorage/state.vscdb"
ASKED = {"type": 1, "text": "Why?"}


def used(name, params, **more):
    call = {"name": name, "status": "completed", "params": json.dumps(params), "rawArgs": ""}
    return {"type": 2, "text": "", "toolFormerData": call | more}


def test_calls_keep_their_arguments_and_outcomes(read):
    failure = json.dumps({"output": "1 failed", "exitCodeV2": 1})
    bubbles = [
        ASKED,
        {
            "type": 2,
            "text": "",
            "thinking": {"text": "hm"},
            "toolFormerData": {"additionalData": {}},
        },
        used("run_terminal_command_v2", {"command": "pytest"}, result=failure),
        used("run_terminal_cmd", {}, rawArgs='{"command": "true"}', result='{"rejected": false}'),
        used("edit_file_v2", {"relativeWorkspacePath": "a.py"}, status="loading"),
    ]
    [chat] = read(database({"cursorDiskKV": cursor_rows(bubbles)}))
    assert [(call.input, call.output, call.failed) for call in calls(chat)] == [
        ({"command": "pytest"}, "1 failed", True),
        ({"command": "true"}, "", False),
        ({"relativeWorkspacePath": "a.py"}, None, False),
    ]
    assert turns(chat) == [("user", "Why?")]


def test_its_own_prompts_deleted_bubbles_and_unfinished_replies_are_told_apart(read):
    bubbles = [ASKED | {"isSimulatedMsg": True}, None, ASKED, {"type": 2, "text": "Beca"}]
    rows = cursor_rows(bubbles, status="generating", generatingBubbleIds=["b996"])
    [chat] = read(database({"cursorDiskKV": rows}))
    assert [message.origin for message in chat.messages] == ["notice", None]
    assert chat.ignored == {"a message that Cursor has deleted": 1}
    assert "no project" in chat.doubt


@pytest.mark.parametrize("place", ["workspace's list", "headers' table", "headers' key", "bubble"])
def test_the_project_is_found_wherever_a_version_keeps_it(read, place):
    uri, listed = "file:///c%3A/my%20work", {"allComposers": [{"composerId": "s1"}]}
    bubble = ASKED | {"workspaceUris": [uri] if place == "bubble" else []}
    tables = {"cursorDiskKV": cursor_rows([bubble])}
    read({"folder": uri}, "User/workspaceStorage/ab/workspace.json")
    if place == "workspace's list":
        own = database({"ItemTable": [{"key": "composer.composerData", "value": listed}]})
        read(own, "User/workspaceStorage/ab/state.vscdb")
    elif place == "headers' table":
        tables["composerHeaders"] = [{"composerId": "s1", "workspaceId": "ab"}]
    elif place == "headers' key":
        listed["allComposers"][0]["workspaceIdentifier"] = {"id": "ab"}
        tables["ItemTable"] = [{"key": "composer.composerHeaders", "value": listed}]
    [chat] = read(database(tables), GLOBAL)
    assert (chat.cwd, chat.doubt) == ("c:/my work", None)


def test_older_chats_have_their_bubbles_inside(read):
    inline = [{"key": "composerData:s1", "value": {"conversation": [ASKED]}}]
    tab = {
        "tabId": "s2",
        "bubbles": [{"type": "user", "text": "How?"}, {"type": "ai", "rawText": "So."}],
    }
    old = [{"key": "workbench.panel.aichat.view.aichat.chatdata", "value": {"tabs": [tab]}}]
    chats = read(database({"cursorDiskKV": inline, "ItemTable": old}))
    assert list(map(turns, chats)) == [[("user", "How?"), ("assistant", "So.")], [("user", "Why?")]]


def test_a_subagents_prompt_is_no_persons(read):
    rows = cursor_rows([ASKED], "child", subagentInfo={"parentComposerId": "s1"})
    [stored] = read(database({"cursorDiskKV": rows}))
    [written] = read(
        jsonl(cursor_line("user", "Why?")), "p/agent-transcripts/s1/subagents/child.jsonl"
    )
    for chat in (stored, written):
        assert (chat.session, chat.agent, turns(chat)) == ("s1", "child", [("agent", "Why?")])


def test_a_transcript_keeps_only_what_was_typed_and_said(read):
    def sent(text):
        return {"role": "user", "message": {"content": text}}

    [chat] = read(
        jsonl(
            sent("<available_subagent_types>\nexplore\n</available_subagent_types>"),
            sent("<open_files>a</open_files>\n<user_query>Is </user_query> a tag?</user_query>"),
            cursor_line("assistant", "Yes.\n\n[REDACTED]"),
            {"type": "turn_ended", "status": "success"},
            sent("<system_notification>done</system_notification>\n<user_query>Go on</user_query>"),
        )
    )
    assert [(message.origin, message.text) for message in chat.messages] == [
        (None, "Is </user_query> a tag?"),
        (None, "Yes."),
        ("notice", "Go on"),
    ]


@pytest.mark.parametrize(
    "stamp",
    [
        "Friday, May 8, 2026, 4:16 PM (UTC+5:30)",
        "Friday, May 8, 2026, 10:46\u202fAM (UTC)",
        "Friday, 8 May 2026, 03:46 (UTC-7)",
        "2026-05-08T10:46:00Z",
    ],
)
def test_a_transcripts_time_has_many_spellings(read, stamp):
    text = f"<timestamp>{stamp}</timestamp>\n<user_query>Why?</user_query>"
    [chat] = read(jsonl({"role": "user", "message": {"content": text}}))
    assert chat.messages[0].time.timestamp() == 1778237160


def test_a_transcripts_project_is_worked_out_from_its_folders_name(read, tmp_path):
    def project(path, *blocks):
        lines = jsonl(cursor_line("user", "Why?"), cursor_line("assistant", "So.", *blocks))
        slug = re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")
        [chat] = read(lines, f"projects/{slug}/agent-transcripts/s1/s1.jsonl")
        return chat.cwd, chat.is_cwd_guessed, bool(chat.doubt)

    here, gone = (tmp_path / "my" / "web.app").as_posix(), (tmp_path / "old-site").as_posix()
    (tmp_path / "my" / "web.app").mkdir(parents=True)
    call = {"type": "tool_use", "name": "Read", "input": {"path": "/gone/a_b/src/c.py"}}
    assert project(here) == (here, False, False)
    assert project("/gone/a_b", call) == ("/gone/a_b", False, False)
    assert project(gone) == (gone, True, True)
    assert project("/gone/a_b") == (None, True, True)
