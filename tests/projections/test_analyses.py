"""The cache of analyses saves work, and changes nothing else."""

import ast
import importlib.util
import sqlite3
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import palacelog
from palacelog.projections import analyses, runner
from palacelog.projections.drawers import model, turns
from tests.player import Player

PACKAGE = Path(palacelog.__file__).parent


def kept(palace, column="value"):
    with closing(sqlite3.connect(palace.path / "derived" / "analyses.db")) as connection:
        return [value for (value,) in connection.execute(f"SELECT {column} FROM results")]


def tamper(palace, statement):
    path = palace.path / "derived" / "analyses.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


@pytest.fixture
def filled(palace, tmp_path):
    Player(palace, tmp_path, 0).play(12)
    palace.save("We decided to move the quokka exports to Zanzibar.", wing="shop")
    palace.status()
    return palace


@pytest.fixture
def analysed(monkeypatch):
    """The calls that a turn or a text costs when it is not in the cache."""
    calls = []

    def counted(real, *args, **kwargs):
        calls.append(real.__name__)
        return real(*args, **kwargs)

    for module, name in ((model, "word_counts"), (turns, "compose_exchanges")):
        monkeypatch.setattr(module, name, partial(counted, getattr(module, name)))
    return calls


@pytest.mark.parametrize("size", [1, 10_000])
def test_a_rebuild_analyses_nothing_and_equals_a_replay_that_does(
    filled, analysed, monkeypatch, size
):
    before = filled.verify()
    monkeypatch.setattr(runner, "BATCH_EVENTS", size)
    analysed.clear()

    filled.rebuild("drawers")

    assert analysed == []
    assert filled.verify() == before
    assert before.ok
    assert set(analysed) == {"word_counts", "compose_exchanges"}


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE results SET value = CAST(replace(value, 'quokka', 'wombat') AS BLOB)",
        "UPDATE results SET value = 7",
        "DROP TABLE results",
        None,
    ],
)
@pytest.mark.slow
def test_a_damaged_cache_changes_no_row_and_is_filled_again(filled, analysed, damage):
    before = filled.verify()
    if damage:
        tamper(filled, damage)
    else:
        (filled.path / "derived" / "analyses.db").write_bytes(b"not a database" * 1000)

    filled.rebuild("drawers")

    assert filled.verify() == before
    analysed.clear()
    filled.rebuild("drawers")
    assert analysed == []


def test_a_purge_leaves_nothing_of_the_text_in_the_cache(filled):
    (note,) = filled.drawers(wing="shop")
    assert any(b"Zanzibar" in value for value in kept(filled))

    filled.purge([note.id])
    filled.rebuild("drawers")

    files = list((filled.path / "derived").glob("analyses.db*"))
    assert kept(filled)
    assert not any(b"zanzibar" in file.read_bytes().lower() for file in files)


def test_a_batch_that_a_purge_overtakes_keeps_nothing(filled):
    ledger = filled._notes.ledger
    (note,) = filled.drawers(wing="shop")

    with analyses.caching(ledger, ledger.last_purge(), is_first_batch=False):
        model.gist_of(note.text + " ", [model.Segment(0, len(note.text), personal=True)])
        filled.purge([note.id])

    assert not any(b"Zanzibar" in value for value in kept(filled))


def test_changed_code_misses_and_the_next_replay_drops_its_results(filled, tmp_path, monkeypatch):
    monkeypatch.setattr(analyses, "_codes", set(analyses._codes))
    ours = set(analyses._codes)

    def result_of(method):
        path = tmp_path / method / "shout.py"
        path.parent.mkdir()
        path.write_text(f"def shout(text: str) -> str:\n    return text.{method}()\n")
        spec = importlib.util.spec_from_file_location("shout", path)
        monkeypatch.setitem(sys.modules, "shout", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        with analyses.caching(filled._notes.ledger, 0, is_first_batch=False):
            return analyses.cached(module.shout)("Quiet")

    assert [result_of("upper"), result_of("lower")] == ["QUIET", "quiet"]
    assert len(set(kept(filled, "code")) - ours) == 2
    analyses._codes.intersection_update(ours)
    filled.rebuild("drawers")
    assert set(kept(filled, "code")) <= ours


def test_a_change_in_any_module_that_a_function_reaches_changes_its_hash(monkeypatch):
    start, source = Path(turns.__file__), analyses._source
    before = analyses.code_hash(start)

    def hash_after_changing(name):
        def changed(path):
            return source(path)._replace(hash=b"") if path == PACKAGE / name else source(path)

        monkeypatch.setattr(analyses, "_source", changed)
        return analyses.code_hash(start)

    assert hash_after_changing("text/cues.py") != before
    assert hash_after_changing("commands/app.py") == before


def test_every_import_and_every_data_file_is_seen():
    for path in (*PACKAGE.glob("text/*.py"), *PACKAGE.glob("projections/**/*.py")):
        names = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level
                names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        ours = (PACKAGE.parent / f"{name.replace('.', '/')}.py" for name in names)
        assert set(filter(Path.is_file, ours)) <= analyses._source(path).modules, path
    others = {path for path in PACKAGE.glob("text/**/*.*") if path.suffix not in (".py", ".pyc")}
    assert others == set(PACKAGE.glob("text/cue_files/*.toml"))
