import io
import json

import docx as python_docx
import pytest

from palacelog.errors import SourceError
from palacelog.sources.files.documents import LIMITS, Limits, read_extract
from palacelog.sources.files.extract import extract
from palacelog.sources.files.read import Unreadable
from tests.sources.chats.chat_samples import zipped
from tests.sources.files.document_samples import (
    DRAWN_BREAK,
    HARD_BREAK,
    IMAGE,
    docx,
    docx_members,
    locked_pdf,
    notebook,
    paragraph,
    pdf,
    run,
)

OLE = b"\xd0\xcf\x11\xe0"


def parts(suffix, data):
    return [(part.text, part.first, part.last) for part in extract(suffix, data, LIMITS).parts]


def test_a_pdf_gives_its_pages_and_names_those_that_are_scanned():
    found = extract(".PDF", pdf("The lease\nends.", b"", IMAGE, "Rent is due."), LIMITS)
    pieces = [(found.text[start:end], first) for start, end, first, _ in found.cut(found.text)]
    assert pieces == [("The lease\nends.", 1), ("Rent is due.", 4)]
    assert found.notice == "1 of 4 pages not read (scanned, or only images), from page 3"


def test_a_word_that_a_line_broke_is_whole_again():
    assert parts(".pdf", pdf("The stone-\nware cools.")) == [("The stoneware cools.", 1, 1)]


def test_a_word_document_gives_headings_and_tables_in_order():
    document, saved = python_docx.Document(), io.BytesIO()
    document.add_heading("Minutes", 2)
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Wheel", "400"
    document.add_page_break()
    document.add_paragraph("Carried.")
    document.save(saved)
    assert parts(".docx", saved.getvalue()) == [
        ("## Minutes", 1, 1),
        ("Wheel | 400", 1, 1),
        ("Carried.", 2, 2),
    ]


def test_tracked_changes_are_accepted_and_a_footnote_stands_where_it_is_cited():
    text = paragraph(
        f"<w:ins>{run('Two')}</w:ins><w:del><w:r><w:delText>One</w:delText></w:r></w:del>",
        " wheels",
        '<w:r><w:footnoteReference w:id="2"/></w:r>',
    )
    note = f'<w:footnote w:id="2">{paragraph("Electric.")}</w:footnote>'
    data = docx(f"<w:sdt><w:sdtContent>{text}</w:sdtContent></w:sdt>", footnotes=note)
    assert parts(".docx", data) == [("Two wheels [Electric.]", 1, 1)]


def test_pages_are_where_word_last_broke_them():
    cell = f"<w:tc>{paragraph(DRAWN_BREAK, 'e')}</w:tc>"
    data = docx(
        paragraph("a", DRAWN_BREAK, "b"),
        paragraph(HARD_BREAK),
        paragraph(DRAWN_BREAK, "c"),
        paragraph(DRAWN_BREAK, "d"),
        f"<w:tbl><w:tr>{cell}{cell}</w:tr></w:tbl>",
    )
    assert parts(".docx", data) == [("ab", 1, 2), ("c", 3, 3), ("d", 4, 4), ("e | e", 5, 5)]


def test_a_long_document_that_records_no_breaks_is_numbered_by_paragraph():
    found = extract(".docx", docx(*[paragraph("Clay. " * 150)] * 6), LIMITS)
    assert (found.unit, [part.first for part in found.parts]) == ("paragraph", [1, 2, 3, 4, 5, 6])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_notebook_gives_its_cells_and_short_outputs_without_pictures(encoding):
    outputs = [
        {"text": ["12%\n"]},
        {"data": {"image/png": "QUJD" * 50, "text/plain": "<Figure>"}},
        {"ename": "KeyError", "evalue": "\x1b[31mtile\x1b[0m"},
    ]
    data = notebook(
        f"# Shrinkage ![](data:image/png;base64,{'QUJD' * 50}==)",
        "",
        {"source": ["a()\n", "b()"], "outputs": outputs},
        {"source": "log()", "outputs": [{"text": "line\n" * 1000}]},
    )
    assert parts(".ipynb", data.decode().replace("\n", "\r\n").encode(encoding)) == [
        ("# Shrinkage ![](data:image/png;base64,)", 1, 1),
        ("a()\nb()\nOutput:\n12%\nKeyError: tile", 3, 3),
        ("log()", 4, 4),
    ]


def test_a_notebook_of_version_3_is_read():
    old = {"worksheets": [{"cells": [{"input": ["a()"]}]}]}
    assert parts(".ipynb", json.dumps(old).encode()) == [("a()", 1, 1)]


REFUSED = {
    "scanned": (".pdf", pdf(IMAGE)),
    "has no text": (".pdf", pdf(b"")),
    "encrypted": (".pdf", locked_pdf()),
    "damaged, or not a PDF": (".pdf", pdf("Cut")[:60]),
    "has 4 pages, and the limit is 3": (".pdf", pdf(*"abcd")),
    "has more than 50 characters": (".pdf", pdf("clay " * 11)),
    "encrypted; ": (".docx", OLE + "EncryptedPackage".encode("utf-16-le")),
    "an old .doc": (".docx", OLE),
    "scanned, ": (".docx", zipped(docx_members() | {"word/media/1.png": b""})),
    "damaged, or not a Word": (".docx", docx(paragraph("Cut"))[:-30]),
    "damaged, or not a Word document": (".docx", docx("<w:p>")),
    "unpacks to more than 1 MB": (".docx", docx(" " * 2**21)),
    "damaged JSON": (".ipynb", notebook("Cut")[:-5]),
    "has more than 20 values": (".ipynb", notebook(*"abcdefghijk")),
    "not a Jupyter notebook": (".ipynb", b"{}"),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_cannot_be_read_is_refused_with_its_cause(reason):
    with pytest.raises(SourceError, match=f"^{reason}"):
        extract(
            *REFUSED[reason], Limits(pages=3, characters=50, unpacked_megabytes=1, json_values=20)
        )


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        (Limits(memory_megabytes=120), "takes more than 120 MB of memory"),
        (Limits(seconds=0.2), "takes more than 0.2 seconds"),
        (Limits(file_megabytes=0), "larger than 0 MB"),
    ],
)
def test_a_small_file_that_asks_for_much_is_stopped(tmp_path, limits, reason):
    (tmp_path / "a.pdf").write_bytes(pdf(b"BT /F 9 Tf (a) Tj ET " * 1_000_000))
    with pytest.raises(Unreadable, match=reason):
        read_extract(tmp_path / "a.pdf", limits)


@pytest.mark.parametrize(
    ("data", "reason"), [(b"", "empty"), (b"version https://git-lfs.github.com", "LFS pointer")]
)
def test_a_file_with_nothing_in_it_is_no_failure(tmp_path, data, reason):
    (tmp_path / "a.pdf").write_bytes(data)
    with pytest.raises(SourceError, match=reason) as raised:
        read_extract(tmp_path / "a.pdf")
    assert not isinstance(raised.value, Unreadable)
