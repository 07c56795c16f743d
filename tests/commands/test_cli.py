import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime

import pytest

import palacelog
from palacelog.commands.app import build_app
from tests.support import EXAMPLES, PALACELOG, in_terminal, run, write

DRAWER_KEYS = {"id", "text", "wing", "room", "hall", "kind", "time", "source", "session", "tokens"}
HOSTILE = "quince \x1b]0;title\x07 \x1b[2J \x9b31m \r [bold]x[/] \u202e"


def test_mine_says_what_it_filed_left_and_skipped(cli, tmp_path):
    cli("mine", write(tmp_path, {"a.md": "One."}), "--wing", "orchard")
    outcome = cli("mine", write(tmp_path, {"b.md": "Two.", "c.png": b"\x89PNG\0\0\0\0"}))
    assert outcome.code == 0
    assert outcome.out.splitlines() == [
        "Filed 1 file (1 new drawer); 1 unchanged, 1 skipped.",
        "Wing: orchard",
        "Skipped, binary: c.png",
    ]


def test_mine_waits_for_the_vectors_unless_told_not_to(cli, tmp_path):
    cli("mine", write(tmp_path, {"a.md": "One."}), "--no-wait")
    lag = cli("status", "--json").json["lag"]
    assert lag["keywords"] == 0 < lag["vectors"]
    cli("mine", tmp_path)
    assert cli("status", "--json").json["lag"]["vectors"] == 0


def test_a_hit_shows_its_id_date_place_line_and_text(cli, tmp_path):
    path = write(tmp_path, {"docs/a.md": "\n\nWe grow quince."}) / "docs/a.md"
    os.utime(path, (1_700_000_000, 1_700_000_000))
    cli("mine", tmp_path, "--wing", "orchard")
    (hit,) = cli("search", "quince", "--json").json
    shown = f"{hit['id'][:8]}  2023-11-14  orchard/docs  docs/a.md:3\nWe grow quince.\n"
    assert cli("search", "grow", "quince").out == cli("show", hit["id"][:6]).out == shown


def test_the_json_of_each_command_has_its_keys(cli):
    cli("mine", EXAMPLES / "chats", "--mode", "convos", "--wing", "chats")
    saved = cli("save", "Quince", "--wing", "notes", "--room", "fruit", "--json").json
    (drawer,) = cli("drawers", "--wing", "notes", "--json").json
    hit = cli("search", "GraphQL", "--wing", "chats", "--wing", "notes", "--json").json[0]
    status = cli("status", "--json").json

    assert drawer == cli("show", saved["id"], "--json").json
    assert drawer.keys() >= DRAWER_KEYS
    assert hit.keys() >= DRAWER_KEYS | {"score"}
    assert hit["messages"][0].keys() == {"id", "role", "speaker", "time", "origin"}
    assert datetime.fromisoformat(drawer["time"]).tzinfo
    assert status["wings"] == cli("list-wings", "--json").json
    assert status["drawers"] == len(cli("drawers", "--json").json)
    assert status["events"] == cli("log", "--json").json[0]["last_event"]
    assert cli("list-rooms", "--wing", "notes", "--json").json == {"fruit": 1}
    assert cli("verify", "--json").json.keys() >= {"ok", "digest"}


def test_finding_nothing_is_said_and_other_wings_are_named_on_stderr(cli):
    cli("save", "Quince jelly", "--wing", "kitchen")
    cli("save", "Deploy on Fridays", "--wing", "work")
    outcome = cli("search", "quince", "--wing", "work")
    assert (outcome.code, outcome.out) == (0, "Nothing relevant.\n")
    assert "kitchen (1)" in outcome.err
    assert cli("search", "quince", "--wing", "work", "--json").json == []


def test_the_palace_flag_on_either_side_beats_the_variable_which_beats_the_setting(
    cli, configure, tmp_path, monkeypatch
):
    def where(*arguments):
        return cli(*arguments, "--json").json["palace"]

    configure(palace_path=str(tmp_path / "set"))
    assert where("status") == str(tmp_path / "set")
    monkeypatch.setenv("PALACELOG_PALACE", str(tmp_path / "variable"))
    assert where("status") == str(tmp_path / "variable")
    flag = ("--palace", tmp_path / "flag")
    assert where(*flag, "status") == where("status", *flag) == str(tmp_path / "flag")


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["search", ""], 2, "the query is empty"),
        (["search", "x", "--since", "03/04/2026"], 2, "ambiguous"),
        (["search", "x", "--wing", "orchad"], 1, "Did you mean 'orchard'"),
        (["mine", "no-such-folder"], 1, "no-such-folder: No such file"),
        (["mine", ".", "--mode", "chats"], 2, "projects, convos or git"),
        (["show", "ffffffff"], 1, "no drawer ffffffff"),
        (["rebuild", "keyword"], 2, "Did you mean 'keywords'"),
        (["status", "--palace", __file__], 1, "cannot hold a palace"),
    ],
)
def test_an_error_is_one_line_on_stderr(cli, arguments, code, cause):
    cli("save", "Quince", "--wing", "orchard")
    outcome = cli(*arguments)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (code, "", 1)
    assert cause in outcome.err


def test_a_misspelt_model_is_an_error_and_never_a_fallback(cli, configure):
    configure(embedding_model="all-MiniLM-L6-v3")
    outcome = cli("save", "Quince")
    assert outcome.code == 1
    assert "Did you mean 'all-MiniLM-L6-v2'" in outcome.err


