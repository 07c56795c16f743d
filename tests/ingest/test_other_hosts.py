"""Mining the hosts that keep a conversation in a database, in several files, or without ids."""

import json
from itertools import permutations

import pytest

from palacelog.sources.chats import reader
from palacelog.sources.chats.formats import cline
from tests.sources.chats.chat_samples import (
    TABLES,
    WRITERS,
    cline_model,
    cline_user,
    cursor_line,
    cursor_rows,
    database,
    jsonl,
)
from tests.support import texts, write

SAID = [("user", "Why?"), ("assistant", "So."), ("user", "Why?"), ("assistant", "Still so.")]
FILES = {
    **{name: WRITERS[name] for name in ("cursor", "copilot-chat", "copilot-cli", "cline")},
    "cursor's database": lambda said: database(TABLES["cursor"](said)),
    "opencode": lambda said: database(TABLES["opencode"](said)),
}
TASK = "tasks/1772442000000/api_conversation_history.json"


def mine(palace, folder, files=None, **options):
    write(folder, files or {})
    return palace.mine(folder, mode="convos", **options)


@pytest.mark.parametrize("name", FILES)
def test_mining_again_adds_only_what_a_file_has_gained(palace, tmp_path, name):
    mine(palace, tmp_path / "in", {TASK: FILES[name](SAID[:3])})
    before = {drawer.id for drawer in palace.drawers()}
    assert mine(palace, tmp_path / "in", {TASK: FILES[name](SAID)}).messages == 1
    assert mine(palace, tmp_path / "in").events == 0
    assert {drawer.id for drawer in palace.drawers()} == before
    assert sorted(texts(palace.drawers())) == [
        "User: Why?\n\nAssistant: So.",
        "User: Why?\n\nAssistant: Still so.",
    ]


@pytest.mark.parametrize("order", list(permutations(["database", "transcript"])))
def test_cursors_two_files_make_one_conversation(palace, tmp_path, order):
    result = json.dumps({"output": "1 failed", "exitCode": 1})
    ran = {"name": "run_terminal_command_v2", "params": '{"command": "pytest"}', "result": result}
    bubbles = [
        {"type": 1, "text": "Why?"},
        {"type": 2, "toolFormerData": ran},
        {"type": 2, "text": "So."},
    ]
    rows = cursor_rows(bubbles, name="Tests", workspaceIdentifier={"uri": "file:///gone/orchard"})
    given = {"command": "pytest", "working_directory": "/gone/orchard"}
    lines = [
        cursor_line("user", "Why?"),
        cursor_line(
            "assistant", "[REDACTED]", {"type": "tool_use", "name": "Shell", "input": given}
        ),
        cursor_line("assistant", "So."),
    ]
    write(tmp_path / "database", {"state.vscdb": database({"cursorDiskKV": rows})})
    write(tmp_path / "transcript", {"gone-orchard/agent-transcripts/s1/s1.jsonl": jsonl(*lines)})
    for name in order:
        mine(palace, tmp_path / name)
    assert [mine(palace, tmp_path / name).events for name in order] == [0, 0]
    exchange, observation = palace.drawers()
    assert (exchange.text, exchange.wing) == ("User: Why?\n\nAssistant: So.", "orchard")
    assert [message.id for message in exchange.messages] == ["b999", "b997"]
    assert len(observation.work.commands) == 1 and "1 failed" in observation.text
    assert palace.session("s1").title == "Tests"


def test_a_chat_whose_project_is_a_guess_is_reported_or_else_withheld(palace, tmp_path, configure):
    files = {"gone-client-api/agent-transcripts/s1/s1.jsonl": WRITERS["cursor"](SAID)}
    [notice] = mine(palace, tmp_path / "in", files, dry_run=True).notices
    assert "gone-client-api" in notice
    configure(exclude_projects=["client"])
    with type(palace)(palace.path) as restricted:
        [skipped] = mine(restricted, tmp_path / "in").skipped
        assert "may be excluded" in skipped.reason
        assert restricted.drawers() == []


@pytest.fixture
def misread(palace, tmp_path, monkeypatch):
    """Mines a Cline task as the releases without its reader did, and gives the drawers."""

    def misread(**options):
        task = [cline_user("<task>\nWhy? <private>Kai</private>\n</task>"), cline_model("So.")]
        with monkeypatch.context() as patch:
            patch.setattr(
                reader, "FORMATS", [f for f in reader.FORMATS if f.read is not cline.read]
            )
            mine(palace, tmp_path / "in", {TASK: json.dumps(task)}, **options)
        return palace.drawers()

    return misread


@pytest.mark.parametrize(("stated", "wing"), [(None, "orchard"), ("notes", "notes")])
def test_a_misread_task_is_replaced_and_its_ids_resolve(palace, tmp_path, misread, stated, wing):
    [old] = misread(wing=stated)
    assert "environment_details" in old.text
    mine(palace, tmp_path / "in")
    assert mine(palace, tmp_path / "in").events == 0
    [new] = palace.drawers()
    assert (new.text.split(), new.wing) == (["User:", "Why?", "Assistant:", "So."], wing)
    assert palace.drawer(old.id).text == old.text


@pytest.mark.parametrize("verb", ["forget", "purge"])
def test_what_was_hidden_of_a_misread_task_does_not_come_back(palace, tmp_path, misread, verb):
    [old] = misread()
    getattr(palace, verb)([old.id])
    [skipped] = mine(palace, tmp_path / "in").skipped
    assert "plain list" in skipped.reason
    assert palace.drawers() == []
