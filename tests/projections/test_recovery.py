import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from palacelog import Palace, PalaceError, UsageError
from palacelog.layout import Layout
from palacelog.locks import file_lock
from palacelog.models.embedder import Graph
from palacelog.projections.keywords import Keywords
from tests import tiny_model
from tests.projections.support import by_meaning
from tests.support import EXAMPLES, many_messages, prose, texts

MANY = 1200  # Past what is scanned without Chroma, and past Chroma's first flush.
QUESTIONS = ["why did we switch to GraphQL", "deploy window", "RetryPolicy", "flaky tests in CI"]


@pytest.fixture
def large(palace, tmp_path):
    palace.mine(many_messages(tmp_path, MANY), mode="convos", wait=True)
    return palace


@pytest.fixture
def embedded(monkeypatch):
    """Counts the windows that the model is run on."""
    calls, vector = [], Graph.vector
    monkeypatch.setattr(Graph, "vector", lambda *given: calls.append(1) or vector(*given))
    return calls


def killed(code):
    """Run Python that dies when `die` is called."""
    script = f"import os, palacelog\ndie = lambda *_: os._exit(9)\n{code}"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9


def test_without_derived_and_the_sources_the_same_searches_give_the_same_hits(
    real_palace, tmp_path
):
    sources = shutil.copytree(EXAMPLES, tmp_path / "sources")
    real_palace.mine(sources / "orchard")
    real_palace.mine(sources / "chats", mode="convos", wait=True)
    before = [real_palace.search(question) for question in QUESTIONS]
    real_palace.close()

    shutil.rmtree(sources)
    shutil.rmtree(real_palace.path / "derived")

    assert all(before)
    with Palace() as palace:
        assert [palace.search(question) for question in QUESTIONS] == before


