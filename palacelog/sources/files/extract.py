"""The parsers of documents, and the process in which `documents.py` runs one of them.

That process is given a path and, on stdin, its limits. It prints an Extract or a Refusal as JSON.
Each parser imports its own library, so that no other process loads one.
"""

import io
import os
import re
import sys
import threading
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import psutil
from msgspec.structs import replace

from palacelog.errors import SourceError
from palacelog.sources.chats.json_lines import parse_json
from palacelog.sources.chats.model import Fault, Record, as_list, as_record, as_records, as_text
from palacelog.sources.files.documents import MEGABYTE, Extract, Limits, Part, Refusal, too_slow
from palacelog.text.decoding import decode

_ENCRYPTED = "encrypted; save a copy without the password"
_SCANNED = "scanned, or only images; add a text layer with OCR"
# PDFium marks a hyphen that only broke a line with U+0002 or U+FFFE.
_INVISIBLE = re.compile(r"[\0-\x08\x0e-\x1f\xad\ufffe\uffff\ud800-\udfff]")
_LINE_END = re.compile(r"\r\n?|[\v\f]")

_OLE = b"\xd0\xcf\x11\xe0"
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_TEXT_TAGS = (f"{_W}t", "{http://schemas.openxmlformats.org/officeDocument/2006/math}t")
_SIGNS = {f"{_W}tab": "\t", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
_UNSHOWN = (
    *(f"{_W}{name}" for name in ("pPr", "del", "moveFrom")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
)
_NOTES = ("footnote", "endnote")
# In a paragraph's text, these stand for a break that the author made and one that Word last drew.
_HARD_BREAK, _DRAWN_BREAK = "\x01", "\x02"
# Judged: a full page of 11-point text. More between two breaks means that some are not recorded.
_PAGE_CHARACTERS = 4000

_DATA_URI = re.compile(r"(data:[\w/+.-]{1,80};base64,)[\w+/=]{40,}+")
_COLOUR = re.compile(r"\x1b\[[\d;]*+[A-Za-z]")
# Judged: a longer output is a table or a log. It is not shortened, since the privacy filter has to
# see a text whole.
_OUTPUT_CHARACTERS = 2000

_WATCH_SECONDS = 0.02
_answering = threading.Lock()


def extract(suffix: str, data: bytes, limits: Limits) -> Extract:
    """Raises SourceError with the cause."""
    parse = {".pdf": _pdf, ".docx": _docx, ".ipynb": _notebook}[suffix.lower()]
    return parse(data, limits)


def _kept(parts: Iterable[Part], limits: Limits) -> list[Part]:
    """The parts that have text, without control characters."""
    kept, length = [], 0
    for part in parts:
        text = _INVISIBLE.sub("", _LINE_END.sub("\n", part.text))
        if (length := length + len(text)) > limits.characters:
            raise SourceError(f"has more than {limits.characters:,} characters of text")
        if text.strip():
            kept.append(replace(part, text=text.strip("\n").rstrip()))
    return kept


def _check_pages(count: int, limits: Limits) -> None:
    if count > limits.pages:
        raise SourceError(f"has {count:,} pages, and the limit is {limits.pages:,}")


def _pdf(data: bytes, limits: Limits) -> Extract:
    import pypdfium2 as pdfium

    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise SourceError(_ENCRYPTED if is_locked else "damaged, or not a PDF") from error
    _check_pages(len(document), limits)
    scanned, damaged = [], []

    def pages() -> Iterator[Part]:
        for number in range(1, len(document) + 1):
            try:
                page = document[number - 1]
                text = page.get_textpage().get_text_range()
                if not text.strip() and any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])):
                    scanned.append(number)
                page.close()
            except pdfium.PdfiumError:
                damaged.append(number)
            else:
                yield Part(text, number, number, is_apart=True)

    parts = _kept(pages(), limits)
    if not parts:
        textless = "has no text; it is blank, drawn or damaged"
        raise SourceError(_SCANNED if scanned else "damaged" if damaged else textless)
    unread = [
        f"{len(numbers):,} of {len(document):,} pages not read ({cause}), from page {numbers[0]}"
        for cause, numbers in (("scanned, or only images", scanned), ("damaged", damaged))
        if numbers
    ]
    return Extract("page", parts, "; ".join(unread) or None)


