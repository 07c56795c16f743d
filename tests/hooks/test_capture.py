import json
import time

import pytest

from palacelog import Command, NotFoundError, Palace
from palacelog.hooks.run import run
from palacelog.text.labels import framed
from tests.hook_support import Session, calls_of
from tests.support import bytes_of, prose, repository, texts, write

FIXED = "I fixed the token refresh so that it retries once."


def work(session):
    session.prompt("The login crashes after an hour, please fix it")
    session.tool("Read", {"file_path": f"{session.cwd}/auth/token.py"}, "FILE-CONTENTS")
    session.tool("Bash", {"command": "sed -n '1,9p' auth/config.py"}, "FILE-CONTENTS")
    session.tool("Bash", {"command": "pytest -q"}, "1 failed", failed=True)
    session.tool("Edit", {"file_path": f"{session.cwd}/auth/refresh.py"}, "FILE-CONTENTS")
    session.tool("Bash", {"command": "pytest -q"}, f"head {prose(1, 900)} tail")
    session.tool("Bash", {"command": "make lint"}, "E501 too long", failed=True)
    todos = [
        {"content": "Add a test", "status": "pending"},
        {"content": "Fix", "status": "completed"},
    ]
    session.tool("TodoWrite", {"todos": todos})
    session.reply(FIXED)


def said(palace):
    return sorted((one.id, one.kind, one.text) for one in palace.drawers())


def test_a_turn_becomes_an_exchange_and_an_observation(palace, session):
    work(session)

    exchange, observation = palace.drawers()

    assert exchange.text.endswith(f"please fix it\n\nAssistant: {FIXED}")
    assert (observation.wing, observation.session) == ("orchard", "s1")
    assert observation.title == "Fixed the token refresh so that it retries once"
    assert observation.label == "bugfix"
    assert observation.work.files_changed == ["auth/refresh.py"]
    assert observation.work.files_read == ["auth/token.py", "auth/config.py"]
    assert observation.work.commands == [Command("pytest -q", True), Command("make lint", False)]
    assert observation.work.conclusion == FIXED
    assert palace.search("login", type="bugfix", file="refresh.py")[0].id == observation.id
    assert palace.search("login", file="fresh.py") == palace.search("login", type="feature") == []


def test_of_a_result_only_the_ends_are_kept_and_of_a_file_nothing(palace, session):
    work(session)
    session.fire("PreCompact")
    stored = bytes_of(palace.path)
    assert b"FILE-CONTENTS" not in stored
    assert prose(1, 900)[:20].encode() in stored
    assert prose(1, 900)[3000:3020].encode() not in stored


@pytest.mark.parametrize(
    ("prompt", "tool", "kind"),
    [
        ("Add an export to CSV for orders", "Write", "feature"),
        ("Rename the helper to fetch_orders", "Edit", "refactor"),
        ("Bump the timeout to thirty seconds", "Edit", "change"),
        ("How does the scheduler pick a job?", "Read", "discovery"),
        ("We decided to use Postgres for orders.", "Read", "decision"),
    ],
)
def test_an_observation_has_a_type(palace, session, prompt, tool, kind):
    session.prompt(prompt)
    session.tool(tool, {"file_path": "a.py"})
    asked = prompt.rstrip(".?")
    did = "Read" if tool == "Read" else "Changed"
    assert [(one.label, one.title) for one in palace.recent(type="observation")] == [
        (kind, f'{did} a.py for "{asked}"')
    ]


@pytest.mark.parametrize("is_mined_first", [False, True])
def test_a_turn_that_is_heard_and_mined_is_one_memory(palace, session, tmp_path, is_mined_first):
    def play():
        work(session)
        session.turn("yes", "Committed.", "a.py")
        session.turn("yes", "Pushed.")

    session.is_hooked = not is_mined_first
    play()
    if is_mined_first:
        palace.mine(session.transcript, mode="convos")
    before = said(palace)

    if is_mined_first:
        session = Session(write(tmp_path / "other", {"x": ""}))
        play()
    else:
        palace.mine(session.transcript, mode="convos")

    assert said(palace) == before
    assert len(before) == 5
    assert all(one.messages[0].id for one in palace.recent(type="exchange"))


@pytest.mark.slow
def test_a_real_transcript_gives_the_same_drawers_with_and_without_hooks(palace, data, tmp_path):
    palace.resume()
    transcript = data / "chats/claude-code/gitsync-v2.1.121.jsonl"
    for call in calls_of(transcript):
        assert run(["claude-code"], json.dumps(call).encode()) == "{}"
    palace.process_queue()
    with Palace(tmp_path / "mined") as mined:
        mined.mine(transcript, mode="convos")
        assert said(palace) == said(mined)
    assert palace.verify().problems == []


