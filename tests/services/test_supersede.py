"""Declaring that a drawer or a statement is replaced."""

import pytest

from palacelog import Palace
from palacelog.errors import NotFoundError, UsageError
from palacelog.mcp.endpoint import Offer
from palacelog.mcp.toolset import Toolset
from tests.support import bytes_of, lines, write


@pytest.fixture
def notes(palace):
    texts = ("Glaze with celadon.", "Tenmoku suits the bowls.", "Shino wins.")
    return [palace.save(text, wing="kiln").id for text in texts]


@pytest.fixture
def exchange(palace, tmp_path):
    said = "We decided to fire the kiln on Mondays. We decided to buy clay from Harrow."
    write(tmp_path, {"chat.jsonl": lines([{"session": "s", "role": "user", "text": said}])})
    palace.mine(tmp_path / "chat.jsonl", mode="convos", wing="kiln")
    return palace.drawers()[0].id


def pointers(palace, ids):
    return [palace.drawer(id).superseded_by for id in ids]


def test_a_replaced_drawer_stays_and_points_at_the_end_of_its_chain(palace, notes):
    first, second, third = notes
    assert palace.supersede(first[:8], second[:8]).superseded_by == second
    palace.supersede(second, third)

    assert pointers(palace, notes) == [third, third, None]
    assert {d.id: d.superseded_by for d in palace.drawers()}[first] == third
    assert palace.verify().ok


def test_a_note_and_its_link_are_undone_together(palace, notes):
    saved = palace.save("Ash glaze only.", replaces=notes[0])
    assert (saved.wing, palace.drawer(notes[0]).superseded_by) == ("kiln", saved.id)

    palace.undo()

    assert [d.superseded_by for d in palace.drawers()] == [None] * 3


def test_the_past_has_no_pointer_that_came_later(palace, notes):
    before = palace.status().events
    palace.supersede(*notes[:2])
    assert not any(drawer.superseded_by for drawer in palace.drawers(known_at=before))


def test_a_drawer_cannot_replace_itself_and_nothing_is_stored(palace, notes):
    room = palace.drawer(notes[0]).room
    again = palace.save("Raku only.", wing="kiln", room=room).id
    events = palace.status().events
    with pytest.raises(UsageError, match="itself"):
        palace.supersede(notes[0], notes[0][:8])
    with pytest.raises(UsageError, match="itself"):
        palace.supersede(again, text="Raku only.")
    with pytest.raises(UsageError, match="give one of"):
        palace.supersede(notes[0])
    with pytest.raises(UsageError, match="private"):
        palace.supersede(notes[0], text="<private>Raku</private>")
    assert palace.status().events == events


def test_going_back_to_an_earlier_drawer_works_any_number_of_times(palace, notes):
    first, second, _ = notes
    for old, new in [(first, second), (second, first)] * 2:
        palace.supersede(old, new)
        assert pointers(palace, [old, new]) == [new, None]


def test_replicas_that_made_a_cycle_agree_that_the_later_link_wins(palace, notes, tmp_path):
    first, second, _ = notes
    (remote := tmp_path / "remote").mkdir()
    with Palace(tmp_path / "other") as other:
        for copy in (palace, other):
            copy.replicate(str(remote), apply=True)
        palace.supersede(first, second)
        other.supersede(second, first)
        for copy in (palace, other, palace):
            copy.replicate(str(remote), apply=True)

        assert pointers(palace, notes) == pointers(other, notes) == [None, first, None]
        assert palace.verify().digest == other.verify().digest


@pytest.mark.parametrize("way", ["forget", "purge"])
def test_a_replacement_that_is_gone_replaces_nothing(palace, notes, way):
    palace.supersede(*notes[:2])
    getattr(palace, way)(notes[1])
    assert palace.drawer(notes[0]).superseded_by is None
    assert (notes[1].encode() in bytes_of(palace.path)) == (way == "forget")


def test_no_pointer_leads_into_a_confidential_wing(palace, notes, configure, tmp_path):
    palace.supersede(*notes[:2])
    palace.move(notes[1], wing="vault")
    assert palace.drawer(notes[0]).superseded_by == notes[1]

    configure(confidential_wings=["vault"])
    with Palace() as outside:
        shown = [*outside.drawers(), *outside.recent(), *outside.search("celadon")]
        shown += [version.drawer for version in outside.history(notes[0])]
        assert [d.superseded_by for d in shown if d.id == notes[0]] == [None] * 4


def test_in_an_exchange_only_the_sentence_on_that_subject_is_replaced(palace, exchange):
    drawer = palace.supersede(exchange, text="The clay comes from Dunmore.")
    assert drawer.superseded_statements == ["We decided to buy clay from Harrow."]

    drawer = palace.supersede(exchange, text="Thursdays.", statement="on mondays")
    assert len(drawer.superseded_statements) == 2
    with pytest.raises(NotFoundError, match="no sentence"):
        palace.supersede(exchange, text="Never.", statement="porcelain")


def test_a_replaced_sentence_that_was_edited_away_is_not_shown(palace, exchange):
    palace.supersede(exchange, text="The clay comes from Dunmore.")
    assert "Harrow" not in repr(palace.edit(exchange, "We fire on Mondays."))


def test_remove_says_that_a_drawer_still_holds(palace, notes):
    palace.supersede(*notes[:2])
    palace.supersede(notes[0], notes[2])
    assert palace.supersede(notes[0], remove=True).superseded_by is None
    with pytest.raises(UsageError, match="nothing replaces"):
        palace.supersede(notes[0], remove=True)


def test_the_command_line_shows_the_pointer_wherever_it_shows_the_drawer(cli, notes):
    new = cli("save", "Ash only.", "--replaces", notes[0][:8], "--json").json["id"]
    for command in (["show", notes[0]], ["drawers"], ["search", "celadon"]):
        assert f"superseded by {new[:8]}" in cli(*command).out
    assert cli("supersede", notes[1], notes[2], "--json").json["superseded_by"] == notes[2]
    assert "Nothing replaces" in cli("supersede", notes[1], "--remove").out


def test_an_assistant_replaces_and_is_shown_the_pointer(palace, notes):
    def call(name, **arguments):
        result = Toolset(Offer("all")).call(lambda: palace, name, arguments)
        assert not result.is_error, result.texts
        return result.texts[0]

    call("add_drawer", content="Ash only.", replaces=notes[0][:8])
    assert notes[2] in call("supersede", old=notes[1], new=notes[2])
    assert "superseded by" in call("search", query="celadon")
    assert f"superseded by {notes[2][:8]}" in call("get_observations", ids=[notes[1]])
