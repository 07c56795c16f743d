import json
from pathlib import PurePath

import pytest

from palacelog.errors import SourceError
from palacelog.sources.files.documents import LIMITS
from palacelog.sources.files.extract import extract
from palacelog.sources.files.note_dates import date_of_note
from tests.fuzz.mutations import chances, damaged, jumble, with_odd_value
from tests.sources.chats.chat_samples import zipped
from tests.sources.files import document_samples as samples
from tests.sources.files.document_samples import DRAWN_BREAK, HARD_BREAK, paragraph

WORD = samples.docx_members(
    paragraph("Kiln", DRAWN_BREAK, '<w:r><w:footnoteReference w:id="1"/></w:r>', HARD_BREAK),
    f"<w:tbl><w:tr><w:tc>{paragraph('Wheel')}</w:tc></w:tr></w:tbl>",
    footnotes=f'<w:footnote w:id="1">{paragraph("Gas")}</w:footnote>',
)
FILES = {
    ".pdf": samples.pdf("The lease\nends.", samples.IMAGE, "Rent."),
    ".docx": zipped(WORD),
    ".ipynb": samples.notebook(
        "# A", {"source": ["b"], "outputs": [{"data": {"text/plain": "c"}}]}
    ),
}


def check(suffix, data):
    """Any file gives pieces that can be stored, or one line that says why not."""
    try:
        found = extract(suffix, data, LIMITS)
    except SourceError as error:
        assert "\n" not in str(error), data
    else:
        assert b"\0" not in found.text.encode(), data
        assert all(0 < first <= last for *_, first, last in found.cut(found.text)), data


@pytest.mark.parametrize("suffix", FILES)
def test_damaged_bytes(suffix):
    for chance in chances(100):
        check(suffix, damaged(FILES[suffix], chance))


def test_damaged_members_of_a_word_document():
    for chance in chances(100):
        name = chance.choice(list(WORD))
        check(".docx", zipped(WORD | {name: damaged(WORD[name].encode(), chance)}))


def test_odd_values_in_a_notebook():
    for chance in chances(100):
        check(".ipynb", json.dumps(with_odd_value(json.loads(FILES[".ipynb"]), chance)).encode())


def test_jumbled_dates_of_notes():
    pieces = [*"0 1 12 31 2024 0001 9999 - . T : +23:59 May ٣ ² ' [[".split(), " "]
    for chance in chances(300):
        name, value = jumble(pieces, chance), jumble(pieces, chance)
        time, _ = date_of_note(PurePath(f"{name}.md"), f"---\ndate: {value}\n---\n")
        assert time is None or time.timestamp() > 0, (name, value)
