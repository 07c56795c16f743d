"""Files that releases wrote, which every later release has to read."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from palacelog import Palace

# The only internal imports. When one of them moves, change its line and nothing else.
from palacelog.ledger.events import TYPES
from palacelog.projections.runner import versions

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIRST, RELEASE = FIXTURES / "format-1", FIXTURES / "release-1b26340"
EVENTS = {FIRST: 37, RELEASE: 60}

# A digest may change only when a projector's version is raised, since nothing else makes a
# palace rebuild its projections. Record the new versions and the new digests together.
PROJECTOR_VERSIONS = {
    "spellings": 2,
    "declarations": 1,
    "drawers": 8,
    "keywords": 1,
    "rooms": 2,
    "replacements": 1,
    "proposals": 1,
    "facts": 2,
    "rules": 1,
    "file_changes": 1,
    "graph": 6,
    "ties": 1,
    "branches": 1,
    "lessons": 1,
}
DIGESTS = {
    FIRST: "7e918de8846a36a09d336efd7b3c34509dad733267b407fd1d5499cc421e95aa",
    RELEASE: "de2aa9dd3b2461c37552506c05c4689af8684e3742af0df78cd5b5bb188e4757",
}

RELEASED_TYPES = set(
    """
    archive.set chunk.mined conversation.mined diary.written edit.made embedder.chosen file.mined
    folder.mined forget.set hook.heard identity.set key.retracted mark.set memory.imported
    message.mined move.made note.saved path.moved pause.set pin.set project.located purge.done
    rooms.declared session.seen summary.written survey.taken tool.used triple.stated tunnel.made
    watch.set wing.renamed
    """.split()
)


def copied(palace, fixture):
    palace.path.mkdir(parents=True)
    shutil.copy(fixture / "ledger.db", palace.path)


def restored(palace, fixture):
    palace.restore(fixture / "backup.zip")


def imported(palace, fixture):
    palace.import_events(fixture / "events.jsonl")


def replicated(palace, fixture):
    remote = shutil.copytree(fixture / "remote", palace.path.with_name("remote"))
    palace.replicate(str(remote), apply=True)


COPIES = [(fixture, fill) for fixture in (FIRST, RELEASE) for fill in (copied, restored, imported)]
every_copy = pytest.mark.parametrize(
    ("fixture", "fill"),
    [*COPIES, (RELEASE, replicated)],
    ids=lambda value: value.name if isinstance(value, Path) else value.__name__,
)


@every_copy
def test_it_opens_verifies_and_holds_its_memories(palace, fixture, fill):
    fill(palace, fixture)
    found = palace.verify()
    assert (found.problems, found.events) == ([], EVENTS[fixture])
    drawers = palace.drawers(["orchard", "garden", "attic"])
    by_text = {drawer.text: drawer for drawer in drawers}
    assert {
        "Releases go out on Tuesdays.": "orchard",
        "Żółte gruszki, 梨 🍐": "orchard",
        "Read the retries.": "orchard",
        "Quinces ripen in October.": "garden",
        "An old plum.": "attic",
    }.items() <= {text: drawer.wing for text, drawer in by_text.items()}.items()
    everything = "\n".join(by_text)
    assert all(said in everything for said in ("Why GraphQL?", "It saves trips.", "And the cache?"))
    assert not any(gone in everything for gone in ("in May", "medlar", "xylophone", "marimba"))
    assert by_text["Releases go out on Tuesdays."].source.endswith("releases.md")
    assert [drawer.text for drawer in drawers if drawer.pinned] == ["Quinces ripen in October."]
    assert [drawer.work.files_changed for drawer in drawers if drawer.work] == [["api.py"]]
    assert "auth-migration" in [fact.object for fact in palace.graph.query_entity("Maya")]
    assert palace.identity() == "I keep the orchard."
    palace.save("A later note.")
    assert palace.verify().ok


@every_copy
def test_its_digest_changes_only_with_the_version_of_a_projector(palace, fixture, fill):
    fill(palace, fixture)
    digest = palace.verify().digest
    assert versions() == PROJECTOR_VERSIONS, f"record the new versions, and the digest {digest}"
    assert digest == DIGESTS[fixture], "a projector's output has changed: raise its version"


def test_the_ledger_holds_every_released_type_of_event_and_each_is_still_known(tmp_path):
    with closing(sqlite3.connect(shutil.copy(RELEASE / "ledger.db", tmp_path))) as connection:
        stored = {name for (name,) in connection.execute("SELECT type FROM events")}
    assert stored == RELEASED_TYPES
    assert stored <= set(TYPES)


@pytest.mark.parametrize("fill", [copied, restored, imported, replicated])
def test_every_id_that_was_given_out_still_resolves(palace, fill):
    fill(palace, RELEASE)
    ids = (RELEASE / "drawer-ids.txt").read_text().split()
    drawers = [palace.drawer(id) for id in ids]
    assert [drawer.id for drawer in drawers] == ids
    everything = "\n".join(drawer.text for drawer in drawers)
    for said in ("Press the apples", "We graft", "The timer now stops", "The appointment"):
        assert said in everything


def test_mining_a_chat_again_neither_repeats_it_nor_revives_what_was_purged(palace):
    copied(palace, RELEASE)
    before = {drawer.id: drawer.text for drawer in palace.drawers()}
    palace.mine(RELEASE / "chat.jsonl", mode="convos", wing="orchard", wait=False)
    assert {drawer.id: drawer.text for drawer in palace.drawers()} == before


def test_a_backup_brings_back_which_wings_are_confidential(home):
    with Palace() as palace:
        restored(palace, RELEASE)
    assert json.loads((home / "config.json").read_text())["confidential_wings"] == ["clinic"]
    with Palace() as palace:
        assert "clinic" not in {drawer.wing for drawer in palace.drawers()}


def test_what_a_hook_spooled_becomes_a_drawer(palace):
    copied(palace, RELEASE)
    spool = shutil.copytree(RELEASE / "spool", palace.path / "spool")
    palace.process_queue()
    (drawer,) = (drawer for drawer in palace.drawers() if "Order more bottles." in drawer.text)
    assert (drawer.id, drawer.wing, drawer.session) == ("415ee71ffbc8bd81d80b", "cider", "s3")
    assert list(spool.iterdir()) == []
    assert palace.verify().ok