def test_any_chroma_file_cut_emptied_or_deleted_is_noticed_and_healed(large, embedded):
    def files():
        return {path.name: path for path in large.path.glob("derived/chroma-*/**/*.*")}

    assert by_meaning(large) == (True, [])
    assert {"chroma.sqlite3", "data_level0.bin", "manifest.db"} <= files().keys()
    harms = [lambda data: data[: len(data) // 2], lambda data: b"", None]
    for turn, name in enumerate([*files(), "chroma.sqlite3", "chroma.sqlite3"]):
        path, harm = files()[name], harms[turn % 3]
        path.write_bytes(harm(path.read_bytes())) if harm else path.unlink()

        is_found, notices = by_meaning(large)

        assert is_found, name
        assert "degraded" in notices[0], name
    assert by_meaning(large) == (True, [])
    assert large.verify().ok
    assert len(embedded) < 50


def test_vectors_that_do_not_find_themselves_are_noticed(large):
    script = (
        "import chromadb, sys, pathlib, numpy\n"
        "from palacelog.projections.vectors.generation import Generation\n"
        "generation = Generation(pathlib.Path(sys.argv[1]))\n"
        "client = chromadb.PersistentClient(generation.index, chromadb.Settings("
        "anonymized_telemetry=False))\n"
        "held = client.get_collection('palacelog_drawers')\n"
        "ids = held.get()['ids'][::2]\n"
        "held.update(ids, embeddings=numpy.random.rand(len(ids), 64))\n"
        "client.close(); generation.seal()"
    )
    (folder,) = large.path.glob("derived/chroma-*")
    subprocess.run([sys.executable, "-c", script, folder], check=True)

    is_found, notices = by_meaning(large)

    assert is_found
    assert "did not find themselves" in notices[0]


def test_verify_reports_a_damaged_vector_index(palace):
    palace.save("Quince")
    palace.wait()
    next(palace.path.glob("derived/*/index/chroma.sqlite3")).write_bytes(b"")
    assert palace.verify().problems[0].startswith("vectors:")
    palace.wait()
    assert palace.verify().ok


def test_an_index_whose_writer_was_killed_is_rebuilt(large):
    killed(
        "from palacelog.projections.vectors.generation import Generation\n"
        "Generation.record = die\n"
        "palace = palacelog.Palace(); palace.save('Quince'); palace.wait()"
    )
    is_found, notices = by_meaning(large)
    assert is_found
    assert "not closed cleanly" in notices[0]


@pytest.mark.parametrize("pattern", ["views-*.db", "views.current", "vectors.db", "chroma.current"])
@pytest.mark.parametrize("content", [None, b"", b"garbage" * 1000])
def test_any_other_derived_file_comes_back_by_itself(palace, tmp_path, pattern, content):
    palace.mine(many_messages(tmp_path, 20), mode="convos", wait=True)
    digest = palace.verify().digest
    palace.close()
    (path,) = palace.path.glob(f"derived/{pattern}")
    path.unlink() if content is None else path.write_bytes(content)

    assert by_meaning(palace)[0]
    assert (palace.verify().problems, palace.verify().digest) == ([], digest)


@pytest.mark.parametrize("stage", ["Replaying", "Embedding"])
def test_a_rebuild_killed_halfway_leaves_the_old_projections_answering(palace, tmp_path, stage):
    count = 10_050 if stage == "Replaying" else 2500
    palace.mine(many_messages(tmp_path, count), mode="convos", wait=stage == "Embedding")
    lag = palace.status().lag

    killed(
        f"halt = lambda stage, done, total: stage == {stage!r} and done > total / 2 and die()\n"
        "palacelog.Palace().rebuild(progress=halt)"
    )

    assert (palace.status().drawers, palace.status().lag) == (count, lag)
    palace.rebuild("vectors" if stage == "Embedding" else "drawers")
    assert len(list(palace.path.glob("derived/views-*.db"))) == 1
    assert len(list(palace.path.glob("derived/chroma-*"))) == (stage == "Embedding")


def test_a_rebuild_that_fails_leaves_no_file_and_the_next_one_is_journalled(palace, monkeypatch):
    palace.save("The orchard deploys on Thursdays.")
    before = palace.verify()

    def fail(*_):
        raise PalaceError("no more")

    with monkeypatch.context() as patch, pytest.raises(PalaceError, match="no more"):
        patch.setattr(Keywords, "apply", fail)
        palace.rebuild("drawers")
    assert len(list(palace.path.glob("derived/views-*.db"))) == 1
    assert palace.verify() == before

    palace.rebuild("drawers")
    (views,) = palace.path.glob("derived/views-*.db")
    with closing(sqlite3.connect(views)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    assert palace.verify() == before


def test_a_rebuild_and_a_move_embed_nothing_again(palace, tmp_path, embedded):
    palace.mine(many_messages(tmp_path, 30), mode="convos", wait=True)
    assert len(embedded) >= 30
    embedded.clear()
    palace.rebuild()
    palace.mine(tmp_path, mode="convos", wing="elsewhere", wait=True)
    assert embedded == []
    assert set(palace.status().lag.values()) == {0}


def test_no_memory_of_the_process_stays_in_a_young_index(palace):
    for number in range(3):
        palace.save(f"User: {prose(number, 6)}")
        palace.wait()
        files = [next(palace.path.rglob(name)) for name in ("data_level0.bin", "length.bin")]
        assert [set(path.read_bytes()) for path in files] == [{0}, {0}]
    assert palace.verify().ok


def test_rebuild_suggests_the_nearest_projection(palace):
    palace.save("Quince")
    with pytest.raises(UsageError, match="Did you mean 'vectors'"):
        palace.rebuild("vector")


def test_search_answers_by_keywords_while_another_holds_chroma(large):
    with file_lock(Layout(large.path), "chroma"):
        hits = large.search(prose(7, 6))
    assert texts(hits)[0] == f"User: {prose(7, 6)}"
    assert "another process holds" in hits.notices[0]


def test_vectors_of_two_models_never_mix(palace, configure, tmp_path, embedded):
    palace.mine(many_messages(tmp_path / "chat", 30), mode="convos", wait=True)
    embedded.clear()
    configure(embedding_model=str(tiny_model.build(tmp_path / "other", seed=1)))

    with Palace() as changed:
        assert by_meaning(changed)[0]
        assert len(embedded) >= 30
        assert changed.log()[0].action == "choose-embedder"
        assert changed.verify().ok


def test_status_shows_the_lag_of_vectors(palace):
    palace.save("Quince")
    assert {name: lag for name, lag in palace.status().lag.items() if lag} == {"vectors": 2}
    palace.wait()
    assert palace.status().lag["vectors"] == 0


def test_only_a_newer_projector_rebuilds_its_projection(palace, monkeypatch):
    palace.save("Quince")
    palace.status()
    before = set(palace.path.glob("derived/views-*.db"))
    with monkeypatch.context() as patched:
        patched.setattr(Keywords, "VERSION", Keywords.VERSION + 1)
        assert palace.status().drawers == 1
    assert set(palace.path.glob("derived/views-*.db")).isdisjoint(before)
    with pytest.raises(PalaceError, match="newer palacelog"):
        palace.status()


def test_projections_of_another_ledger_are_not_trusted(configure, tmp_path):
    for name in ("apples", "pears"):
        with Palace(tmp_path / name) as palace:
            palace.save(name)
            palace.wait()
    shutil.rmtree(tmp_path / "pears/derived")
    shutil.copytree(tmp_path / "apples/derived", tmp_path / "pears/derived")
    with Palace(tmp_path / "pears") as palace:
        assert texts(palace.search("apples pears")) == ["pears"]


def test_processes_that_write_and_search_at_once_lose_nothing(palace):
    script = (
        "import sys, palacelog, palacelog.projections.vectors.queries as queries\n"
        "queries._MAX_SCANNED = 0\n"
        "palace = palacelog.Palace()\n"
        "for n in range(8):\n"
        "    saved = palace.save(f'note{sys.argv[1]}x{n}')\n"
        "    assert palace.search(f'note{sys.argv[1]}x{n}')[0].id == saved.id\n"
        "palace.wait()"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, str(n)]) for n in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert palace.status().drawers == 24
    assert palace.verify().problems == []