def test_a_reply_that_the_transcript_still_lacks_stays_with_its_turn(palace, session):
    session.prompt("Why?")
    session.reply("Because.", is_written=False)
    session.fire("PreCompact")
    assert texts(palace.drawers()) == ["User: Why?\n\nAssistant: Because."]


def test_two_copies_of_a_hook_capture_once(palace, session):
    for event, fields in (
        ("UserPromptSubmit", {"prompt": "Why?"}),
        ("PostToolUse", {"tool_name": "Read", "tool_use_id": "t1"}),
        ("Stop", {"last_assistant_message": "Because."}),
    ):
        session.fire(event, **fields)
        events = palace.status().events
        session.fire(event, **fields)
        assert palace.status().events == events


def test_gemini_cli_hooks_and_its_transcript_meet_without_tool_ids(palace, session, tmp_path):
    call = {
        "name": "run_shell_command",
        "args": {"command": "make"},
        "id": "x",
        "status": "success",
    }
    call["result"] = [{"functionResponse": {"response": {"output": "ok"}}}]
    messages = [
        {
            "id": "1",
            "type": "user",
            "timestamp": "2026-01-05T10:00:00Z",
            "content": "Build it twice",
        },
        {
            "id": "2",
            "type": "gemini",
            "content": "Built.",
            "toolCalls": [call, {**call, "id": "y"}],
        },
    ]
    record = {"sessionId": "g1", "projectHash": "h", "messages": messages}
    path = write(tmp_path, {"g.json": json.dumps(record)}) / "g.json"
    tool = {
        "tool_name": call["name"],
        "tool_input": call["args"],
        "tool_response": {"llmContent": "ok"},
    }
    for event, fields in (
        ("BeforeAgent", {"prompt": "Build it twice"}),
        ("AfterTool", tool),
        ("AfterTool", tool),
        ("AfterAgent", {"prompt_response": "Built."}),
        ("SessionEnd", {}),
    ):
        data = {"session_id": "g1", "cwd": "/gone/shop", "transcript_path": str(path), **fields}
        assert run(["gemini-cli", event], json.dumps(data).encode()) == "{}"
    palace.process_queue()
    assert palace.wings() == {"shop": 2}
    assert palace.drawers()[0].messages[0].id == "1"
    assert "4 tool calls" in palace.log()[0].summary  # Two heard, and each replaced.


def test_a_checkpoint_follows_every_so_many_messages(palace, session, configure):
    configure(checkpoint_messages=5)
    mined = []
    for n in range(6):
        session.turn(f"Question {n}", f"Answer {n}")
        mined.append(sum(bool(one.messages[0].id) for one in palace.drawers()))
    assert mined == [0, 0, 3, 3, 5, 5]


def test_compacting_twice_and_a_forced_stop_never_block(palace, session):
    session.is_hooked = False
    session.turn("Said before the hooks were there", "Kept all the same.")
    session.is_hooked = True
    outputs = [session.fire("PreCompact"), session.fire("PreCompact")]
    outputs.append(session.fire("Stop", stop_hook_active=True))
    assert outputs == [{}, {}, {}]
    assert len(palace.drawers()) == 1


def test_the_queue_picks_up_what_a_crash_left_behind(cli, palace, session):
    session.turn("One", "First.")
    session.is_hooked = False
    session.turn("Two", "Second.")
    assert cli("queue", "--json").json["transcripts"] == 1
    assert cli("queue", "--process", "--limit", "1", "--json").json["transcripts"] == 0
    assert len(palace.drawers()) == 2


def test_a_checkpoint_never_revives_what_was_forgotten(palace, session):
    session.turn("Tell me", "\n\n".join(prose(n) for n in range(8)), "a.py")
    assert len(palace.forget([one.id for one in palace.drawers()])) > 3
    session.fire("PreCompact")
    assert palace.drawers() == []


def test_our_own_context_and_results_coming_back_do_not_grow_the_palace(palace, session, tmp_path):
    work(session)
    context, before = session.context(), said(palace)
    for n in range(10):
        echo = Session(tmp_path, f"echo{n}")
        echo.prompt(context)
        echo.tool("mcp__palacelog__search", {"query": "login"}, framed(FIXED))
        echo.tool("Bash", {"command": "cd x && palacelog search login"}, FIXED)
        echo.reply(context)
        echo.fire("PreCompact")
    assert FIXED[2:9].title()[:5] in context
    assert said(palace) == before


