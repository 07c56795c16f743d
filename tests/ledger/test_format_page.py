"""docs/ledger-format.md says what the code does, and its examples work."""

import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, get_args, get_origin

import msgspec
import pytest

from palacelog.layout import Layout
from palacelog.ledger.database import REVISIONS
from palacelog.ledger.events import TYPES
from palacelog.ledger.store import Ledger
from tests.ledger.samples import add, chat, file, note, paragraph, sql, tamper

PAGE = (Path(__file__).parents[2] / "docs" / "ledger-format.md").read_text("utf-8")
JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", tuple: "array"}


def tables_under(chapter):
    """For each heading in a chapter, the names and types in its table."""
    text = PAGE.partition(f"\n## {chapter}\n")[2].partition("\n## ")[0]
    return {
        section.partition("\n")[0]: re.findall(r"^\| `(\w+)` \| (.+?) \| .+ \|$", section, re.M)
        for section in text.split("\n### ")[1:]
    }


def examples(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


def described(kind, field):
    annotation = field.type
    if type(None) in get_args(annotation):
        annotation = get_args(annotation)[0]
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    kind_of_value = get_origin(annotation) or annotation
    words = ["object" if issubclass(kind_of_value, msgspec.Struct) else JSON_TYPES[kind_of_value]]
    words += [] if field.required else ["optional"]
    words += ["incidental"] if field.name in kind.INCIDENTAL else []
    return field.encode_name, ", ".join(words)


def test_the_page_lists_every_type_with_its_version_and_fields():
    assert tables_under("Event types") == {
        f"`{name}`, version {kind.VERSION}": [
            described(kind, field) for field in msgspec.structs.fields(kind)
        ]
        for name, kind in TYPES.items()
    }


def test_the_page_lists_every_table_with_its_columns(ledger):
    path = ledger.layout.ledger
    assert re.search(r"describes format\s`(\w+)`", PAGE)[1] == REVISIONS[-1]
    assert tables_under("Tables") == {
        f"`{table}`": sql(path, "SELECT name, lower(type) FROM pragma_table_info(?)", table)
        for (table,) in sql(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    }


@pytest.fixture
def path(ledger, tmp_path):
    """A ledger with two origins, in which a file was edited."""
    add(ledger, note("zażółć"), file("apple", "pear"), chat("why?", "because"))
    ledger.close()
    copy = Layout(shutil.copytree(ledger.layout.root, tmp_path / "copy"))
    with closing(Ledger(copy)) as other:
        add(other, file("plum", "apple"))
    return copy.ledger


def test_the_queries_give_the_messages_and_the_current_files(path):
    messages, files = (sql(path, query) for query in examples("sql"))
    assert [row[2:] for row in messages] == [("user", "why?"), ("assistant", "because")]
    assert files == [("notes.md", 1, paragraph("plum")), ("notes.md", 3, paragraph("apple"))]


@pytest.mark.parametrize(
    ("change", "code", "verdict"),
    [
        ("", 0, "the chain holds"),
        (
            "UPDATE payloads SET state = 'purged', salt = NULL, body = NULL WHERE number = 2",
            0,
            "event 2: the payload is purged\nthe chain holds",
        ),
        ("UPDATE events SET clock = 1 WHERE number = 2", 1, "event 2: the header was changed"),
        ("UPDATE payloads SET body = '{}' WHERE number = 2", 1, "event 2: the payload was changed"),
        ("DELETE FROM events WHERE number = 2", 1, "event 3: the chain is broken"),
        ("DELETE FROM events WHERE number > 7", 1, "the tail was cut off"),
    ],
)
def test_the_script_checks_the_chain_without_palacelog(path, change, code, verdict):
    tamper(path, change)
    (script,) = examples("python")
    command = [sys.executable, "-I", "-S", "-c", script, path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, (done.stdout + done.stderr).strip()) == (code, verdict)
