"""Files that hold several conversations, read whole and cut into pieces."""

import pytest

from palacelog.sources.chats.model import Skipped
from palacelog.sources.chats.reader import read_chats
from palacelog.sources.chats.split import split_file
from tests.sources.chats.chat_samples import claude_line, jsonl, texts, turns

PEARS = "User: Pears?\n\nAssistant: Ripe.\n\nUser: Sure?\n\nAssistant: Yes, très sûr.\n\n"
FIGS = "User: Figs?\n\nAssistant: Green.\n\nUser: When?\n\nAssistant: In May.\n"
BOX = """\
╭─── Claude Code v2.1.121 ─────────────╮
│     Welcome back Kai!   │ Tips       │
│      ~/code/orchard     │ /help      │
╰──────────────────────────────────────╯

❯ /clear
  ⎿  (no content)

❯ Why is the build
  slow?

  Read 2 files (ctrl+o to expand)

⏺ Bash(make -n)
  ⎿  ```sh
     … +3 lines (ctrl+o to expand)

⏺ It compiles twice.

  > Once is enough.
  ⎿  Interrupted by user

✻ Worked for 4s

"""
LOGO = """\
 ▐▛███▜▌   Claude Code v2.0.40
▝▜█████▛▘  Sonnet · Claude Pro
  ▘▘ ▝▝    C:\\code\\shop

> Add a cart

● Done:
  ```
  cart()
  ```
"""
WELCOME = """\
╭──────────────────────────────╮
│ ✻ Welcome to Claude Code!    │
│   /help for help             │
│   cwd: /srv/garden           │
╰──────────────────────────────╯

> Water it

⏺ Watered.
"""


def rollout(thread, text, *ancestors):
    parent = {"forked_from_id": ancestors[0]} if ancestors else {}
    headers = [{"id": thread, **parent}, *({"id": one} for one in ancestors)]
    said = {"type": "event_msg", "payload": {"type": "user_message", "message": text}}
    return jsonl(*({"type": "session_meta", "payload": header} for header in headers), said)


def gemini(session, text):
    header = {"sessionId": session, "projectHash": "p"}
    return jsonl(header, {"id": "1", "type": "user", "content": text}, {"$set": {"summary": text}})


def claude(session, text):
    summary = {"type": "summary", "summary": text, "leafUuid": session}
    return jsonl(summary, claude_line("user", session, text, sessionId=session))


JOINED = {
    "titles": [f"# Pears\n\n{PEARS}", f"---\n\n# Figs\nDate: 2026-03-02\n\n{FIGS}"],
    "numbered": [f"=== Session 1 ===\n{PEARS}", f"=== Session 2 ===\n{FIGS}"],
    "headings": [f"## Conversation 1: pears\n{PEARS}", f"## Conversation 2: figs\n{FIGS}"],
    "heavy rule": ["User: A?\nAssistant: B.\n", "==========\nUser: C?\nAssistant: D.\n"],
    "light rule": [PEARS, f"---\n\n{FIGS}"],
    "two styles": [f"# Pears\n{PEARS}", "# Figs\n\n## User\nFigs?\n\n## Assistant\nGreen.\n"],
    "quotes": ["# A\n\n> Pears?\n\nRipe.\n\n", "# B\n\n> Figs?\n\nGreen.\n"],
    "names": [
        "==> a.txt <==\nKai: Pears today?\nMaya: Not yet.\nKai: All right.\n\n",
        "==> b.txt <==\nZoë: Figs today?\nAna: Not yet.\nZoë: All right.\n",
    ],
    "terminal": [BOX, LOGO, WELCOME],
    "text, then terminal": [PEARS, LOGO],
    "claude code": [claude("a", "Pears"), claude("b", "Figs")],
    "codex": [rollout("b", "Figs", "a"), rollout("a", "Pears"), rollout("c", "Plums")],
    "gemini": [gemini("a", "Pears"), gemini("b", "Figs")],
    "three hosts": [gemini("a", "Pears"), claude("b", "Figs"), rollout("c", "Plums")],
    "logs without last breaks": [
        claude("a", "é").strip(),
        rollout("b", "}{").strip(),
        gemini("c", "c"),
    ],
    "terminal without last breaks": [BOX.rstrip(), LOGO.rstrip(), BOX],
    "plain": [jsonl({"session": name, "text": name}) for name in "ab"],
    "wrapped": [jsonl({"messages": [{"role": "user", "content": name}]}) for name in "ab"],
}


