"""What scripts and settings that were written for MemPalace and claude-mem pass."""

import pytest

from palacelog import NotFoundError, UsageError
from tests.sources.stores import store_samples as samples
from tests.stand_in import standing_in
from tests.support import lines, write

RYE = "drawer_mill_wheel_aaaabbbbccccddddeeeeffff"


@pytest.fixture
def imported(palace, tmp_path):
    palace.import_mempalace(samples.chroma(tmp_path, [samples.drawer(RYE, "Rye on Fridays.")]))
    observations = [samples.observation(1234, "Greased the axle")]
    summaries = [samples.observation(1234, None, request="Mend the wheel")]
    palace.import_claude_mem(
        samples.claude_mem(tmp_path, observations, session_summaries=summaries)
    )
    return palace


@pytest.mark.parametrize(("id", "word"), [(RYE, "Rye"), ("#1234", "axle"), ("S1234", "wheel")])
def test_a_former_id_is_taken_wherever_an_id_is(cli, imported, id, word):
    own = imported.drawer(id)
    assert word in own.text
    for command in ("show", "history", "pin", "unpin"):
        assert cli(command, id).code == 0, command
    assert (
        cli("timeline", id if id == RYE else f"#{id.lstrip('#')}", "--json").json["anchor"]
        == own.id
    )
    if own.session:
        assert cli("session", id, "--json").json["session"] == own.session
    imported.graph.add_triple("mill", "grinds", "rye", source=id)
    assert imported.graph.query_entity("rye")[0].source == own.id
    assert imported.supersede(id, text="That changed.").id == own.id
    assert cli("forget", id, "--yes").code == 0
    assert own.id not in [drawer.id for drawer in imported.drawers()]
    assert cli("purge", id, "--yes").code == 0
    with pytest.raises((NotFoundError, UsageError)):
        imported.drawer(id)


def test_a_number_that_two_stores_have_is_not_guessed(imported, tmp_path):
    other = [samples.observation(1234, "Swept the yard")]
    imported.import_claude_mem(samples.claude_mem(tmp_path / "laptop", other, session="host-2"))
    with pytest.raises(UsageError, match="several imported stores have 1234"):
        imported.forget("1234")


def test_a_former_id_does_not_open_a_confidential_wing(cli, imported, configure):
    configure(confidential_wings=["mill"])
    for id in (RYE, "1234"):
        outcome = cli("show", id)
        assert (outcome.code, outcome.out) == (1, "")


def test_search_takes_results_and_compress_a_dry_run(cli):
    for day in ("Monday", "Friday"):
        cli("save", f"We decided to grind rye on {day}.")
    assert len(cli("search", "rye", "--results", "1", "--json").json) == 1
    assert cli("compress", "--dry-run").out == cli("compress").out != ""


def test_mine_takes_what_asks_for_its_default(cli, palace, tmp_path):
    chat = [{"role": "user", "text": "We decided to grind rye, because it keeps."}]
    folder = write(tmp_path / "chats", {"chat.jsonl": lines(chat)})
    flags = ["--extract", "exchange", "--limit", "0", "--agent", "me", "--no-wait"]
    assert cli("mine", folder, "--mode", "convos", *flags).code == 0
    assert [drawer.kind for drawer in palace.drawers()] == ["exchange"]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("mine . --limit 5", "--dry-run"),
        ("mine . --limit=5", "subfolder"),
        ("mine . --no-gitignore", "PATH names it"),
        ("repair --dry-run", "palacelog verify"),
        ("repair --mode from-sqlite", "palacelog recover"),
    ],
)
def test_a_flag_without_meaning_here_says_what_to_use(cli, palace, line, advice):
    outcome = cli(*line.split())
    assert outcome.code == 2
    assert advice in outcome.err
    assert not palace.drawers()


def test_an_ignored_folder_is_mined_when_it_is_named_as_advised(cli, palace, tmp_path):
    top = write(tmp_path / "mill", {".git/HEAD": "", ".gitignore": "out/", "out/a.md": "Rye."})
    cli("mine", top / "out", "--no-wait")
    assert [drawer.text for drawer in palace.drawers()] == ["Rye."]


@pytest.mark.parametrize("line", ["repair", "repair rebuild-index --yes"])
def test_repair_rebuilds(cli, palace, line):
    cli("save", "Rye on Fridays.")
    before = set(palace.path.glob("derived/views-*.db"))
    assert cli(*line.split()).code == 0
    assert set(palace.path.glob("derived/views-*.db")) - before


@pytest.mark.parametrize(("given", "kept"), [("de", "de"), ("en,pt-br", "pt"), ("zh-CN", "zh")])
def test_init_takes_lang(cli, tmp_path, given, kept):
    assert cli("init", tmp_path, "--yes", "--lang", given, "--json").json["language"] == kept


@pytest.mark.parametrize(
    ("mode", "words"),
    [("code--pt-br", "in Portuguese (pt-BR)."), ("code--chill", "in English. List only what")],
)
def test_claude_mems_modes_reach_the_model(cli, configure, tmp_path, mode, words):
    write(tmp_path, {"chat.jsonl": lines([{"session": "s1", "role": "user", "text": "Rye?"}])})
    with standing_in(lambda _: {}) as server:
        configure(summary_model=f"{server.url}/v1#small")
        assert cli("config", "set", "mode", f"{mode}-xx").code != 0
        assert cli("config", "set", "mode", mode).code == 0
        cli("mine", tmp_path / "chat.jsonl", "--mode", "convos", "--no-wait")
        cli("summarize", "s1")
        assert words in server.requests[0].body["messages"][0]["content"]
