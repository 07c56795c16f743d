import json
import re
import shutil
import subprocess
import sys

import pytest

from palacelog import NotFoundError, Palace, UsageError
from tests.support import bytes_of, lines, prose, texts, write

SECRET = "We decided to buy Xylocarp4471 for nine million."


def is_gone(palace, *ids):
    """No byte, no index term and no id of the text is in any file, and the palace is sound."""
    stored = bytes_of(palace.path).lower()
    assert [word for word in (b"ocarp447", *(id.encode() for id in ids)) if word in stored] == []
    assert palace.verify().problems == []
    return not any(hit.matches for hit in palace.search("Xylocarp4471"))


def test_a_note_goes_with_its_versions_and_all_that_was_made_of_them(palace):
    kept, saved = palace.save("We decided to use Postgres for orders."), palace.save(SECRET)
    palace.edit(saved.id, f"{SECRET} Really.")
    palace.pin(saved.id)
    palace.graph.add_triple("Deal", "closes_in", "May", source=saved.id)
    palace.wait()
    assert "Xylocarp" in palace.start_up("general").text

    done = palace.purge(saved.id[:8])

    assert is_gone(palace, saved.id)
    assert "elsewhere still hold" in done.notices[-1]
    assert palace.search("postgres")[0].id == kept.id
    assert palace.graph.query_entity("Deal")[0].source is None
    with pytest.raises(NotFoundError):
        palace.history(saved.id)


@pytest.mark.parametrize("how", ["id", "match"])
def test_a_part_of_a_file_stays_gone_when_the_file_is_mined_again(palace, tmp_path, how):
    def version(word):
        middle = f"{prose(2, 5)} {word}\n{SECRET} {prose(4, 130)}"
        return write(tmp_path, {"a.md": "\n\n".join([prose(1, 150), middle, prose(3, 150)])})

    palace.mine(version("old"), extract="general")
    palace.mine(version("new"), wait=True)
    ids = [one.drawer.id for one in palace.history(palace.search("new", type="file")[0].id)]

    palace.purge(ids[-1]) if how == "id" else palace.purge(match="xylocarp4471")

    assert len(ids) == 2
    assert palace.mine(tmp_path).events == 0
    palace.mine(version("newer"), wait=True)
    assert texts(palace.drawers()) == [prose(1, 150), prose(3, 150)]
    assert is_gone(palace, *ids)


@pytest.mark.parametrize("has_ids", [False, True])
@pytest.mark.parametrize("at", [2, 3])
def test_a_message_stays_gone_in_a_newer_export(palace, tmp_path, has_ids, at):
    said = [
        {
            "session": "s",
            "role": ("user", "assistant")[n % 2],
            "text": SECRET if n == at else f"M{n}",
        }
        | ({"id": f"m{n}"} if has_ids else {})
        for n in range(8)
    ]
    palace.mine(write(tmp_path, {"a.jsonl": lines(said[:6])}), "convos", extract="general")

    palace.purge(match="Xylocarp4471")
    palace.mine(write(tmp_path, {"b.jsonl": lines(said)}), "convos", wait=True)

    assert is_gone(palace)
    assert all(f"M{n}" in "".join(texts(palace.drawers())) for n in (0, 1, 4, 5, 6, 7))


@pytest.mark.parametrize("is_mined", [False, True])
@pytest.mark.parametrize("where", ["prompt", "command", "reply"])
@pytest.mark.slow
def test_what_a_hook_heard_goes_and_no_checkpoint_brings_it_back(palace, session, where, is_mined):
    session.turn("Harmless question", "Harmless answer.")
    session.prompt(SECRET if where == "prompt" else "Go on with the deal")
    session.tool("Bash", {"command": f"make {SECRET if where == 'command' else 'all'}"}, "ok")
    session.reply(SECRET if where == "reply" else "Done.")
    if is_mined:
        session.fire("PreCompact")

    palace.purge(match="Xylocarp4471")
    session.turn("Later question", "Later answer.")
    session.fire("PreCompact")

    assert is_gone(palace)
    assert palace.search("harmless")
    assert palace.search("later")


