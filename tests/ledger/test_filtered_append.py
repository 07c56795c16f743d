from contextlib import closing
from unittest.mock import patch

import pytest

from palacelog.ledger.drafts.base import Filing, Statement
from palacelog.ledger.events import TYPES, Payload, ProjectLocated
from palacelog.ledger.store import Ledger
from tests.ledger.samples import add, chat, file, message, note, paragraph

HIDDEN = "plum4471quince"
TAGGED = f"shown <private>{HIDDEN}</private>"
LONG_SPAN = "\n\n".join(["shown <private>", *[paragraph(HIDDEN)] * 5, "</private>"])
REMOTE = f"https://kai:{HIDDEN}@example.com/shown.git"

DRAFTS = {
    "note": note(TAGGED),
    "capitals": note(f"shown <PRIVATE>{HIDDEN}</PRIVATE>"),
    "nested": note(f"shown <private>a <private>b</private> {HIDDEN}</private>"),
    "unclosed": note(f"shown <private>{HIDDEN}"),
    "password": note(f"shown DB_PASSWORD={HIDDEN}"),
    "wing and room": note("text", TAGGED, room=TAGGED),
    "across chunks": file(text=LONG_SPAN),
    "path": file("apple", path=TAGGED),
    "filing": file("apple", filing=Filing(default_wing=TAGGED)),
    "message": chat("question", TAGGED),
    "wholly private prompt": chat(f"<private>{HIDDEN}</private>", "shown"),
    "title": chat("question", title=TAGGED, cwd=TAGGED, branch=TAGGED, source=TAGGED),
    "speaker": chat(message("user", "text", speaker=TAGGED, thread=TAGGED, id=TAGGED)),
    "remote": Statement(
        payload=ProjectLocated(id="1", project="p", machine="m", path="/", wing="w", remote=REMOTE)
    ),
}


def all_bytes(layout):
    return b"".join(path.read_bytes() for path in layout.root.rglob("*") if path.is_file())


@pytest.mark.parametrize("name", DRAFTS)
def test_private_text_reaches_no_file_of_the_palace(ledger, name):
    add(ledger, DRAFTS[name])
    with_wal = all_bytes(ledger.layout)
    ledger.close()
    for stored in (with_wal, all_bytes(ledger.layout)):
        assert b"shown" in stored
        assert HIDDEN.encode() not in stored


def test_a_new_type_of_event_is_filtered_without_asking_however_deep_its_text(ledger):
    with patch.dict(TYPES):

        class Called(Payload, frozen=True, kw_only=True):
            TYPE = "tool.called"
            arguments: dict[str, list[str]]

        (event,) = add(ledger, Statement(payload=Called(id="1", arguments={TAGGED: [TAGGED]})))
    assert event.payload.arguments == {"shown ": ["shown "]}


def test_a_wholly_private_note_is_no_event(ledger):
    assert add(ledger, note(f"<private>{HIDDEN}</private>")) == []


def test_no_id_depends_on_private_text(ledger):
    def drafts(text):
        return note(text), file(text=text), chat(text, ids=False, session=None)

    assert add(ledger, *drafts(TAGGED))
    assert add(ledger, *drafts(TAGGED.replace(HIDDEN, "another"))) == []


def test_chunks_after_a_private_span_keep_their_line_numbers(ledger):
    text = f"{paragraph('apple')}\n\n<private>\none\ntwo\n</private>\n\n{paragraph('pear')}"
    chunks = add(ledger, file(text=text))[-1].payload.chunks
    assert [lines for _, *lines in chunks] == [[1, 1], [8, 8]]


def test_an_unclosed_tag_is_literal_in_a_project_file(ledger):
    text = "Wrap it in <private> to hide it."
    assert add(ledger, file(text=text))[0].payload.text == text


def test_an_allowed_value_is_stored(layout):
    with closing(Ledger(layout, allowlist=["plum*"])) as ledger:
        (event,) = add(ledger, DRAFTS["password"])
    assert HIDDEN in event.payload.text