def _docx(data: bytes, limits: Limits) -> Extract:
    import docx
    from docx.opc.exceptions import OpcError

    if data.startswith(_OLE):
        is_locked = "EncryptedPackage".encode("utf-16-le") in data
        raise SourceError(_ENCRYPTED if is_locked else "an old .doc file; save it as .docx")
    try:
        # The declared sizes can be trusted: zipfile never unpacks more than that.
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if sum(member.file_size for member in members) > limits.unpacked_megabytes * MEGABYTE:
            raise SourceError(f"unpacks to more than {limits.unpacked_megabytes} MB")
        document = docx.Document(io.BytesIO(data))
        blocks = list(_Word(document).blocks(document.element.body))
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # Of the archive.
        *(OpcError, SyntaxError, LookupError, ValueError, AttributeError, TypeError),  # Of its XML.
    ) as error:
        raise SourceError("damaged, or not a Word document") from error
    unit, parts = _paged(blocks)
    parts = _kept(parts, limits)
    if not parts and any("/media/" in member.filename for member in members):
        raise SourceError(_SCANNED)
    _check_pages(parts[-1].last if parts and unit == "page" else 0, limits)
    return Extract(unit, parts)


class _Word:
    """Walks the XML: python-docx's `text` lacks tracked insertions, content controls and notes."""

    def __init__(self, document: Any) -> None:
        from docx.oxml import parse_xml

        self._headings = {
            style.style_id: int(level[1])
            for style in document.styles
            if (level := re.fullmatch(r"(?i)heading ([1-6])", style.name or ""))
        }
        self._notes = {
            (f"{note.tag}Reference", note.get(f"{_W}id")): note
            for link in document.part.rels.values()
            if link.reltype.endswith(tuple(f"/{kind}s" for kind in _NOTES))
            for note in parse_xml(link.target_part.blob)
        }

    def blocks(self, parent: Any) -> Iterator[str]:
        """Yield each paragraph, and each row of a table."""
        for element in parent:
            if element.tag == f"{_W}p":
                yield self._paragraph(element)
            elif element.tag == f"{_W}tr":
                yield self._row(element)
            elif element.tag not in _UNSHOWN:
                yield from self.blocks(element)

    def _paragraph(self, element: Any) -> str:
        text = self._words(element)
        style = element.find(f"{_W}pPr/{_W}pStyle")
        level = self._headings.get(style.get(f"{_W}val")) if style is not None else None
        if words := text.lstrip(_HARD_BREAK + _DRAWN_BREAK):
            is_item = element.find(f"{_W}pPr/{_W}numPr") is not None
            mark = f"{'#' * level} " if level else "- " if is_item else ""
            text = text.removesuffix(words) + mark + words
        if element.xpath("w:pPr/w:pageBreakBefore[not(@w:val='0' or @w:val='false')]"):
            text = _HARD_BREAK + text
        if element.xpath("w:pPr/w:sectPr[not(w:type/@w:val='continuous')]"):
            text += _HARD_BREAK
        return text

    def _row(self, element: Any) -> str:
        """Word draws one break in every cell of a row."""
        cells = [" ".join(self.blocks(cell)) for cell in element if cell.tag != f"{_W}trPr"]
        longest = max(cells, key=lambda cell: cell.count(_DRAWN_BREAK), default="")
        return " | ".join(
            cell if cell is longest else cell.replace(_DRAWN_BREAK, "") for cell in cells
        ).strip(" |")

    def _words(self, parent: Any) -> str:
        words = []
        for element in parent:
            if element.tag in _TEXT_TAGS:
                words.append(element.text or "")
            elif element.tag == f"{_W}lastRenderedPageBreak":
                words.append(_DRAWN_BREAK)
            elif element.tag == f"{_W}br" and element.get(f"{_W}type") == "page":
                words.append(_HARD_BREAK)
            elif (note := self._notes.pop((element.tag, element.get(f"{_W}id")), None)) is not None:
                words.append(f" [{' '.join(self.blocks(note)).strip()}]".replace(_DRAWN_BREAK, ""))
            elif element.tag == f"{_W}p":  # In a text box.
                words.append(f"\n{self._words(element)}\n")
            elif element.tag not in _UNSHOWN:
                words.append(_SIGNS.get(element.tag) or self._words(element))
        return "".join(words)


