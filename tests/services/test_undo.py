import pytest

from palacelog import NotFoundError, PalaceError, UsageError
from tests.player import Player
from tests.support import SEEDS, lines, prose, texts, write


def visible(palace):
    facts = [fact.sentence for fact in palace.graph.timeline()]
    hits = [hit.id for hit in palace.search("decided switched Atlas")]
    return palace.drawers(), palace.tunnels(), palace.wake_up(), palace.tree(), facts, sorted(hits)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_an_operation_and_its_undo_leave_what_is_visible_as_it_was(palace, tmp_path, seed):
    player = Player(palace, tmp_path, seed)
    player.moves = [player.edit, player.talk, player.save, *[player.shape] * 3]
    player.play(4)
    for _ in range(12):
        before, events = visible(palace), palace.status().events
        player.play(1)
        if palace.status().events == events:
            continue
        after = visible(palace)

        preview, done = palace.undo(dry_run=True), palace.undo()

        assert (preview.plan, preview.changes) == (done.plan, done.changes)
        assert visible(palace) == before
        palace.undo()
        assert visible(palace) == after
    assert palace.verify().problems == []


@pytest.mark.parametrize("mode", ["projects", "convos"])
def test_mine_undo_mine_files_it_again(palace, tmp_path, mode):
    write(tmp_path, {"a.jsonl": lines([{"text": "Quince"}])})
    first = palace.mine(tmp_path, mode)
    drawers = palace.drawers()
    assert palace.undo(first.operation[:6]).changes.retired[0].id == drawers[0].id
    assert palace.drawers() == []
    second = palace.mine(tmp_path, mode)
    assert (second.filed, second.chunks + second.messages) == (1, 1)
    assert palace.drawers() == drawers


def test_undoing_an_older_operation_leaves_later_work_alone(palace, tmp_path):
    turns = [{"session": "s", "id": str(n), "text": f"Turn {n}"} for n in range(2)]
    files = palace.mine(write(tmp_path / "p", {"a.md": "One", "b.md": "Two"}))
    chat = palace.mine(write(tmp_path / "c", {"a.jsonl": lines(turns[:1])}), "convos")
    palace.mine(write(tmp_path / "p", {"b.md": "Changed"}))
    palace.mine(write(tmp_path / "c", {"a.jsonl": lines(turns)}), "convos")

    notices = palace.undo(files.operation).notices
    palace.undo(chat.operation)

    assert sorted(texts(palace.drawers())) == ["Changed", "User: Turn 1"]
    assert "changed again: 1 value" in notices[-1]
    assert palace.undo(chat.operation).events == 0


def test_a_graph_change_is_undone(palace):
    palace.graph.add_triple("Maya", "assigned_to", "auth")
    palace.graph.invalidate("Maya", "assigned_to", "auth")
    assert palace.undo().changes.facts_gained == ["Maya assigned_to auth"]
    assert len(palace.graph.query_entity("Maya")) == 1


def test_undo_refuses_an_unknown_operation_and_a_stale_plan(palace):
    palace.save("One")
    plan = palace.undo(dry_run=True).plan
    palace.save("Two")
    with pytest.raises(PalaceError, match="preview it again"):
        palace.undo(plan=plan)
    with pytest.raises(NotFoundError):
        palace.undo("ffffff")
    assert len(palace.drawers()) == 2


def test_an_edit_keeps_the_id_and_history_keeps_every_version(cli, palace):
    id = palace.save("The window is 14:00").id
    palace.edit(id, "The window is 16:00 <private>plum</private>")
    palace.forget(id)
    palace.undo()

    assert texts(palace.search("window")) == ["The window is 16:00 "]
    assert [(one.drawer.text[14:19], one.action, one.retired_by) for one in palace.history(id)] == [
        ("14:00", "save", "edit"),
        ("16:00", "edit", "forget"),
        ("16:00", "undo", None),
    ]
    assert cli("history", id).out.count("The window") == 2
    with pytest.raises(UsageError):
        palace.edit(id, "<private>all</private>")


def test_the_history_of_a_part_of_a_file_follows_its_edits(palace, tmp_path):
    for ending in ("apples", "pears", "plums"):
        paragraphs = [prose(1, 150), f"{prose(2, 150)} {ending}", f"{prose(3, 150)}"]
        palace.mine(write(tmp_path, {"a.md": "\n\n".join(paragraphs)}))
    versions = palace.history(palace.search("plums")[0].id)
    assert [one.drawer.text.split()[-1] for one in versions] == ["apples", "pears", "plums"]


def test_diff_shows_what_was_learned_and_dropped(cli, palace):
    old, moved = palace.save("We decided to use REST for the shop."), palace.save("Stays")
    start = palace.status().events
    palace.forget(old.id)
    palace.move(moved.id, room="kept")
    palace.save("We decided to use Kafka as our queue.")
    palace.graph.add_triple("Maya", "leads", "shop")

    found = palace.diff(start)

    assert [one.id for one in found.retired] == [old.id]
    assert "Kafka" in found.added[0].text
    assert [one.after.room for one in found.moved] == ["kept"]
    assert "REST" in found.wake_up_lost[0]
    assert found.facts_gained == ["Maya leads shop"]
    assert "Fact gained: Maya leads shop" in cli("diff", start, palace.status().events).out
    assert "REST" in palace.wake_up(known_at=start).text


def test_forget_takes_a_source_a_session_or_a_wing_after_a_preview(cli, palace, tmp_path):
    palace.mine(write(tmp_path / "p", {"docs/a.md": "A", "docs2/b.md": "B", "c.md": "C"}))
    palace.mine(
        write(tmp_path / "c", {"a.jsonl": lines([{"session": "s", "text": "D"}])}), "convos"
    )
    assert "Would forget 1 drawer" in cli("forget", "--source", "docs", "--dry-run").out
    assert texts(palace.forget(source="docs/")) == ["A"]
    assert texts(palace.forget(session="s")) == ["User: D"]
    assert sorted(texts(palace.forget(wing="p"))) == ["B", "C"]
    assert cli("forget", "--yes").code == 2
    assert [one.action for one in palace.log(action="forget", since="yesterday")] == ["forget"] * 3


def test_an_archived_wing_is_found_only_when_it_is_named(palace):
    palace.save("We decided to use quince for the jelly.", wing="old")
    palace.archive("old")
    assert (palace.search("quince"), palace.wake_up().text) == ([], "")
    assert palace.search("quince", wing="old")
    palace.unarchive("old")
    assert palace.search("quince")
