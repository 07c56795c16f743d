import pytest

from palacelog.ledger.events import Header, hash_payload
from palacelog.ledger.verify import verify_ledger
from tests.ledger.samples import add, chat, file, note, sql, tamper

LAST = 7


@pytest.fixture
def path(ledger):
    add(ledger, file("apple", "pear"), chat("why?", "because"))
    add(ledger, note("plum"))
    assert ledger.head() == LAST
    return ledger.layout.ledger


def remove(condition):
    tables = ("events", "payloads", "keys")
    return "".join(f"DELETE FROM {table} WHERE number {condition};" for table in tables)


def test_an_untouched_ledger_has_no_problems(path):
    assert verify_ledger(path) == []


@pytest.mark.parametrize("number", [1, 3, LAST])
@pytest.mark.parametrize("column", [*Header._fields, "hash"])
def test_a_change_to_any_field_of_a_header_is_reported_first(path, column, number):
    ((kind,),) = sql(path, f"SELECT DISTINCT typeof({column}) FROM events")
    other = {"integer": f"{column} + 100", "text": f"{column} || '0'", "blob": "randomblob(32)"}
    tamper(path, f"UPDATE events SET {column} = {other[kind]} WHERE number = {number}")
    assert verify_ledger(path)[0] == f"event {number}: its header does not match its hash"


@pytest.mark.parametrize("value", ["'text'", "x'ff'", "1.5", "CAST(x'ff' AS TEXT)"])
@pytest.mark.parametrize("column", ["origin", "sequence", "hash"])
def test_a_field_of_the_wrong_type_is_a_problem_and_no_crash(path, column, value):
    tamper(path, f"UPDATE events SET {column} = {value} WHERE number = 3")
    assert verify_ledger(path)


@pytest.mark.parametrize(
    "change", ["body = replace(body, 'pear', 'peer')", "body = body || ' '", "salt = zeroblob(16)"]
)
def test_a_changed_payload_is_reported(path, change):
    tamper(path, f"UPDATE payloads SET {change} WHERE number = 2")
    assert verify_ledger(path) == ["event 2: its payload does not match its hash"]


@pytest.mark.parametrize(
    "change",
    ["DELETE FROM payloads", "UPDATE payloads SET state = 'purged', salt = NULL, body = NULL"],
)
def test_a_payload_that_no_event_erased_is_reported_missing(path, change):
    tamper(path, f"{change} WHERE number = 2")
    assert verify_ledger(path)[0] == "event 2: its payload is missing"


def test_an_event_forged_with_fresh_hashes_no_longer_fits_the_next(path, ledger):
    ((salt, body),) = sql(path, "SELECT salt, body FROM payloads WHERE number = 2")
    forged = hash_payload(salt, body + " ")
    header = ledger.numbered([2])[2].header._replace(payload_hash=forged)
    tamper(path, "UPDATE payloads SET body = body || ' ' WHERE number = 2")
    sql(
        path, "UPDATE events SET payload_hash = ?, hash = ? WHERE number = 2", forged, header.hash()
    )
    assert verify_ledger(path) == ["event 3: it does not follow the previous event of its origin"]


@pytest.mark.parametrize("number", [1, 4])
def test_a_removed_event_is_reported(path, number):
    tamper(path, remove(f"= {number}"))
    assert verify_ledger(path)[0] == f"event {number} is missing"


@pytest.mark.parametrize("kept", [0, 3, LAST - 1])
def test_a_cut_tail_is_reported(path, kept):
    tamper(path, remove(f"> {kept}"))
    (problem,) = verify_ledger(path)
    assert f"ends at its event {kept}, which is not its recorded head ({LAST})" in problem


def test_appending_after_a_cut_does_not_hide_it(path, ledger):
    tamper(path, remove(f"= {LAST}"))
    add(ledger, note("fig"))
    assert verify_ledger(path) == [
        f"event {LAST}: it does not follow the previous event of its origin"
    ]


@pytest.mark.parametrize("change", ["DELETE FROM heads", "UPDATE heads SET hash = zeroblob(32)"])
def test_a_changed_head_is_reported(path, change):
    tamper(path, change)
    (problem,) = verify_ledger(path)
    assert "recorded head" in problem


@pytest.mark.parametrize("change", ["DELETE FROM keys", "UPDATE keys SET fingerprint = x'00'"])
def test_a_changed_key_table_is_reported(path, change):
    tamper(path, f"{change} WHERE number = 2")
    assert verify_ledger(path) == ["event 2: its row in the key table is missing or wrong"]


def test_a_payload_without_a_header_is_reported(path):
    sql(path, "INSERT INTO payloads VALUES (99, 'present', x'00', '{}')")
    assert verify_ledger(path) == ["event 99 is in the table payloads but has no header"]


def test_a_file_cut_in_half_is_reported(path, ledger):
    ledger.close()
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert verify_ledger(path)[0].startswith("SQLite")


def test_a_missing_ledger_is_reported_and_not_created(tmp_path):
    path = tmp_path / "ledger.db"
    assert verify_ledger(path) == [f"{path} is missing"]
    assert not path.exists()


def test_verifying_does_not_wait_for_a_writer(path, ledger):
    with ledger.connection() as connection:
        connection.execute("BEGIN IMMEDIATE")
        connection.execute("DELETE FROM heads")
        assert verify_ledger(path) == []
