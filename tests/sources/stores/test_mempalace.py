import json
from pathlib import Path

import pytest

from palacelog import PalaceError
from tests.sources.stores.store_samples import FILED, chroma, drawer, exact, graph
from tests.support import bytes_of, prose, texts, write

TUNNEL = {"source": {"wing": "mill", "room": "wheel"}, "target": {"wing": "farm", "room": "well"}}


@pytest.fixture(params=[chroma, exact])
def build(request):
    return request.param


@pytest.fixture
def store(tmp_path):
    chroma(tmp_path / "palace", [drawer("a", "Oak"), drawer("b", "Ash", wing="farm", room="well")])
    return tmp_path


def periods(palace):
    return [(f.subject, f.valid_from, f.valid_to) for f in palace.graph.timeline() if not f.derived]


def chunks(pieces, **fields):
    return [
        drawer(f"id-{9 - n}", text, source_file="a.md", source_mtime=1.5, chunk_index=n, **fields)
        for n, text in enumerate(pieces)
    ]


@pytest.mark.parametrize("parent", ["parent_drawer_id", "parent_entry_id"])
def test_rows_of_one_parent_are_joined_in_order(palace, tmp_path, build, parent):
    rows = [drawer(f"p_{n}", f"{n},", chunk_index=n, **{parent: "p"}) for n in range(12)]
    palace.import_mempalace(build(tmp_path, [*rows[6:], drawer("q", "Oak"), *rows[:6]]))
    assert sorted(texts(palace.drawers())) == ["0,1,2,3,4,5,6,7,8,9,10,11,", "Oak"]


def test_rows_that_lack_fields_are_filed_or_counted(palace, tmp_path, build):
    rows = [
        drawer("a", "Oak", wing=None, room=None),
        drawer("b", "Ash", wing="<private>elm-77</private>", filed_at="soon", source_mtime=86400.0),
        drawer("c", "Yew", wing="two\nlines", hall="hall_facts"),
        drawer("d", " "),
    ]
    assert palace.import_mempalace(build(tmp_path, rows)).skipped == {"without text": 1}
    assert {one.text: (one.wing, one.time) for one in palace.drawers()} == {
        "Oak": ("general", FILED),
        "Ash": ("general", "1970-01-02T00:00:00+00:00"),
        "Yew": ("two lines", FILED),
    }
    assert [one.text for one in palace.drawers() if one.hall == "hall_facts"] == ["Yew"]


@pytest.mark.parametrize("overlap", [0, 40])
def test_a_private_span_that_runs_over_several_chunks_never_arrives(
    palace, tmp_path, build, overlap
):
    lines = [f"Before. <private>{prose(1, 9)}", prose(2, 9), f"{prose(3, 9)}</private> After."]
    pieces = [
        lines[0],
        *(f"{lines[n][-overlap:]}\n" * bool(overlap) + lines[n + 1] for n in (0, 1)),
    ]
    report = palace.import_mempalace(build(tmp_path, chunks(pieces)))
    assert sorted(texts(palace.drawers())) == [" After.", "Before. "]
    assert (report.skipped, report.removed) == ({"wholly private": 1}, {"private": 2})


def test_an_unclosed_tag_hides_the_rest_of_a_cut_exchange_and_no_more(palace, tmp_path):
    pieces = ["> Keep this <priv", "ate>elm-77", " and elm-78", "> Next\nAnswer"]
    palace.import_mempalace(chroma(tmp_path, chunks(pieces, ingest_mode="convos")))
    assert sorted(texts(palace.drawers())) == ["> Keep this ", "> Next\nAnswer"]


def test_a_secret_that_was_cut_in_two_never_arrives(palace, tmp_path):
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0eF3hJ5"
    pieces = [f"> Use {token[:20]}", f"{token[20:]} from now on"]
    palace.import_mempalace(chroma(tmp_path, chunks(pieces, ingest_mode="convos")))
    held = bytes_of(palace.path)
    assert b"from now on" in held
    assert token[4:20].encode() not in held and token[20:].encode() not in held


def test_a_renamed_collection_is_found(palace, tmp_path):
    derived = [drawer("x", "Gist"), drawer("y", "Gist")]
    chroma(tmp_path, mempalace_drawers=[], mine=[drawer("a", "Oak")], mempalace_closets=derived)
    palace.import_mempalace(tmp_path)
    assert texts(palace.drawers()) == ["Oak"]


def test_the_settings_choose_between_collections(palace, tmp_path):
    chroma(tmp_path / "palace", mempalace_drawers=[drawer("a", "Old")], mine=[drawer("b", "New")])
    write(tmp_path, {"config.json": json.dumps({"collection_name": "mine"})})
    assert palace.import_mempalace(tmp_path).skipped == {"in the collection mempalace_drawers": 1}
    assert texts(palace.drawers()) == ["New"]