@pytest.mark.parametrize("selector", [{"wing": "deal"}, {"session": "s"}, {"source": "a.jsonl"}])
def test_a_whole_source_stays_out_until_the_purge_is_undone(palace, tmp_path, selector):
    write(tmp_path, {"a.jsonl": lines([{"session": "s", "text": SECRET}])})
    palace.mine(tmp_path, "convos", wing="deal")
    palace.forget(wing="deal")
    palace.save("Elsewhere", wing="other")

    palace.purge(**selector)

    assert palace.mine(tmp_path, "convos").events == 0
    assert is_gone(palace)
    assert palace.undo().changes.added == []
    palace.mine(tmp_path, "convos")
    assert palace.search("Xylocarp4471")


def test_a_match_reaches_facts_identities_titles_and_the_spool(palace, session, tmp_path):
    palace.graph.add_triple("Us", "buys", "Xylocarp4471")
    palace.set_identity("I know of Xylocarp4471.")
    chat = {
        "uuid": "c",
        "name": "On Xylocarp4471",
        "chat_messages": [{"sender": "human", "text": "Hi"}],
    }
    export = write(tmp_path / "export", {"conversations.json": json.dumps([chat])})
    palace.mine(export, "convos")
    write(palace.path, {"spool/1.damaged": SECRET})

    palace.purge(match="XYLOCARP4471")
    palace.mine(export, "convos")

    assert is_gone(palace)
    assert texts(palace.drawers()) == ["User: Hi"]


def test_an_edit_that_took_the_text_out_survives(palace):
    saved = palace.save(SECRET, wing="deal")
    palace.edit(saved.id, "We decided to buy a company.")
    palace.purge(match="Xylocarp4471")
    assert is_gone(palace, saved.id)
    assert texts(palace.drawers("deal")) == ["We decided to buy a company."]


def test_rescan_previews_what_the_filter_finds_today(cli, palace, configure):
    configure(privacy_allowlist=["Xylocarp4471-*"])
    with Palace() as lenient:
        lenient.save("DB_PASSWORD=Xylocarp4471-s3cr3t")
        lenient.save("API_KEY=aB3xK9mQ7zL2pW5v was removed already")
    configure()
    assert len(cli("purge", "--rescan", "--json").json["drawers"]) == 1
    assert palace.search("Xylocarp4471")
    assert cli("purge", "--rescan", "--yes").code == 0
    assert is_gone(palace)


def test_purge_asks_first_and_wants_one_kind_of_selector(cli, palace):
    saved = palace.save(SECRET)
    assert (cli("purge", saved.id).code, len(palace.drawers())) == (2, 1)
    for arguments in ({}, {"match": "x"}, {"ids": saved.id, "match": "Xylo"}):
        with pytest.raises(UsageError):
            palace.purge(**arguments)


def test_automatic_backups_are_replaced_and_a_killed_purge_is_finished(palace):
    palace.save(SECRET)
    palace.wait()
    old = palace.backup_if_due()
    script = (
        "import os, palacelog\n"
        "from palacelog.backup import maintenance\n"
        "maintenance.finish_purge = lambda *_: os._exit(9)\n"
        "palacelog.Palace().purge(match='Xylocarp4471')"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert palace.search("Xylocarp4471") == []

    palace.maintain()

    assert is_gone(palace)
    (new,) = (palace.path / "backups").iterdir()
    assert new != old


def test_what_was_imported_and_purged_stays_gone_on_a_second_import(palace, data, tmp_path):
    shutil.unpack_archive(data / "stores/mempalace-3.11.tar.gz", tmp_path)
    store = next(tmp_path.rglob("chroma.sqlite3"))
    palace.import_mempalace(store)
    assert palace.graph.query_entity("Mira", include_ended=True)

    assert palace.purge(match="Mira").drawers
    palace.import_mempalace(store)

    assert not re.search(rb"(?i)\bmira (agreed|works|is)\b", bytes_of(palace.path))
    assert palace.graph.query_entity("Mira", include_ended=True) == []
    assert not any("Mira" in drawer.text for drawer in palace.drawers())


def test_a_purge_by_id_says_when_a_copy_of_the_text_stays(palace):
    text = "The merger with the plum growers is signed in Lisbon on the ninth of May 2031."
    first, second = (palace.save(text, wing).id for wing in ("orchard", "garden"))
    assert "also in other memories" in str(palace.purge(first).notices)
    assert "also in other memories" not in str(palace.purge(second).notices)
