"""What was forgotten or edited stays so when a later mine packs or divides its turn otherwise."""

import pytest

from palacelog.sources.chats.model import ToolCall
from tests.ingest.test_whose_words import mine, reply, user

__all__ = ["mine"]


def paragraph(word):
    return f"The {word} is here. " + "It is plain. " * 50


def turn():
    words = ["amber", "basalt", "cobalt", "zircon", "emerald", "flint", "garnet", "halite"]
    return [user("Tell me.", id="u"), *(reply(paragraph(word), id=word) for word in words)]


def inserted(said):
    return [*said[:2], reply(paragraph("jade"), id="jade", is_numbered=False), *said[2:]]


def without_snapshot(said):
    whole = reply(f"{said[3].text}\n\n{paragraph('jade')}", id="whole", replaces=["cobalt"])
    return [*said[:3], whole, *said[4:]]


def divided(said):
    return [*said[:4], user("/tidy", id="tidy", is_numbered=False), *said[4:]]


def without_snapshot_and_divided(said):
    return divided(without_snapshot(said))


def shown(palace):
    return " ".join(drawer.text for drawer in palace.drawers())


@pytest.mark.parametrize(
    "rearranged", [inserted, without_snapshot, divided, without_snapshot_and_divided]
)
@pytest.mark.parametrize("action", ["forget", "edit"])
def test_hidden_words_stay_hidden_until_that_is_undone(palace, mine, rearranged, action):
    mine(*turn())
    (drawer,) = (drawer for drawer in palace.drawers() if "zircon" in drawer.text)
    assert "cobalt" in drawer.text
    palace.forget(drawer.id) if action == "forget" else palace.edit(drawer.id, "Stones.")
    operation = palace.log()[0].operation
    mine(*rearranged(turn()))
    assert [word for word in ("amber", "cobalt", "zircon", "halite") if word in shown(palace)] == [
        "amber",
        "halite",
    ]
    assert not mine(*rearranged(turn()))
    palace.undo(operation)
    assert "cobalt" in shown(palace)
    assert "zircon" in shown(palace)


@pytest.mark.parametrize("opening", [{"origin": "notice"}, {"is_numbered": False}])
def test_stored_replies_move_once_to_a_turn_whose_opening_is_read_later(palace, mine, opening):
    call = ToolCall(name="Edit", id="t", input={"file_path": "door.py"}, output="")
    said = [user("Fix it."), reply("Fixed."), reply("", tools=[call]), reply("Tidied.")]
    mine(*said)
    before = [drawer.id for drawer in palace.drawers()]
    whole = [*said[:2], user("/tidy", **opening), *said[2:]]
    mine(*whole)
    assert "User: Fix it.\n\nAssistant: Fixed." in [drawer.text for drawer in palace.drawers()]
    assert sorted(d.kind for d in palace.drawers() if "Tidied." in d.text) == [
        "exchange",
        "observation",
    ]
    assert [palace.drawer(id).id for id in before] == before
    assert not mine(*said)
    assert not mine(*whole)


def test_a_call_that_is_stored_again_keeps_its_place_among_its_messages_calls(palace, mine):
    def said(output):
        first = ToolCall(name="Bash", id="a", input={"command": "make"}, output=output)
        second = ToolCall(name="Bash", id="b", input={"command": "make test"}, output="ok")
        return user("Build it."), reply("Built.", tools=[first, second])

    mine(*said(None))
    mine(*said("done"))
    assert "Ran: make (passed)\nRan: make test (passed)" in shown(palace)
    assert not mine(*said(None))
    assert not mine(*said("done"))
