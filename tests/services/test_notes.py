import stat
import subprocess
import sys

import pytest

from palacelog import LedgerError, NotFoundError, Palace, UsageError
from tests.support import bytes_of, prose, texts, write


def test_a_note_is_kept_word_for_word_under_the_id_that_was_returned(palace):
    text = "  Đà Nẵng 你好 🍐\n\n\t'; DROP TABLE drawers; --  \n"
    saved = palace.save(text, wing="Trips", room="Vietnam", hall="facts")
    drawer = palace.drawer(saved.id)
    assert (drawer.text, drawer.wing, drawer.room) == (text, "Trips", "Vietnam")
    assert (drawer.hall, drawer.kind, drawer.session) == ("hall_facts", "note", None)


def test_saving_twice_adds_nothing_but_another_wing_gets_its_own(palace):
    first, again, other = (palace.save("Same words", wing=wing) for wing in ("a", "A", "b"))
    assert (again.id, again.new) == (first.id, False)
    assert other.id != first.id
    assert palace.wings() == {"a": 1, "b": 1}


def test_spellings_of_a_name_are_one_wing_shown_as_first_spelt(palace):
    for wing in ("My-App", "my_app", "My App"):
        palace.save(f"Saved in {wing}", wing=wing)
    assert palace.wings() == {"My-App": 3}
    assert len(palace.drawers("MY APP")) == 3


def test_secrets_are_replaced_and_counted_and_ordinary_text_stays(palace):
    ordinary = (
        "password = get_password() in 9fceb02d0ae598e95dc970b74767f19372d61af8, "
        "123e4567-e89b-12d3-a456-426614174000, and the `<private>` tag"
    )
    saved = palace.save(f"{ordinary}\npostgres://app:Tr0ub4dor-3x@db.example.com/shop")
    palace.wait()
    assert palace.drawer(saved.id).text.startswith(ordinary)
    assert sum(saved.removed.values()) == 1
    assert b"Tr0ub4dor" not in bytes_of(palace.path)


def test_a_wholly_private_note_is_not_saved(palace):
    assert palace.save("<private>plum</private>").id is None
    assert palace.drawers() == []


def test_a_lone_surrogate_does_not_lose_the_note(palace):
    saved = palace.save("broken \udc80 quince")
    assert [hit.id for hit in palace.search("quince \udc80")] == [saved.id]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"text": " \n"}, "empty"),
        ({"text": "x" * 1_000_001}, "longer than"),
        ({"text": "x", "hall": "fact"}, "Did you mean 'hall_facts'"),
        ({"text": "x", "room": "a\nb"}, "control character"),
    ],
)
def test_a_wrong_note_is_refused_with_the_cause(palace, arguments, cause):
    with pytest.raises(UsageError, match=cause):
        palace.save(**arguments)


def test_a_drawer_is_found_by_a_unique_prefix(palace):
    saved = palace.save("Quince")
    assert palace.drawer(palace.drawer(saved.id).short_id.upper()).id == saved.id
    with pytest.raises(NotFoundError):
        palace.drawer("0" * 12)
    with pytest.raises(UsageError, match="not a drawer id"):
        palace.drawer("%")


def test_an_open_palace_sees_what_another_process_saves(palace):
    palace.save("The first note")
    assert palace.search("first")
    script = "import palacelog; palacelog.Palace().save('Medlars ripen in November')"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert texts(palace.search("medlars")) == ["Medlars ripen in November"]


def test_reading_a_palace_that_is_not_there_creates_nothing(configure, tmp_path):
    with Palace(tmp_path / "typo") as palace:
        assert (palace.drawers(), palace.wings(), palace.log()) == ([], {}, [])
        assert palace.status().events == 0
        assert "no palace" in palace.search("anything").notices[0]
    assert not (tmp_path / "typo").exists()


def test_the_log_lists_operations_latest_first(palace, tmp_path):
    report = palace.mine(write(tmp_path, {"a.md": prose(1), "b.md": prose(2)}))
    palace.save("A note")
    save, mine, embedder = palace.log()
    assert (save.summary, mine.summary, mine.operation) == ("1 note", "2 files", report.operation)
    assert embedder.action == "choose-embedder"


@pytest.mark.skipif(sys.platform == "win32", reason="needs file modes")
def test_everything_in_a_palace_is_private_to_its_user(palace):
    palace.save("A note")
    palace.wait()
    paths = [palace.path, *palace.path.rglob("*")]
    assert any(path.name == "chroma.sqlite3" for path in paths)
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o600, 0o700}


def test_a_palace_that_has_lost_its_ledger_is_not_taken_for_an_empty_one(palace):
    palace.save("A note")
    palace.status()
    palace.close()
    (palace.path / "ledger.db").unlink()
    with pytest.raises(LedgerError, match="palacelog recover"):
        palace.search("note")
