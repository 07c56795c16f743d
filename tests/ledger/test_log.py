import pytest

from palacelog import Effect, NotFoundError
from tests.hook_support import transcript
from tests.support import prose, write


def test_an_undo_names_what_it_reversed_even_out_of_turn(palace):
    id = palace.save("Quince").id
    palace.edit(id, "Medlar")
    palace.edit(id, "Sloe")
    second, first = (entry.operation for entry in palace.log(2))
    of_second, of_first = (palace.undo(operation).operation for operation in (second, first))

    def fates():
        return [(entry.undoes, entry.undone_by) for entry in palace.log()][:-2]

    assert fates() == [(first, None), (second, None), (None, of_second), (None, of_first)]
    assert palace.log(1)[0].summary == "takes back the edit of 1 drawer"
    redo = palace.undo(of_first).operation
    assert fates() == [
        (of_first, None),
        (first, redo),
        (second, None),
        (None, of_second),
        (None, None),
    ]
    assert (palace.log(1)[0].summary, palace.log(1)[0].about) == (
        "restores the edit of 1 drawer",
        id[:8],
    )


def test_every_wing_of_an_operation_is_told_unless_it_is_confidential(palace, configure, tmp_path):
    wings = ("barn", "shed")
    files = {f"{w}.jsonl": transcript(f"/gone/{w}", w, f"In the {w}?", "Pears.") for w in wings}
    palace.mine(write(tmp_path, files), "convos")
    id = palace.recent("barn")[0].id
    palace.pin(id)
    palace.unpin(id)
    palace.move(id, "shed")
    move, unpin, _, mine = palace.log(4, effects=True)

    assert (mine.about, unpin.summary) == ("barn, shed", "1 pin removed")
    assert unpin.effects == [Effect(wing="barn", added=0, removed=0, changed=1)]
    assert [(e.wing, e.added, e.removed) for e in move.effects] == [("barn", 0, 1), ("shed", 1, 0)]
    configure(confidential_wings=["shed"])
    with type(palace)() as outside:
        assert "shed" not in str(outside.log(effects=True))


def test_pages_share_no_operation(palace, tmp_path):
    palace.mine(write(tmp_path, {"a.md": prose(1), "b.md": prose(2)}))
    palace.save("A note")
    paged = palace.log(1)
    while page := palace.log(1, before_event=paged[-1].last_event):
        paged += page
    assert paged == palace.log(None)


def test_a_change_to_a_drawer_that_an_undo_removed_says_so(palace):
    id = palace.save("Quince").id
    palace.undo()
    with pytest.raises(NotFoundError, match="removed by an undo"):
        palace.pin(id)
