"""Files that the first release wrote, which every release has to read."""

import shutil
from pathlib import Path

import pytest

from palacelog import Palace
from palacelog.layout import Layout
from palacelog.ledger.events import TYPES
from tests.backup.support import digest
from tests.ledger.samples import sql

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1"
EVENTS = 37


def copied(palace):
    palace.path.mkdir(parents=True)
    shutil.copy(FIXTURE / "ledger.db", Layout(palace.path).ledger)


def restored(palace):
    palace.restore(FIXTURE / "backup.zip")


def imported(palace):
    palace.import_events(FIXTURE / "events.jsonl")


@pytest.mark.parametrize("fill", [copied, restored, imported])
def test_it_opens_verifies_and_holds_its_memories(palace, fill):
    fill(palace)
    found = palace.verify()
    assert (found.problems, found.events) == ([], EVENTS)
    drawers = palace.drawers(["orchard", "garden", "attic"])
    by_text = {drawer.text: drawer for drawer in drawers}
    assert {
        "Releases go out on Tuesdays.": "orchard",
        "Żółte gruszki, 梨 🍐": "orchard",
        "Read the retries.": "orchard",
        "Quinces ripen in October.": "garden",
        "An old plum.": "attic",
    }.items() <= {text: drawer.wing for text, drawer in by_text.items()}.items()
    everything = "\n".join(by_text)
    assert all(said in everything for said in ("Why GraphQL?", "It saves trips.", "And the cache?"))
    assert not any(gone in everything for gone in ("in May", "medlar", "xylophone"))
    assert by_text["Releases go out on Tuesdays."].source.endswith("releases.md")
    assert [drawer.text for drawer in drawers if drawer.pinned] == ["Quinces ripen in October."]
    assert [one.work.files_changed for one in drawers if one.work] == [["api.py"]]
    assert "auth-migration" in [fact.object for fact in palace.graph.query_entity("Maya")]
    assert palace.identity() == "I keep the orchard."
    palace.save("A later note.")
    assert palace.verify().ok


def test_the_three_files_hold_the_same_events_of_known_types(configure, tmp_path):
    digests = set()
    for fill in (copied, restored, imported):
        with Palace(tmp_path / fill.__name__) as palace:
            fill(palace)
            digests.add(digest(palace))
    assert len(digests) == 1
    types = {type for (type,) in sql(palace.path / "ledger.db", "SELECT type FROM events")}
    assert len(types) == 30
    assert types <= set(TYPES)
