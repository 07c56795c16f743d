import pytest

from palacelog import NotFoundError, UsageError
from tests.support import lines, texts, write


@pytest.fixture
def project(palace, tmp_path):
    palace.mine(write(tmp_path / "shop", {"a.md": "Quince jelly.", "b.md": "Medlar paste."}))
    palace.save("Pear cider", wing="bar")
    return tmp_path / "shop"


def test_a_renamed_wing_keeps_its_ids_and_its_old_name_leads_to_it(palace, project):
    ids = {drawer.id for drawer in palace.drawers("shop")}

    palace.rename_wing("shop", "Farm Shop")

    assert {drawer.id for drawer in palace.drawers("farm_shop")} == ids
    palace.mine(write(project, {"c.md": "Sloe gin."}))
    assert palace.wings() == {"bar": 1, "Farm Shop": 3}
    assert palace.search("sloe", wing="shop")[0].wing == "Farm Shop"
    assert palace.verify().problems == []


def test_a_wing_can_be_respelt_renamed_on_and_renamed_back(palace, project):
    for old, new in [("shop", "SHOP"), ("shop", "b"), ("b", "c"), ("c", "Shop"), ("shop", "b")]:
        palace.rename_wing(old, new)
        assert palace.wings() == {"bar": 1, new: 2}


def test_a_rename_never_merges_by_accident(palace, project):
    with pytest.raises(UsageError, match="merge-wings"):
        palace.rename_wing("shop", "Bar")
    palace.rename_wing("shop", "archive")
    with pytest.raises(UsageError, match="former name"):
        palace.rename_wing("bar", "shop")
    with pytest.raises(NotFoundError, match="Did you mean 'bar'"):
        palace.rename_wing("barr", "pub")


def test_merged_wings_are_one_and_were_two_before(palace, project):
    before = palace.status().events
    palace.merge_wings(["shop"], "BAR")
    assert palace.wings() == {"bar": 3}
    assert len(palace.drawers("shop", known_at=before)) == 2
    assert palace.log()[0].action == "merge-wings"
    with pytest.raises(UsageError):
        palace.merge_wings("shop", "bar")


def test_a_moved_drawer_stays_put_when_its_source_is_mined_again(palace, project):
    drawer = palace.drawers("shop")[0]
    palace.move(drawer.short_id, room="Preserves")
    palace.move([drawer.id], wing="bar", hall="advice")

    palace.mine(project, wing="elsewhere")

    moved = palace.drawer(drawer.id)
    assert (moved.wing, moved.room, moved.hall) == ("bar", "Preserves", "hall_advice")
    assert texts(palace.search("quince", wing="bar")) == ["Quince jelly."]


def test_a_turns_observation_goes_to_the_wing_of_its_moved_exchange_and_back(palace, session):
    session.turn("Fix the quince press.", "It works again.", path="press.py")
    (exchange,) = (drawer for drawer in palace.drawers() if drawer.kind == "exchange")

    palace.move(exchange.id, wing="cellar")
    session.fire("PreCompact")
    assert palace.wings() == {"cellar": 2}

    palace.undo()
    assert palace.wings() == {"orchard": 2}


def test_a_forgotten_sessions_title_names_no_room_of_its_later_turns(palace, session):
    session.turn("Fix the press.", "It works again.")
    with session.transcript.open("a", encoding="utf-8") as file:
        file.write(lines([{"type": "ai-title", "aiTitle": "Quince", "sessionId": session.id}]))
    session.fire("PreCompact")
    assert list(palace.rooms()) == ["quince"]

    palace.forget(session=session.id)
    session.turn("Oil the gate.", "It is oiled.")

    assert len(palace.drawers()) == 1
    assert "quince" not in palace.rooms()


def test_one_wrong_id_changes_nothing(palace, project):
    events = palace.status().events
    with pytest.raises(NotFoundError):
        palace.forget([palace.drawers()[0].id, "0000000000"])
    assert palace.status().events == events


def test_a_forgotten_drawer_is_hidden_even_from_a_later_mine(palace, project):
    (forgotten,) = palace.forget(palace.search("quince")[0].id)
    palace.mine(project, room="other")
    assert palace.search("quince") == []
    with pytest.raises(NotFoundError, match="forgotten"):
        palace.drawer(forgotten.id)


def test_saving_a_forgotten_note_again_brings_it_back(palace):
    saved = palace.save("Pear cider")
    palace.forget(saved.id)
    assert palace.save("Pear cider").new
    assert palace.drawer(saved.id).live


def test_forget_asks_first(cli, palace):
    saved = palace.save("Pear cider")
    refused = cli("forget", saved.id)
    assert (refused.code, len(palace.drawers())) == (2, 1)
    assert "Pear cider" in refused.err
    assert cli("forget", saved.id, "--yes").out == "Forgot 1 drawer.\n"


def test_the_observation_of_a_forgotten_exchange_is_not_read_by_its_id(palace, session):
    session.turn("Fix the damper", "I fixed the damper in the flue.", "flue.py")
    ids = {drawer.kind: drawer.id for drawer in palace.drawers()}
    palace.forget(ids["exchange"])
    for read in (palace.drawer, palace.timeline):
        with pytest.raises(NotFoundError, match="was forgotten"):
            read(ids["observation"])
