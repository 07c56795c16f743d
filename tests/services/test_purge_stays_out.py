"""Purged text does not return by another way, and other text is not harmed."""

import sqlite3
import textwrap
import unicodedata
from contextlib import closing

import pytest

from palacelog import NotFoundError, Palace, PalaceError
from palacelog.backup import maintenance
from palacelog.ledger.purge import PurgePlan
from tests.support import bytes_of, lines, prose, texts, write

SECRET = "We decided to buy Xylocarp4471 from Zoë’s firm for nine million."
SHOUTED = textwrap.fill(unicodedata.normalize("NFD", SECRET.upper()).replace("’", "'"), 20)


def is_on_disk(palace):
    return b"ocarp447" in bytes_of(palace.path).lower()


@pytest.mark.parametrize("how", ["id", "match", "wing"])
def test_purged_words_are_left_out_wherever_they_come_from(palace, session, tmp_path, how):
    palace.mine(write(tmp_path / "a", {"a.md": SECRET}), wing="deal")
    selectors = {"id": palace.drawers()[0].id, "match": "xylocarp4471", "wing": "deal"}
    palace.purge(**{"ids" if how == "id" else how: selectors[how]})

    copy = write(tmp_path / "b", {"b.txt": f"Before.\n{SHOUTED}\nAfter.".encode("utf-16")})
    chat = write(tmp_path / "c", {"c.jsonl": lines([{"session": "x", "text": f"See: {SECRET}"}])})
    reports = [palace.mine(copy), palace.mine(chat, "convos"), palace.save(f"Note. {SECRET}")]
    session.prompt("What was the deal?")
    session.tool("Bash", {"command": "cat a.md"}, SECRET)
    session.reply(f"It says: “{SECRET}”")
    session.fire("PreCompact")

    assert not is_on_disk(palace)
    assert [report.removed for report in reports] == [{"purged": 1}] * 3
    kept = "".join(texts(palace.drawers()))
    assert all(word in kept for word in ("Before", "After", "See:", "Note.", "It says"))


def test_purged_words_do_not_wait_in_the_spool(palace, session):
    palace.purge(palace.save(SECRET).id)
    with closing(sqlite3.connect(palace.path / "ledger.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        session.prompt(f"Recall this: {SECRET}")
        assert b"Recall this" in bytes_of(palace.path / "spool")
        assert not is_on_disk(palace)


def test_ordinary_text_of_a_purged_chunk_is_stored_elsewhere(palace, tmp_path):
    licence = "This file is released under the terms of the usual licence."
    code = "import os\nimport sys\nfrom pathlib import Path\n"
    palace.mine(write(tmp_path, {"a.py": f"# {licence}\n{code}KEY = 1\n", "b.md": licence}))
    palace.purge([palace.search("pathlib")[0].id, palace.save("yes").id])

    assert palace.mine(write(tmp_path, {"c.py": f"{code}# {licence}\n"})).removed == {}
    assert palace.save("yes").id


def test_saving_purged_text_says_why_it_is_left_out_until_the_purge_is_undone(cli, palace):
    palace.purge(palace.save(SECRET).id)
    assert "all of it was purged" in cli("save", SECRET).err
    palace.undo()
    assert palace.drawer(palace.save(SECRET).id).text == SECRET


def test_an_import_of_events_does_not_bring_it_back(palace, tmp_path):
    with Palace(tmp_path / "other") as other:
        other.save(f"Also: {SECRET}")
        other.save("Harmless")
        other.export(tmp_path / "events.jsonl")
    palace.purge(palace.save(SECRET).id)

    palace.import_events(tmp_path / "events.jsonl")

    assert (is_on_disk(palace), texts(palace.drawers())) == (False, ["Harmless"])


def test_text_that_is_saved_while_a_purge_is_planned_goes_too(palace, monkeypatch):
    palace.save(SECRET)
    entries, late = PurgePlan.entries, ["Late Xylocarp4471"]

    def overtaken(plan, live):
        made = list(entries(plan, live))
        if late:
            palace.save(late.pop())
        return made

    monkeypatch.setattr(PurgePlan, "entries", overtaken)
    palace.purge(match="Xylocarp4471")
    assert not is_on_disk(palace)


def test_a_match_finds_other_spellings(palace):
    spellings = [
        "Zoe\u0308’s well—known plan",
        "ZOË'S\u00a0well-kn\u200bown plan",
        "# zoë's well--known\n# plan",
    ]
    for text in [*spellings, "Zoe's well-known plan"]:
        palace.save(text)
    found = palace.purge(match="Zoë's well-known plan", dry_run=True)
    assert sorted(texts(found.drawers)) == sorted(spellings)


def test_a_match_finds_text_that_spans_two_chunks(palace, tmp_path):
    parts = [prose(1, 150), f"{prose(2, 150)} Xylo", f"carp {prose(3, 150)}", prose(4, 150)]
    palace.mine(write(tmp_path, {"a.md": "\n\n".join(parts)}))
    palace.purge(match="Xylo carp")
    assert texts(palace.drawers()) == [parts[0], parts[3]]


def test_a_match_tells_of_names_that_hold_the_text(cli, palace, tmp_path):
    palace.mine(write(tmp_path, {"quince.md": "Jelly."}))
    assert "also in names, which a match does not erase: path (1)" in (
        cli("purge", "--match", "quince", "--dry-run").err
    )


def test_a_wing_without_drawers_can_be_purged(palace):
    palace.graph.add_triple("Us", "buys", "Xylocarp4471", wing="deal")
    assert palace.purge(wing="deal").events == 1
    assert not is_on_disk(palace)
    with pytest.raises(NotFoundError):
        palace.purge(wing="deal")


def test_a_purge_that_stops_halfway_says_so_and_the_next_one_finishes_it(cli, palace, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    saved = palace.save(SECRET)
    old = palace.backup_if_due()
    with monkeypatch.context() as patch:
        patch.setattr(maintenance, "renew_after_purge", full)
        with pytest.raises(PalaceError, match=r"halfway.*palacelog maintain.*No space left"):
            palace.purge(saved.id)
    assert "halfway" in palace.purge(match="nothing", dry_run=True).notices[0]
    assert "A purge is unfinished" in cli("doctor").out

    with pytest.raises(NotFoundError):
        palace.purge(saved.id)

    assert palace.purge(match="nothing", dry_run=True).notices == []
    assert "A purge is unfinished" not in cli("doctor").out
    (new,) = (palace.path / "backups").iterdir()
    assert new != old