@pytest.fixture
def split(tmp_path):
    def split(content):
        (tmp_path / "all").write_bytes(content if isinstance(content, bytes) else content.encode())
        found = split_file(tmp_path / "all")
        return found if isinstance(found, Skipped) else [piece.content for piece in found]

    return split


@pytest.mark.parametrize("kind", JOINED)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_joined_files_come_apart_as_they_were(read, split, kind, encoding, newline):
    files = [one.replace("\n", newline) for one in JOINED[kind]]
    whole, pieces = "".join(files).encode(encoding), [one.encode(encoding) for one in files]
    assert split(whole) == pieces
    assert read(whole) == [chat for piece in pieces for chat in read(piece)]
    assert {split(piece) for piece in pieces} == {Skipped("a single conversation")}


@pytest.mark.parametrize(
    "text",
    [
        f"{PEARS}{FIGS}",
        "User: A?\nAssistant: B.\n\n---\n\nUser: C?\nAssistant: D.\n\n---\n\nUser: E?\nAI: F.\n",
        "# T\n\nUser: A title?\n\nAssistant:\n# Pears\n\nUser: Good.\n\nAssistant: Thanks.\n",
        f"# T\n\n{PEARS}# Steps\n\nPick them.\n\n{FIGS}",
        f"{PEARS}# Steps\n\n{FIGS}",
        f"{PEARS}```\n=== Session 2 ===\nUser: x\nAssistant: y\n```\n{FIGS}",
        f"{PEARS}Plan:\nSession 1: rest\nSession 2: run\n\n{FIGS}",
        f"{PEARS}=== Session 2 ===\nUser: Anyone there?\n",
        LOGO + LOGO.replace("> Add", "ctrl+e to show 12 previous messages\n\n> Add"),
    ],
)
def test_one_conversation_is_not_cut(split, text):
    assert split(text) == Skipped("a single conversation")


def test_a_terminal_export_gives_prompts_replies_and_the_folder(read):
    box, logo, welcome = read(f"$ claude\n{BOX}{LOGO}{WELCOME}")
    assert turns(box) == [
        ("user", "Why is the build\nslow?"),
        ("assistant", "It compiles twice.\n\n> Once is enough."),
    ]
    assert texts(logo) == ["Add a cart", "Done:\n```\ncart()\n```"]
    assert [box.cwd, logo.cwd, welcome.cwd] == ["~/code/orchard", "C:\\code\\shop", "/srv/garden"]


def test_a_manual_that_shows_a_banner_is_no_chat(read):
    assert read(f"# Guide\n\n## Usage\n\n~~~\n{WELCOME}~~~\n") == [Skipped("text, but not a chat")]


def test_a_bad_date_fails_only_its_conversation(read):
    dated = "[03/04/2026 09:00] User: a\n[03/04/2026 09:01] Assistant: b\n"
    good, bad = read(f"{PEARS}=== Session 2 ===\n{dated}")
    assert (len(good.messages), bad.failed, bad.reason[:9]) == (4, True, "line 10: ")


def test_interleaved_and_damaged_lines_are_all_kept(split):
    a, b = (jsonl({"session": name, "text": name}).encode() for name in "ab")
    assert split(a + b"\n" + b + b"{cut\xff\n" + a) == [a + b"\n" + a, b + b"{cut\xff\n"]


def test_real_logs_come_apart_as_they_were(data, read, split):
    paths = [path for path in sorted(data.glob("chats/*/*.jsonl")) if "agent-" not in path.name]
    files = [path.read_bytes() for path in paths]
    assert split(b"".join(files)) == files
    assert read(b"".join(files)) == [chat for path in paths for chat in read_chats(path)]