@pytest.mark.parametrize(
    "prompt",
    [
        "<private>plum-4471</private>",
        "Use <PRIVATE>plum-4471</PRIVATE> here",
        "<private>a <private>plum</private> plum-4471</private>",
        "Left open <private>plum-4471",
        f"{prose(1, 170)} <private>{'plum-4471 ' * 300}</private>",
        "export API_TOKEN=plum4471aB3xK9mQ7zL2",
    ],
)
@pytest.mark.parametrize("has_ledger", [True, False])
@pytest.mark.slow
def test_no_private_byte_reaches_a_file_spool_included(palace, tmp_path, prompt, has_ledger):
    if has_ledger:
        palace.resume()
    session = Session(tmp_path)
    session.prompt(prompt)
    session.tool("Bash", {"command": f"run {prompt}"}, prompt)
    assert b"plum" not in bytes_of(palace.path)
    session.reply("Done.")
    session.fire("PreCompact")
    palace.wait()
    stored = bytes_of(palace.path)
    assert b"Done." in stored
    assert b"plum" not in stored


def test_nothing_said_in_a_pause_is_captured_then_or_later(cli, palace, session):
    session.turn("Before", "One.")
    cli("pause")
    events = palace.status().events
    session.turn("Unheard plum", "Plum too.", "plum.py")
    session.fire("PreCompact")
    assert "paused" in session.fire("SessionStart")["systemMessage"]
    assert (palace.process_queue(), palace.status().events) == (0, events)

    cli("resume")
    session.turn("After", "Two.")
    session.fire("PreCompact")

    assert len(palace.drawers()) == 2
    assert b"plum" not in bytes_of(palace.path).lower()


@pytest.mark.parametrize("glob", ["/gone/*", "orch*", "/gone/orchard/**", "/gone"])
def test_an_excluded_project_is_neither_captured_nor_swept(palace, session, configure, glob):
    session.turn("Before", "One.")
    configure(exclude_projects=[glob])
    session.turn("Excluded", "Two.")
    session.fire("PreCompact")
    with Palace() as again:
        assert again.process_queue() == 0
        assert len(again.drawers()) == 1
    assert session.context() == ""


def test_sessions_of_a_repository_share_a_wing_and_namesakes_do_not(palace, session, tmp_path):
    for owner in ("ada", "bob"):
        app = repository(
            tmp_path / owner / "app", {"src/a": "1"}, f"https://example.com/{owner}/app"
        )
        for n, cwd in enumerate((app, app / "src")):
            Session(tmp_path, f"{owner}{n}", cwd).turn("Hello", "Hi.")
    assert palace.wings() == {"app": 2, "bob-app": 2}


def test_a_confidential_wing_is_recalled_only_inside_its_project(palace, configure, tmp_path):
    inside = repository(tmp_path / "client", {"a.md": "x"})
    secret = palace.save("We decided to acquire Medlar Ltd in May.", wing="client", room="deal")
    palace.graph.add_triple("Medlar", "sold_to", "Us", wing="client")
    palace.save("Medlar jelly", wing="kitchen")
    configure(confidential_wings=["Client"])

    with Palace(inside=tmp_path) as outside, Palace(inside=inside) as within:
        hits = outside.search("medlar")
        assert (texts(hits), hits.facts) == (["Medlar jelly"], [])
        assert outside.graph.query_entity("Medlar") == []
        seen = (outside.wake_up(), outside.recall(), outside.tree(), outside.recent())
        assert not any(word in str(seen) for word in ("acquire", "deal", "sold"))
        for read in (lambda: outside.drawer(secret.id), lambda: outside.start_up("client")):
            with pytest.raises(NotFoundError, match="confidential"):
                read()
        assert len(within.search("medlar")) == 2
    assert "acquire" in Session(tmp_path, cwd=inside).context()


def test_a_session_is_summarised_and_its_timeline_is_in_order(cli, palace, session):
    session.turn("Add a cart page to the shop", "Added the cart page with its tests.", "cart.py")
    time.sleep(0.01)
    work(session)
    session.turn(
        "Rename the cart to basket everywhere", "Next, we should tell the team.", "cart.py"
    )

    (summary,) = palace.sessions("orchard")

    assert summary.request == "Add a cart page to the shop"
    assert summary.investigated == ["auth/token.py", "auth/config.py"]
    assert len(summary.completed) == 3
    assert summary.next_steps == ["Add a test", "Next, we should tell the team."]
    anchor = palace.recent(type="bugfix")[0]
    assert [one.title for one in palace.timeline(anchor.id).drawers] == summary.completed
    assert f"> {anchor.short_id}" in cli("timeline", anchor.short_id).out
    assert "Next steps    Add a test" in cli("sessions").out
