import json
import shutil
import tarfile
from datetime import datetime

import pytest

from palacelog import Palace
from palacelog.ledger.events import MemoryImported
from palacelog.text.dates import parse_when
from tests.sources.stores.store_samples import snapshot
from tests.support import bytes_of


@pytest.fixture
def store(data, tmp_path):
    with tarfile.open(data / "stores" / "mempalace-3.11.tar.gz") as archive:
        for member in archive:
            if member.isfile():
                (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    return tmp_path / "mempalace-3.11"


@pytest.fixture
def expected(data):
    return json.loads((data / "stores" / "mempalace-3.11.expected.json").read_bytes())


@pytest.fixture
def database(data, tmp_path):
    (tmp_path / ".claude-mem").mkdir()
    copy = tmp_path / ".claude-mem" / "claude-mem.db"
    return shutil.copyfile(data / "stores" / "claude-mem-13.15.db", copy)


def test_every_drawer_arrives_word_for_word_with_its_place_and_date(palace, store, expected):
    palace.import_mempalace(store)
    drawers = {drawer.text: drawer for drawer in palace.drawers()}
    assert len(palace.drawers()) == expected["counts"]["drawers"] + expected["counts"]["diary"]
    kinds = {"mcp": "note", "project": "file", "convos": "exchange", None: "diary"}
    for want in expected["drawers"] + expected["diary"]:
        got = drawers[want["text"]]
        assert (got.wing, got.kind) == (want["wing"], kinds[want.get("origin")])
        assert got.source == (want["source_file"] or None)
        assert want["room"] in (got.room, "general")  # What was in no room is given one.
        said = want.get("metadata", {}).get("authored_at", want["filed_at"])
        assert datetime.fromisoformat(got.time) == parse_when(said)


def test_the_diary_entry_is_in_its_agents_diary(palace, store, expected):
    palace.import_mempalace(store)
    (want,) = expected["diary"]
    (entry,) = palace.read_diary(want["agent"])
    assert (entry.text, entry.title, entry.time[:10]) == (want["text"], want["topic"], want["date"])


def test_the_triples_that_are_only_in_the_wal_file_arrive(palace, store, expected):
    palace.import_mempalace(store)
    facts = [fact for fact in palace.graph.timeline() if not fact.derived]

    def said(subject, predicate, object, valid_from, valid_to, confidence, **_):
        period = (bound and parse_when(bound) for bound in (valid_from, valid_to))
        return subject, predicate, object, *period, confidence

    assert len(facts) == expected["counts"]["triples"]
    assert {
        said(f.subject, f.predicate, f.object, f.valid_from, f.valid_to, f.confidence)
        for f in facts
    } == {said(**triple) for triple in expected["triples"]}
    names = {name for fact in facts for name in (fact.subject, fact.object)}
    assert names == {entity["name"] for entity in expected["entities"]}
    (cited,) = (fact for fact in facts if fact.source)
    assert palace.drawer(cited.source).text == expected["drawers"][0]["text"]
    assert (cited.subject, cited.wing) == ("Mira", "lighthouse")


def test_the_tunnel_arrives_with_the_id_of_one_made_here(palace, store, expected):
    palace.import_mempalace(store)
    (want,) = expected["tunnels"]
    (tunnel,) = (one for one in palace.tunnels() if one.id)
    assert tunnel.label == want["label"]
    events = palace.status().events
    ends = [name for end in ("target", "source") for name in want[end].values()]
    assert palace.add_tunnel(*ends, want["label"]) == tunnel.id
    assert palace.status().events == events


def test_registry_rows_closets_and_deleted_text_stay_behind(palace, store, expected):
    report = palace.import_mempalace(store)
    assert report.skipped == {
        "MemPalace's own record of a mined file": expected["counts"]["registry_rows"],
        "in the collection mempalace_closets": expected["counts"]["closet_rows"],
    }
    assert report.wings == {"lighthouse": 10, "orchard": 4}
    assert b"[registry]" not in bytes_of(palace.path)


def test_any_path_to_a_palace_gives_the_same_and_leaves_it_as_it_was(palace, store):
    before = snapshot(store)
    assert palace.import_mempalace(store).events == 20
    for path in (store / "palace", store / "palace" / "chroma.sqlite3"):
        again = palace.import_mempalace(path)
        assert (again.events, again.unchanged, again.operation) == (0, 20, None)
    assert snapshot(store) == before
    assert [entry.action for entry in palace.log()].count("import") == 1


def test_a_copy_with_broken_vector_files_gives_the_same_ids(palace, store, tmp_path):
    palace.import_mempalace(store)
    copy = shutil.copytree(store, tmp_path / "broken")
    for number, file in enumerate(copy.glob("palace/*/*.bin")):
        file.write_bytes(b"\xff" * number)
    with Palace(tmp_path / "other") as other:
        other.import_mempalace(copy)
        assert {one.id for one in other.drawers()} == {one.id for one in palace.drawers()}


def test_an_imported_palace_is_searchable_and_verifies(palace, store):
    palace.import_mempalace(store, wait=True)
    assert "barnacles" in palace.search("barnacles")[0].text
    assert palace.verify().problems == []


def test_claude_mems_rows_arrive_without_the_private_prompt(palace, database):
    before = snapshot(database.parent)
    report = palace.import_claude_mem(database, wait=True)
    assert report.imported == {"exchange": 3, "observation": 4, "summary": 1}
    assert report.skipped == {"wholly private": 1}
    assert {(one.wing, one.session) for one in palace.drawers()} == {
        ("lighthouse", "c-1"),
        ("orchard", "c-2"),
    }
    assert b"plum-4471" not in bytes_of(palace.path)
    for path in (database, database.parent, database.parent.parent):
        assert palace.import_claude_mem(path).events == 0
    assert snapshot(database.parent) == before


def test_what_claude_mems_model_wrote_keeps_its_parts_and_is_marked(palace, database):
    palace.import_claude_mem(database)
    titled = {one.title: one for one in palace.drawers()}
    fix = titled["Duplicate tide alerts fixed with an idempotency key"]
    assert (fix.label, fix.time) == ("bugfix", "2026-03-02T09:20:00+00:00")
    assert fix.text.endswith("as its key.\n\n- Key is gauge id plus reading time")
    assert fix.work.files_changed == ["src/alerts.py", "tests/test_alerts.py"]
    assert titled["Crate labels carry the row number"].work.files_changed == ["src/labels.py"]
    assert "Next steps: Raise the timeout to 10 s" in titled["Stop duplicate tide alerts"].text
    assert {(one.kind, one.by_model) for one in palace._notes.ledger.all_live(MemoryImported)} == {
        ("exchange", False),
        ("observation", True),
        ("summary", True),
    }
