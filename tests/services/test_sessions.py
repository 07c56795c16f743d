import shlex

import pytest

from palacelog import NotFoundError, Palace, UsageError
from palacelog.mcp.endpoint import Offer
from palacelog.mcp.toolset import Toolset
from palacelog.text.transcripts import resume_command
from palacelog.worker.routes import ROUTES
from tests.hook_support import Session
from tests.support import lines, prose, write

PLUMS = "019a0000-1111-7000-8000-000000000001"
PEARS = "019a0000-2222-7000-8000-000000000002"


@pytest.fixture
def parallel(palace, tmp_path):
    """Two sessions whose turns alternate, and whose ids begin alike."""
    folder = tmp_path / "chats"
    folder.mkdir()
    for id, fruit, start in ((PLUMS, "plums", 0), (PEARS, "pears", 5)):
        session = Session(folder, id, "/gone/the orchard's")
        session.is_hooked = False
        for number, verb in enumerate(("Weigh", "Sort", "Pack")):
            session.count = start + 10 * number
            session.turn(f"{verb} the {fruit} by size", f"The {fruit} are done.", f"{verb}.py")
    palace.mine(folder, "convos", "orchard")
    return palace


def tool(palace, name, **arguments):
    return Toolset(Offer()).call(lambda: palace, name, arguments).texts[0]


def test_a_session_is_read_in_order_with_its_host_and_how_to_resume_it(cli, parallel):
    found = cli("session", PLUMS[:10], "--json").json

    assert (found["session"], found["wing"], found["host"]) == (PLUMS, "orchard", "claude-code")
    assert "plums" in found["title"]
    assert [drawer["kind"] for drawer in found["drawers"]] == ["exchange", "observation"] * 3
    assert [drawer["text"].split()[1] for drawer in found["drawers"][::2]] == [
        *("Weigh", "Sort", "Pack")
    ]
    assert shlex.split(found["resume"]) == [
        *("cd", "/gone/the orchard's", "&&", "claude", "--resume", PLUMS)
    ]


def test_a_reading_tells_each_turn_once(cli, parallel):
    for text in (cli("session", PLUMS).out, tool(parallel, "session", id=PLUMS)):
        assert text.count("Sort the plums by size") == 1
        assert text.count("The plums are done.") == 3
        assert "Work: changed Sort.py" in text
        assert "pears" not in text


def test_pages_hold_all_of_a_session_and_name_the_way_on(cli, parallel):
    first = cli("session", PLUMS, "--limit", "4")
    following = shlex.split(first.err.partition("Next: ")[2])[1:]
    route = ROUTES["GET /api/sessions/{id}"]
    pages = [route(parallel, PLUMS, 4, offset) for offset in (0, 4)]

    assert "Drawers 1 to 4 of 6" in first.err
    assert "User: Pack the plums" not in first.out
    assert "User: Pack the plums" in cli(*following).out
    assert [(page.total, page.next_offset) for page in pages] == [(6, 4), (6, None)]
    assert pages[0].drawers + pages[1].drawers == parallel.session(PLUMS).drawers
    with pytest.raises(UsageError, match="the session has 6 drawers"):
        parallel.session(PLUMS, offset=6)


def test_the_tool_pages_a_long_session(palace, tmp_path):
    said = [{"session": "long", "text": f"marker{n}x {prose(n)}"} for n in range(90)]
    palace.mine(write(tmp_path / "chats", {"long.jsonl": lines(said)}), "convos", "orchard")

    first = tool(palace, "session", id="long")
    count = int(first.partition("This is page 1 of ")[2].partition(".")[0])
    text = "".join(tool(palace, "session", id="long", page=n + 1) for n in range(count))

    assert count > 1
    places = [text.index(f"marker{n}x") for n in range(90)]
    assert places == sorted(places)
    assert "Resume" not in first


def test_an_ambiguous_prefix_lists_the_candidates(parallel):
    with pytest.raises(UsageError, match=f"{PLUMS} .*, {PEARS} "):
        parallel.session(PLUMS[:8])


def test_an_id_that_begins_another_stands_for_its_own_session(palace, tmp_path):
    said = [{"session": id, "text": f"Said in {id}."} for id in ("s1", "s10")]
    palace.mine(write(tmp_path / "chats", {"both.jsonl": lines(said)}), "convos")

    assert palace.session("s1").session == "s1"


def test_a_drawers_id_leads_to_its_session(parallel):
    drawer = parallel.drawers(session=PEARS)[-1]

    assert parallel.session(drawer.short_id).session == PEARS
    with pytest.raises(NotFoundError, match="belongs to no session"):
        parallel.session(parallel.save("A note.").id)


@pytest.mark.parametrize("id", ["", " ", "a\0b", "%", "_", "\ud800", "' OR 1 --"])
def test_what_is_no_id_is_refused(parallel, id):
    with pytest.raises((UsageError, NotFoundError)):
        parallel.session(id)