def test_a_bad_file_is_named_and_fails_the_command_only_when_nothing_is_mined(cli, tmp_path):
    write(tmp_path, {"cut.json": '[{"role": "user", "content": "Hel'})
    alone = cli("mine", tmp_path, "--mode", "convos")
    write(tmp_path, {"good.jsonl": '{"text": "Hello"}\n'})
    together = cli("mine", tmp_path, "--mode", "convos")
    assert (alone.code, together.code) == (1, 0)
    assert together.err.startswith("cut.json: ")
    assert together.err.count("\n") == 1


def test_verify_fails_on_a_changed_or_ruined_ledger(cli, palace):
    cli("save", "Quince")
    with closing(sqlite3.connect(palace.path / "ledger.db")) as connection, connection:
        triggers = connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        for (name,) in triggers.fetchall():
            connection.execute(f"DROP TRIGGER {name}")
        connection.execute("UPDATE payloads SET body = replace(body, 'Quince', 'Medlar')")
    changed = cli("verify", "--json")
    assert (changed.code, changed.json["ok"]) == (1, False)
    assert "event 2" in changed.json["problems"][0]

    (palace.path / "ledger.db").write_bytes(b"garbage" * 1000)
    assert cli("verify").code == cli("status").code == cli("save", "More").code == 1
    assert (palace.path / "ledger.db").read_bytes() == b"garbage" * 1000


@pytest.mark.parametrize("command", [["search", "quince"], ["drawers"], ["drawers", "--json"]])
def test_stored_text_cannot_command_the_terminal(cli, command):
    cli("save", HOSTILE, "--wing", "[red]wing")
    out = cli(*command).out
    assert not set(out) & set("\x1b\x07\x9b\r\u202e")
    assert "[bold]x[/]" in out
    assert "[red]wing" in out
    assert cli("drawers", "--json").json[0]["text"] == HOSTILE


def test_streams_in_cp1252_lose_nothing(configure):
    legacy = {"env": {**os.environ, "PYTHONIOENCODING": "cp1252"}}
    assert run("save", "-", input="Đà Nẵng 你好\n".encode(), **legacy).code == 0
    assert run("drawers", "--json", **legacy).json[0]["text"] == "Đà Nẵng 你好"
    shown = subprocess.run([*PALACELOG, "drawers"], capture_output=True, check=True, **legacy)
    assert rb"\u4f60" in shown.stdout


def test_pipes_carry_utf_8_whatever_the_locale(configure, tmp_path):
    ascii_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    legacy = {"env": {**os.environ, **ascii_locale}, "capture_output": True}
    subprocess.run([*PALACELOG, "save", "-"], input="日本語".encode(), check=True, **legacy)
    for options in ([], ["--json"]):
        shown = subprocess.run([*PALACELOG, "drawers", *options], check=True, **legacy)
        assert "日本語".encode() in shown.stdout
    write(tmp_path, {"app/a.md": "One.", "app/palacelog.yaml": "日本語: 1"})
    refused = subprocess.run([*PALACELOG, "mine", tmp_path / "app"], check=False, **legacy)
    assert "日本語".encode() in refused.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_progress_bars_and_highlights(configure, tmp_path):
    mined = in_terminal("mine", write(tmp_path, {"a.md": "We grow quince."}))
    assert all(stage in mined for stage in (b"Reading", b"Embedding", b"1/1"))
    assert b"We grow \x1b[33m\x1b[1mquince\x1b[0m." in in_terminal("search", "quince")


def test_version_and_shell_completion(cli, monkeypatch):
    assert cli("--version").out == f"palacelog {palacelog.__version__}\n"
    monkeypatch.setenv("_PALACELOG_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "palacelog list-")
    monkeypatch.setenv("COMP_CWORD", "1")
    assert cli().out.split() == ["list-wings", "list-rooms"]


def test_every_command_has_an_example_in_its_help():
    commands = build_app().commands
    assert [
        name for name, command in commands.items() if f"palacelog {name}" not in command.help
    ] == []


@pytest.mark.parametrize("command", [[], ["search"], ["kg", "add"]])
def test_help_shows_no_value_after_a_flag(cli, command):
    said = cli(*command, "-h").out
    assert "--help" in said
    assert "bool" not in said


@pytest.mark.parametrize("words", [["quince", "jam"], ["zzzz"], [" "]])
def test_a_search_without_options_answers_like_one_with_them(cli, palace, words):
    for number in range(7):
        palace.save(f"Quince jam, batch {number}")
    palace.wait()
    parsed = cli("search", "--", *words)
    assert cli("search", *words) == cli("--palace", palace.path, "search", *words) == parsed


def test_every_public_name_can_be_imported():
    assert all(getattr(palacelog, name) for name in palacelog.__all__)


def test_listing_the_commands_loads_no_database_or_model_library(configure):
    command = [sys.executable, "-X", "importtime", "-m", "palacelog", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert "typer" in loaded
    assert loaded.isdisjoint({"sqlalchemy", "alembic", "chromadb", "numpy", "onnxruntime", "mcp"})


def test_a_bare_command_says_where_things_stand_and_what_to_do(cli, palace):
    empty = cli()
    assert empty.code == 0 and "Nothing is remembered yet" in empty.out
    assert "palacelog backfill" in empty.out and not palace.path.exists()
    cli("save", "We grow quinces.")
    filled = cli().out
    assert "1 drawer in 1 wing" in filled and "palacelog search" in filled
    assert "palacelog backfill" not in filled
