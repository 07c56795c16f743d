import shutil
import time
from contextlib import closing

import pytest

from palacelog.layout import Layout
from palacelog.ledger.store import Ledger
from palacelog.ledger.verify import verify_ledger
from tests.ledger.samples import add, note


def saved(layout, text):
    """The header that a note gets from a process that opens the palace, saves it and leaves."""
    with closing(Ledger(layout)) as ledger:
        return add(ledger, note(text))[0].header


def copy_of(layout):
    return Layout(shutil.copytree(layout.root, layout.root.with_name("copy")))


def test_a_palace_keeps_its_origin_between_uses(layout):
    first, second = saved(layout, "one"), saved(layout, "two")
    assert (second.origin, second.sequence) == (first.origin, 2)


def test_a_renamed_palace_keeps_its_origin(layout):
    first = saved(layout, "one")
    renamed = Layout(layout.root.rename(layout.root.with_name("renamed")))
    assert saved(renamed, "two").origin == first.origin


def test_a_copy_takes_a_new_origin_and_the_original_keeps_its_own(layout):
    first = saved(layout, "one")
    copy = copy_of(layout)
    there, here = saved(copy, "two"), saved(layout, "three")
    assert here.origin == first.origin != there.origin
    assert (there.sequence, there.previous_hash) == (1, bytes(32))
    assert saved(copy, "four").origin == there.origin
    assert verify_ledger(copy.ledger) == verify_ledger(layout.ledger) == []


def test_a_copy_knows_what_the_original_held(layout):
    saved(layout, "one")
    with closing(Ledger(copy_of(layout))) as copy:
        assert add(copy, note("one")) == []


def test_a_new_origin_outranks_every_earlier_event_though_its_clock_is_behind(layout, monkeypatch):
    first = saved(layout, "one")
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    assert saved(copy_of(layout), "two").stamp > first.stamp


def put_back_the_folder(copy, layout):
    shutil.rmtree(layout.root)
    shutil.copytree(copy.root, layout.root)


def copy_over_the_folder(copy, layout):
    shutil.copytree(copy.root, layout.root, dirs_exist_ok=True)


def move_back_the_ledger(copy, layout):
    copy.ledger.replace(layout.ledger)


@pytest.mark.parametrize(
    "restore", [put_back_the_folder, copy_over_the_folder, move_back_the_ledger]
)
def test_a_restored_palace_does_not_fork_its_old_chain(layout, restore):
    saved(layout, "one")
    backup = copy_of(layout)
    lost = saved(layout, "two")
    restore(backup, layout)
    assert saved(layout, "three").origin != lost.origin
    assert verify_ledger(layout.ledger) == []
