"""One release reads what another wrote. Defining a payload's class is installing a release."""

from unittest.mock import patch

import pytest

from palacelog.ledger.drafts.base import Statement
from palacelog.ledger.events import TYPES, UPCASTERS, Payload
from palacelog.ledger.verify import verify_ledger
from tests.ledger.samples import add, note, sql


@pytest.fixture(autouse=True)
def restored_registries():
    with patch.dict(TYPES), patch.dict(UPCASTERS):
        yield


def first_release():
    class Picked(Payload, frozen=True, kw_only=True):
        TYPE = "fruit.picked"
        name: str

    return Picked


def third_release():
    class Picked(Payload, frozen=True, kw_only=True):
        TYPE = "fruit.picked"
        VERSION = 3
        kinds: tuple[str, ...]

    UPCASTERS["fruit.picked", 1] = lambda old: {"id": old["id"], "kind": old["name"]}
    UPCASTERS["fruit.picked", 2] = lambda old: {"id": old["id"], "kinds": [old["kind"]]}
    return Picked


def test_an_old_payload_is_read_in_todays_shape_and_stays_as_written(ledger):
    add(ledger, Statement(payload=first_release()(id="1", name="apple")))
    picked = third_release()
    (event,) = ledger.events(0, 1)
    assert event.payload == ledger.live(picked, "1") == picked(id="1", kinds=("apple",))
    stored = sql(ledger.layout.ledger, "SELECT version, body FROM events NATURAL JOIN payloads")
    assert stored == [(1, '{"id":"1","name":"apple"}')]
    assert verify_ledger(ledger.layout.ledger) == []


def test_saying_again_what_an_old_version_said_adds_nothing(ledger):
    add(ledger, Statement(payload=first_release()(id="1", name="apple")))
    picked = third_release()
    assert add(ledger, Statement(payload=picked(id="1", kinds=("apple",)))) == []
    assert len(add(ledger, Statement(payload=picked(id="1", kinds=("pear",))))) == 1


@pytest.mark.parametrize(
    "go_back", [first_release, lambda: TYPES.pop("fruit.picked")], ids=["version", "type"]
)
def test_what_a_later_release_wrote_is_passed_over_and_kept(ledger, go_back):
    (later,) = add(ledger, Statement(payload=third_release()(id="1", kinds=("apple",))))
    go_back()
    (own,) = add(ledger, note("pear"))
    assert ledger.units(0, about=9) == [[later._replace(payload=None)], [own]]
    assert verify_ledger(ledger.layout.ledger) == []
    picked = third_release()
    assert ledger.live(picked, "1") == picked(id="1", kinds=("apple",))


def test_every_shipped_type_has_an_upcaster_from_each_earlier_version():
    needed = {(name, old) for name, kind in TYPES.items() for old in range(1, kind.VERSION)}
    assert needed == set(UPCASTERS)
