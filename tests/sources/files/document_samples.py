"""Builders of small PDFs, Word documents and notebooks."""

import json
import zlib

from tests.sources.chats.chat_samples import zipped

IMAGE = b"BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI"
HARD_BREAK = '<w:r><w:br w:type="page"/></w:r>'
DRAWN_BREAK = "<w:r><w:lastRenderedPageBreak/></w:r>"

_OFFICE = "http://schemas.openxmlformats.org"
_W = f'xmlns:w="{_OFFICE}/wordprocessingml/2006/main"'


def pdf(*pages, trailer=b""):
    """A page is its text, or the bytes of its content stream."""
    kids = b" ".join(b"%d 0 R" % (4 + 2 * number) for number in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for page in pages:
        if isinstance(page, str):
            lines = "".join(f"({line}) Tj T* " for line in page.split("\n"))
            page = f"BT /F 10 Tf 12 TL 20 770 Td {lines} ET".encode()
        stream = zlib.compress(page)
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            b"/Contents %d 0 R>>" % (len(objects) + 2),
            b"<</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (len(stream), stream),
        ]
    data, table = bytearray(b"%PDF-1.4\n"), [b"0000000000 65535 f \n"]
    for number, body in enumerate(objects, 1):
        table.append(b"%010d 00000 n \n" % len(data))
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    end = b"trailer\n<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n" % (len(table), trailer, len(data))
    return bytes(data) + b"xref\n0 %d\n" % len(table) + b"".join(table) + end + b"%%EOF\n"


def locked_pdf():
    """No password gives these hashes, the empty one included."""
    keys = b"/O<%s>/U<%s>" % (b"ab" * 32, b"cd" * 32)
    return pdf("Hidden", trailer=b"/Encrypt<</Filter/Standard/V 1/R 2/P -4%s>>/ID[<01><01>]" % keys)


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def paragraph(*pieces):
    return f"<w:p>{''.join(p if p.startswith('<') else run(p) for p in pieces)}</w:p>"


def docx_members(*blocks, footnotes=""):
    def links(kind, target):
        link = f'Id="r" Type="{_OFFICE}/officeDocument/2006/relationships/{kind}" Target="{target}"'
        start = f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">'
        return f"{start}<Relationship {link}/></Relationships>"

    main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    return {
        "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types">'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/word/document.xml" ContentType="{main}"/></Types>',
        "_rels/.rels": links("officeDocument", "word/document.xml"),
        "word/_rels/document.xml.rels": links("footnotes", "footnotes.xml"),
        "word/footnotes.xml": f"<w:footnotes {_W}>{footnotes}</w:footnotes>",
        "word/document.xml": f"<w:document {_W}><w:body>{''.join(blocks)}</w:body></w:document>",
    }


def docx(*blocks, footnotes=""):
    return zipped(docx_members(*blocks, footnotes=footnotes))


def notebook(*cells):
    cells = [{"source": cell} if isinstance(cell, str) else cell for cell in cells]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1).encode()