def test_every_hit_names_its_session_by_a_prefix_that_resolves(cli, parallel):
    hits = parallel.search("sort by size")

    assert {hit.short_session for hit in hits} == {PLUMS[:10], PEARS[:10]}
    assert all(parallel.session(hit.short_session).session == hit.session for hit in hits)
    assert f"session {PLUMS[:10]}" in cli("search", "plums").out
    assert f"|{PEARS[:10]}|" in tool(parallel, "search", query="sort by size")
    assert f"in the session {PEARS[:10]}" in tool(parallel, "search", session=PEARS)


def test_search_and_drawers_keep_to_a_session(cli, parallel):
    found = [
        *cli("search", "sort by size", "--session", PEARS[:10], "--json").json,
        *cli("drawers", "--session", PEARS, "--json").json,
    ]

    assert {drawer["session"] for drawer in found} == {PEARS}
    assert len(ROUTES["GET /api/drawers"](parallel, session=PEARS)) == 6


def test_a_closet_and_a_summary_take_the_start_of_a_sessions_id(cli, configure, parallel):
    configure(summary_model="http://127.0.0.1:1/v1#unused")

    assert "Topics: pear" in cli("closet", "--session", PEARS[:10]).out
    assert cli("summarize", PEARS[:10], "--dry-run", "--json").json["due"] == [PEARS]
    assert "several sessions begin" in cli("summarize", PEARS[:8], "--dry-run").err


@pytest.mark.parametrize("command", ["forget", "purge"])
def test_removing_a_session_takes_its_whole_id_and_names_it(cli, parallel, command):
    refused = cli(command, "--session", PEARS[:10], "--yes")

    assert refused.code == 1 and f"whole id, {PEARS}" in refused.err
    assert len(parallel.drawers(session=PEARS)) == 6


def test_a_timeline_of_a_sessions_id_has_its_turns(cli, parallel):
    for given in ([PEARS], [PEARS[:10]], ["--session", PEARS]):
        drawers = cli("timeline", *given, "--json").json["drawers"]
        assert [(one["session"], one["work"]["files_changed"]) for one in drawers] == [
            (PEARS, [name]) for name in ("Weigh.py", "Sort.py", "Pack.py")
        ]
    assert tool(parallel, "timeline", anchor=PEARS) == tool(parallel, "timeline", session=PEARS)
    assert "there is no session" in cli("timeline", PEARS.replace("2", "3")).err


def test_a_timeline_labels_parallel_sessions_or_keeps_to_one(cli, parallel):
    anchor = parallel.session(PLUMS).drawers[2].id

    labels = [
        line.partition("session ")[2][:10] for line in cli("timeline", anchor).out.split("\n")
    ]

    assert labels[:6] == [PLUMS[:10], PEARS[:10]] * 3
    assert [one.session for one in parallel.timeline(anchor, session=PLUMS).drawers] == [PLUMS] * 3
    with pytest.raises(UsageError, match="is not in session"):
        parallel.timeline(anchor, session=PEARS)


def test_a_confidential_session_is_neither_read_nor_listed(configure, parallel):
    configure(confidential_wings=["orchard"])

    with Palace() as outside:
        with pytest.raises(NotFoundError, match="confidential"):
            outside.session(PLUMS)
        with pytest.raises(NotFoundError, match="there is no session"):
            outside.session(PLUMS[:8])


@pytest.mark.parametrize(
    ("host", "id", "folder", "command"),
    [
        ("codex", "a1", None, "codex resume a1"),
        ("gemini-cli", "a1", "C:\\my app", "cd 'C:\\my app' && gemini --resume a1"),
        ("claude-code", "a;b $(c)", "-x", "claude --resume 'a;b $(c)'"),
        ("claude-code", "--help", None, None),
        ("chatgpt", "a1", None, None),
    ],
)
def test_the_command_to_resume_is_the_hosts_own_and_quoted(host, id, folder, command):
    assert resume_command(host, id, folder) == command


def test_a_search_by_file_leads_with_its_discussion(palace, tmp_path):
    source = {"cafe\u0301.py": "retry_limit = 3  # the retry limit\n" * 3}
    palace.mine(write(tmp_path / "orchard", source), wing="orchard")
    session = Session(tmp_path)
    session.turn("Lower the retry limit", "Three tries are enough for the bank.", "caf\u00e9.py")
    session.turn("Raise the retry limit of the mailer", "It is five now.", "mail.py")
    palace.mine(session.transcript, "convos", "orchard")

    hits = palace.search("retry limit", file="caf\u00e9.py")

    assert sorted(told.kind for told in [hits[0], *hits[0].folded]) == ["exchange", "observation"]
    assert [hit.kind for hit in hits[1:]] == ["file"]
    assert [hit.kind for hit in palace.search("retry", file="caf\u00e9.py", type="file")] == [
        "file"
    ]
