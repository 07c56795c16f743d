import json
import re
from unittest.mock import patch
from urllib.parse import unquote

import pytest

from palacelog import PalaceError, SourceError
from palacelog.backup.export import read_lines
from palacelog.ledger import receive
from palacelog.ledger.drafts.base import Statement
from palacelog.ledger.events import TYPES, Header, Payload
from palacelog.ledger.verify import verify_ledger
from tests.backup.support import digest, names, texts_in
from tests.ledger.samples import add
from tests.support import bytes_of, lines, texts


def events_in(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def rewrite(file, events):
    file.write_text(lines(event | {"of": len(events)} for event in events), encoding="utf-8")


def rehashed(event, **changes):
    event = event | changes
    fields = {name: event[name] for name in Header._fields}
    return event | {"hash": Header(**fields).hash().hex()}


def test_an_export_is_read_back_whole_and_once(filled, other, file):
    filled.purge(match="Quinces ripen")
    count = filled.export(file).count
    assert count == len(events_in(file)) == filled.status().events
    assert other.import_events(file).new == count
    assert digest(other) == digest(filled)
    again = other.import_events(file)
    assert (again.new, again.known) == (0, count)
    other.export(file.with_name("second"))
    assert file.with_name("second").read_bytes() == file.read_bytes()
    with pytest.raises(PalaceError, match="--force"):
        filled.export(file)


def test_two_palaces_that_exchange_exports_agree(palace, other, file):
    palace.save("apple\u2028żółć")
    other.save("pear")
    for source, target in ((palace, other), (other, palace)):
        source.export(file, force=True)
        target.import_events(file)
    assert digest(palace) == digest(other)
    assert texts_in(palace.path) == ["apple\u2028żółć", "pear"]


def test_an_arriving_purge_erases_and_an_older_export_revives_nothing(palace, other, file):
    palace.save("The vault code is xylophone.")
    palace.export(older := file.with_name("older"))
    other.import_events(older)
    other.wait()
    palace.purge(match="xylophone")
    palace.export(file)
    assert other.import_events(file).erased == 1
    assert other.import_events(older).new == 0
    assert texts_in(other.path) == []
    assert b"xylophone" not in bytes_of(other.path)


def test_an_event_that_arrives_after_its_purge_is_never_stored(palace, other, file, tmp_path):
    palace.save("The vault code is xylophone.")
    palace.export(older := file.with_name("older"))
    other.import_events(older)
    other.purge(match="xylophone")
    other.export(file)
    rewrite(file, events_in(file)[2:])
    with type(palace)(tmp_path / "third") as third:
        third.import_events(file)
        assert third.import_events(older).new == 2
        assert b"xylophone" not in bytes_of(third.path)
        assert (third.verify().ok, third.drawers()) == (True, [])


def test_an_unknown_type_is_kept_for_the_release_that_knows_it(palace, other, file):
    with patch.dict(TYPES):

        class Picked(Payload, frozen=True, kw_only=True):
            TYPE = "fruit.picked"

        add(palace._notes.ledger, Statement(payload=Picked(id="1")))
    palace.export(file)
    assert other.import_events(file).unknown_types == {"fruit.picked": 1}
    assert other.verify().ok
    with patch.dict(TYPES, {Picked.TYPE: Picked}):
        assert other.verify().ok
        assert add(other._notes.ledger, Statement(payload=Picked(id="1"))) == []


def last_changed(**changes):
    return lambda events: [*events[:-1], events[-1] | changes]


def last_forged(**changes):
    return lambda events: [*events[:-1], rehashed(events[-1], **changes)]


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (last_changed(action="other"), "event 3: its header does not match"),
        (last_changed(body="{}"), "event 3: its payload does not match"),
        (last_changed(salt="zz"), "line 3 is not an exported event"),
        (last_changed(state="purged", salt=None, body=None), "no purge lists it"),
        (last_changed(state="lost", salt=None, body=None), "neither present"),
        (last_forged(closes=0), "the rest of its unit is missing"),
        (last_forged(clock=2**63), "impossible value"),
        (last_forged(happened_at="yesterday"), "impossible value"),
        (last_forged(type="triple.stated"), "cannot be read"),
        (lambda events: [events[0], events[2]], "does not follow"),
    ],
)
def test_a_file_with_a_flaw_adds_nothing(palace, other, file, monkeypatch, harm, message):
    monkeypatch.setattr(receive, "_BATCH_EVENTS", 1)
    palace.save("apple")
    palace.save("pear")
    palace.export(file)
    rewrite(file, harm(events_in(file)))
    other.save("plum")
    with pytest.raises(SourceError, match=message):
        other.import_events(file)
    assert other.status().events == 2


def test_a_file_cut_between_lines_or_of_something_else_starts_no_palace(palace, other, file):
    palace.save("apple")
    palace.export(file)
    for data in (file.read_bytes().splitlines()[0], b'{"text": "a chat"}', b"\xff\xfe"):
        file.write_bytes(data)
        with pytest.raises(SourceError, match=r"2 were exported|line 1"):
            other.import_events(file)
    assert not other.path.exists()


def test_a_forked_origin_is_refused(palace, file):
    palace.save("apple")
    palace.export(file)
    rewrite(file, last_forged(action="other")(events_in(file)))
    with pytest.raises(SourceError, match="another event is already number 2"):
        palace.import_events(file)


def test_an_interrupted_import_leaves_a_sound_ledger_and_goes_on(filled, other, file, monkeypatch):
    monkeypatch.setattr(receive, "_BATCH_EVENTS", 1)
    filled.purge(match="Quinces ripen")
    filled.export(file)
    events = list(read_lines(file))
    purged = next(event.number for event in events if event.state == "purged")

    def until_after_the_purged():
        yield from events[:purged]
        raise KeyboardInterrupt

    readings = iter([events, until_after_the_purged()])
    with other._notes.ledger.connection() as connection, pytest.raises(KeyboardInterrupt):
        receive.receive(connection, lambda: next(readings))
    assert verify_ledger(other.path / "ledger.db") == []
    assert other.import_events(file).known == purged - 1
    assert digest(other) == digest(filled)


def test_markdown_holds_every_live_drawer_by_wing_and_room(filled, file):
    filled.forget(filled.save("A forgotten medlar.").id)
    drawers = filled.drawers()
    assert filled.export(file, format="markdown").count == len(drawers)
    for drawer in drawers:
        assert drawer.text in (file / drawer.wing / f"{drawer.room}.md").read_bytes().decode()
    assert b"medlar" not in bytes_of(file)
    with pytest.raises(PalaceError, match="not an empty folder"):
        filled.export(file, format="markdown")


def test_any_name_becomes_a_safe_file_of_its_own(palace, file):
    hostile = [
        "../../up",
        "..",
        "/etc",
        "a/b",
        "a:b",
        "a b",
        "CON",
        "index.md",
        "語" * 128,
        "[x](y)",
    ]
    for name in hostile:
        palace.save(f"```\nabout {name}", wing=name, room=name)
    palace.export(file, format="markdown")
    assert names(file.parent) == [file.name]
    links = re.findall(r"[^\\]\]\((.*)\):", (file / "index.md").read_text(encoding="utf-8"))
    assert len(set(links)) == len(hostile) == len(texts(palace.drawers()))
    for link in map(unquote, links):
        assert re.fullmatch(r"(?!con/)[\w-]{1,91}/[\w-]{1,91}\.md", link)
        assert "````text\n```\nabout" in (file / link).read_text(encoding="utf-8")