def _paged(blocks: list[str]) -> tuple[str, list[Part]]:
    """Number the blocks by page, or else by paragraph.

    The format has no pages. Word records where it last broke them, and other programs record only
    the breaks that the author made. Word draws a break after each of those too, which is the same.
    """
    parts = []
    page, on_page, longest, is_apart = 1, 0, 0, False
    for piece in (piece for block in blocks for piece in re.split(f"({_HARD_BREAK})", block)):
        if piece == _HARD_BREAK:
            page, on_page, is_apart = page + 1, 0, True
            continue
        first = None
        for index, words in enumerate(piece.split(_DRAWN_BREAK)):
            if index and (on_page or not is_apart):
                page, on_page = page + 1, 0
            if words.strip():
                first, on_page = first or page, on_page + len(words)
                longest = max(longest, on_page)
        if first:
            parts.append(Part(piece, first, page, is_apart))
            is_apart = False
    if longest <= _PAGE_CHARACTERS or any(_DRAWN_BREAK in block for block in blocks):
        return "page", parts
    return "paragraph", [replace(part, first=n, last=n) for n, part in enumerate(parts, 1)]


def _notebook(data: bytes, limits: Limits) -> Extract:
    # The thread that watches memory cannot run while JSON is parsed.
    if sum(map(data.count, b"[{,")) > limits.json_values:
        raise SourceError(f"has more than {limits.json_values:,} values; clear its outputs")
    try:
        parsed = parse_json(decode(data).encode())
    except SourceError:
        parsed = Fault.NOT_JSON
    notebook = as_record(parsed)
    sheets = as_records(notebook.get("worksheets")) or [notebook]  # Version 3 has worksheets.
    if not any(isinstance(sheet.get("cells"), list) for sheet in sheets):
        raise SourceError("damaged JSON" if isinstance(parsed, Fault) else "not a Jupyter notebook")
    cells = (cell for sheet in sheets for cell in as_records(sheet.get("cells")))
    parts = (Part(_cell(cell), number, number) for number, cell in enumerate(cells, 1))
    return Extract("cell", _kept(parts, limits))


def _cell(cell: Record) -> str:
    """Code gets no fence, in which the privacy filter would take `<private>` for an example."""
    source = _joined(cell.get("source") or cell.get("input")).rstrip()
    output = _COLOUR.sub("", "\n".join(filter(None, map(_output, as_records(cell.get("outputs"))))))
    shown = f"\nOutput:\n{output}" if 0 < len(output) <= _OUTPUT_CHARACTERS else ""
    return _DATA_URI.sub(r"\1", source + shown)


def _output(output: Record) -> str:
    if "ename" in output:
        return f"{as_text(output['ename'])}: {as_text(output.get('evalue'))}"
    data = as_record(output.get("data"))
    text = _joined(data.get("text/markdown") or data.get("text/plain") or output.get("text"))
    # Beside a picture, the text only names its object.
    return "" if any(kind.startswith("image/") for kind in data) else text.rstrip()


def _joined(lines: object) -> str:
    return as_text(lines) or "".join(map(as_text, as_list(lines)))


def _answer(result: Extract | Refusal) -> NoReturn:
    """Ends the process at once, even while the other thread is inside a library."""
    with _answering:
        sys.stdout.buffer.write(msgspec.json.encode(result))
        sys.stdout.buffer.flush()
        os._exit(0)


def _watch(limits: Limits) -> NoReturn:
    """macOS and Windows do not enforce `setrlimit`'s caps, so a thread does."""
    process = psutil.Process()
    while process.memory_info().rss <= limits.memory_megabytes * MEGABYTE:
        if time.process_time() > limits.seconds:
            _answer(Refusal(too_slow(limits)))
        time.sleep(_WATCH_SECONDS)
    _answer(Refusal(f"takes more than {limits.memory_megabytes:,} MB of memory to read"))


def main() -> NoReturn:
    path, limits = Path(sys.argv[1]), msgspec.json.decode(sys.stdin.buffer.read(), type=Limits)
    threading.Thread(target=_watch, args=[limits], daemon=True).start()
    try:
        _answer(extract(path.suffix, path.read_bytes(), limits))
    except SourceError as error:
        _answer(Refusal(str(error)))
    except MemoryError:
        _answer(Refusal("memory ran out while it was read"))


if __name__ == "__main__":
    main()
