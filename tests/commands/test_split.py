import os
from pathlib import Path

import pytest

from palacelog import Palace
from tests.support import write

FIRST = "# ../Pears: ripe?\n2026-03-02\n\nUser: Are pears ripe?\n\nAssistant: Not yet.\n\n"
SECOND = "=== Session 2 ===\nUser: Figs <private>hunter2</private> today?\n\nAssistant: Yes.\n"


@pytest.fixture
def joined(tmp_path):
    path = write(tmp_path / "in", {"All chats.md": FIRST + SECOND}) / "All chats.md"
    os.utime(path, (1_700_000_000, 1_700_000_000))
    return path


def paths(outcome):
    return [Path(piece["path"]) for piece in outcome.json["pieces"]]


def test_pieces_have_safe_telling_names_and_the_original_stays(cli, joined):
    first, second = paths(cli("split", joined, "--json"))
    assert first == joined.with_name("all-chats-01-2026-03-02-pears-ripe.md")
    assert second.name.startswith("all-chats-02-figs-")
    assert "hunter2" not in second.name
    assert [path.read_text() for path in (first, second, joined)] == [FIRST, SECOND, FIRST + SECOND]


def test_a_dry_run_names_the_same_files_and_writes_none(cli, joined, tmp_path):
    arguments = ("split", joined, "--output-dir", tmp_path / "out", "--json")
    planned = paths(cli(*arguments, "--dry-run"))
    assert not (tmp_path / "out").exists()
    assert planned == paths(cli(*arguments)) == sorted((tmp_path / "out").iterdir())


def test_nothing_is_overwritten_or_written_twice(cli, joined):
    first, second = paths(cli("split", joined, "--json"))
    first.write_text("edited")
    assert paths(cli("split", joined, "--json")) == [first.with_stem(f"{first.stem}-2"), second]
    assert first.read_text() == "edited"
    assert "Wrote 0 files." in cli("split", joined.parent).out


def test_a_folder_keeps_its_shape_and_its_other_files_are_accounted_for(cli, joined, tmp_path):
    write(joined.parent, {"old/all.txt": FIRST + SECOND, "one.md": FIRST, "a.png": b"\0\1\2\0"})
    outcome = cli("split", joined.parent, "--output-dir", tmp_path / "out", "--json")
    assert [path.parent.name for path in paths(outcome)] == ["out", "out", "old", "old"]
    reasons = [skip["reason"] for skip in outcome.json["skipped"]]
    assert sorted(reasons) == ["a single conversation", "not text"]


def test_the_pieces_give_the_same_drawers_as_the_whole(configure, joined, tmp_path):
    def drawers(source):
        with Palace(tmp_path / f"palace of {source.name}") as palace:
            palace.mine(source, mode="convos")
            return sorted((drawer.id, drawer.text, drawer.time) for drawer in palace.drawers())

    with Palace() as palace:
        palace.split(joined, tmp_path / "out")
    assert drawers(joined) == drawers(tmp_path / "out")
    assert len(drawers(joined)) == 2


def test_a_wrong_path_is_one_line(cli, joined):
    assert cli("split", joined.with_name("absent")).code == 1
    assert cli("split", joined, "--output-dir", joined).code == 2