def test_another_programs_chroma_database_is_refused(palace, tmp_path):
    with pytest.raises(PalaceError, match="no collection holds drawers"):
        palace.import_mempalace(chroma(tmp_path, papers=[("a", "Oak", {})]))


def test_a_folder_of_several_palaces_is_refused(palace, tmp_path):
    chroma(tmp_path / "home"), chroma(tmp_path / "work")
    with pytest.raises(PalaceError, match=r"name one of home/chroma\.sqlite3, work/"):
        palace.import_mempalace(tmp_path)


def test_a_drawer_that_changed_there_keeps_its_id(palace, tmp_path):
    palace.import_mempalace(chroma(tmp_path / "then", [drawer("a", "Oak")]))
    (before,) = palace.drawers()
    palace.import_mempalace(chroma(tmp_path / "now", [drawer("a", "Oak and ash")]))
    assert [(one.id, one.text) for one in palace.drawers()] == [(before.id, "Oak and ash")]


@pytest.mark.parametrize("place", ["palace", ".", "home"])
def test_the_graph_and_identity_are_found_where_mempalace_keeps_them(palace, store, place):
    folder = Path.home() / ".mempalace" if place == "home" else store / place
    graph(folder, ("ada owns mill", "2025-01-01", None))
    write(folder, {"identity.txt": "I am Atlas.<private> elm-77</private>\n"})
    assert len(palace.import_mempalace(store / "palace").files) == 3
    assert (periods(palace), palace.identity()) == ([("Ada", "2025-01-01", None)], "I am Atlas.")


def test_periods_stay_apart_unless_they_overlap(palace, store):
    graph(
        store,
        ("ada owns mill", "2024-01-01", None),
        ("ada owns mill", "2020-01-01", "2020-12-31"),
        ("ada owns Mill", "2023-01-01", "2024-06-30"),
        ("bo owns mill", "whenever", None),
        ("cy owns mill", "2025-01-01", "2020-01-01"),
        ("di owns <private>elm-77</private>", None, None),
        ("ed owns -", None, None),
    )
    assert palace.import_mempalace(store).skipped == {
        "a triple that is joined with an overlapping one": 1,
        "a triple with an unreadable date": 1,
        "a triple that ends before it starts": 1,
        "a triple in which the object is empty": 1,
        "wholly private": 1,
    }
    assert periods(palace) == [("Ada", "2020-01-01", "2020-12-31"), ("Ada", "2023-01-01", None)]
    assert palace.import_mempalace(store).events == 0


@pytest.mark.parametrize("identity", ["I am Birch.", None])
def test_a_second_run_leaves_what_the_user_has_done_since(palace, store, identity):
    graph(store, ("ada owns mill", "2025-01-01", None), ("bo owns well", None, None))
    write(store, {"identity.txt": "I am Atlas.", "tunnels.json": json.dumps([TUNNEL])})
    assert palace.import_mempalace(store).imported == {
        "note": 2,
        "triple": 2,
        "tunnel": 1,
        "identity": 1,
    }
    palace.graph.invalidate("Ada", "owns", "mill", ended="2025-06-30")
    palace.graph.invalidate("bo", "owns", "well")
    palace.set_identity(identity)
    palace.remove_tunnel(palace.tunnels()[0].id)
    palace.forget(palace.drawers()[0].id)
    again = palace.import_mempalace(store)
    assert (again.events, sum(again.skipped.values())) == (0, 4)
    assert (palace.graph.query_entity("Ada"), palace.identity()) == ([], identity)
    assert len(palace.drawers()) == 1


def test_an_import_that_was_undone_can_be_made_again(palace, store):
    graph(store, ("ada owns mill", "2025-01-01", None))
    write(store, {"identity.txt": "I am Atlas.", "tunnels.json": json.dumps([TUNNEL])})
    first = palace.import_mempalace(store)
    palace.undo(first.operation)
    assert (palace.drawers(), periods(palace), palace.identity()) == ([], [], None)
    assert palace.import_mempalace(store).imported == first.imported


def test_odd_tunnels_are_counted(palace, store):
    loop = {**TUNNEL, "target": TUNNEL["source"]}
    write(store, {"tunnels.json": json.dumps([7, loop, {**TUNNEL, "kind": "topic"}])})
    assert palace.import_mempalace(store).skipped == {
        "a tunnel without two rooms": 2,
        "a tunnel that MemPalace derived": 1,
    }


def test_a_damaged_side_file_is_named_and_the_drawers_arrive(cli, store):
    write(store, {"tunnels.json": "[{", "palace/knowledge_graph.sqlite3": "rubble"})
    done = cli("import", "mempalace", store, "--no-wait")
    assert done.code == 1
    assert done.out.startswith("Imported 2 notes; 0 unchanged, 0 skipped.\n")
    assert "knowledge_graph.sqlite3: it is not a SQLite database" in done.err
    assert "tunnels.json: it is not a JSON list" in done.err
