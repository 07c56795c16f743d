import random
import shutil

import pytest

from palacelog import Palace, PalaceError
from palacelog.ledger import machine
from tests.support import eventually, lines, prose, texts, write

FILES = {f"docs/{n}.md": prose(n) for n in range(8)}


@pytest.fixture
def project(palace, tmp_path):
    palace.mine(write(tmp_path / "shop", FILES))
    return tmp_path / "shop"


def sources(palace):
    return sorted({drawer.source for drawer in palace.drawers()})


def test_a_preview_changes_nothing_and_applying_does_exactly_that(cli, palace, project):
    (project / "docs/0.md").unlink()
    (project / "docs/1.md").rename(project / "renamed.md")
    write(project, {"docs/2.md": "Changed.", "new/a.md": "We decided to use Postgres for orders."})
    renamed, events = palace.search(prose(1))[0].id, palace.status().events

    preview = palace.sync()

    changes = preview.changes
    assert palace.status().events == events
    assert sorted(one.source for one in changes.added) == ["docs/2.md", "new/a.md"]
    assert sorted(one.source for one in changes.retired) == ["docs/0.md", "docs/2.md"]
    assert [(one.after.id, one.after.source) for one in changes.moved] == [(renamed, "renamed.md")]
    assert changes.rooms["shop/new"] == (0, 1)
    assert "shop/docs" in changes.closets
    assert f"--apply --plan {preview.plan}" in cli("sync").out
    done = palace.sync(apply=True, plan=preview.plan)
    assert done.changes == changes
    assert (palace.sync().events, palace.mine(project).events) == (0, 0)
    palace.undo(done.operation)
    assert sources(palace) == sorted(FILES)
    assert not list(palace.path.glob("derived/*.preview"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_after_any_changes_a_sync_gives_what_a_fresh_mine_would(palace, project, tmp_path, seed):
    chance = random.Random(seed)
    for _ in range(4):
        for _ in range(4):
            old, new = (project / f"docs/{chance.randrange(10)}.md" for _ in range(2))
            if old.exists() and chance.random() < 0.5:
                old.replace(new) if chance.random() < 0.7 else old.unlink()
            else:
                old.write_text("\n\n".join(prose(chance.randrange(30), 150) for _ in range(3)))
        preview = palace.sync()
        assert palace.sync(apply=True, force=True, plan=preview.plan).changes == preview.changes
    with Palace(tmp_path / "fresh") as fresh:
        fresh.mine(project)
        stored = [sorted((d.source, d.line, d.text) for d in p.drawers()) for p in (palace, fresh)]
    assert stored[0] == stored[1]


def test_applying_refuses_a_plan_that_no_longer_holds(palace, project):
    (project / "docs/0.md").unlink()
    plan = palace.sync().plan
    (project / "docs/1.md").unlink()
    with pytest.raises(PalaceError, match="preview it again"):
        palace.sync(apply=True, plan=plan)
    assert sources(palace) == sorted(FILES)


@pytest.mark.parametrize("reason", ["is missing", "is empty", "another machine"])
def test_nothing_is_retired_when_the_root_is_not_to_be_seen(palace, project, monkeypatch, reason):
    shutil.rmtree(project)
    if reason != "is missing":
        write(project, {"other.md": "Other."} if reason == "another machine" else {".git/x": ""})
    if reason == "another machine":
        monkeypatch.setattr(machine, "system_id", lambda: "other")

    done = palace.sync(apply=True, force=True)

    assert done.events == 0
    assert reason in done.notices[0]


def test_a_deleted_transcript_and_an_unmined_neighbour_are_left_alone(palace, tmp_path):
    project = write(tmp_path / "shop", {"pyproject.toml": "", "docs/a.md": "A", "b.md": "B"})
    palace.mine(project / "docs")
    palace.mine(write(project, {"chat/a.jsonl": lines([{"text": "Hello"}])}) / "chat", "convos")
    shutil.rmtree(project / "chat")
    assert palace.sync(apply=True).events == 0


def test_a_folder_that_cannot_be_read_is_not_taken_for_deleted(palace, project):
    done = palace.sync(write(project, {"docs/palacelog.yaml": "wing: ["}), apply=True, force=True)
    assert "left alone" in done.notices[0]
    assert sources(palace) == sorted(FILES)


def test_retiring_over_a_third_of_a_wing_needs_force(palace, project):
    for n in range(3):
        (project / f"docs/{n}.md").unlink()
    assert "3 of the 8" in palace.sync().notices[0]
    with pytest.raises(PalaceError, match="--force"):
        palace.sync(apply=True)
    assert len(palace.sync(apply=True, force=True).changes.retired) == 3


def test_a_deleted_manifest_takes_its_facts_along(palace, project):
    palace.mine(write(project, {"requirements.txt": "flask\n"}))
    (project / "requirements.txt").unlink()
    assert palace.sync(apply=True).changes.facts_lost == ["shop depends_on flask"]


@pytest.mark.parametrize("by_wing", [False, True])
def test_relocate_points_a_project_at_its_new_place(palace, project, tmp_path, by_wing):
    moved = shutil.move(project, tmp_path / "elsewhere")
    (moved / "docs/0.md").unlink()
    palace.relocate("shop" if by_wing else project, moved)
    changes = palace.sync(apply=True).changes
    assert (texts(changes.retired), changes.added) == ([prose(0)], [])


def test_the_worker_mines_a_watched_folder_and_revives_nothing(palace, project, monkeypatch):
    palace.forget(source="docs/0.md")
    monkeypatch.delenv("PALACELOG_WORKER")
    with Palace(worker=True) as served:
        try:
            served.watch(project, minutes=0.01)
            write(project, {"late.md": "Late."})
            eventually(lambda: "late.md" in sources(palace))
            served.unwatch(project)
        finally:
            served.worker.stop()
    assert "docs/0.md" not in sources(palace)
    assert palace.watches() == []
