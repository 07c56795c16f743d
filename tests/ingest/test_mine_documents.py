import subprocess
import sys

from tests.sources.files.document_samples import (
    HARD_BREAK,
    IMAGE,
    docx,
    locked_pdf,
    notebook,
    paragraph,
    pdf,
)
from tests.support import texts, write

DOCUMENTS = {
    "lease.pdf": pdf("Between the guild and the town.", "The kiln lease ends in October."),
    "minutes.docx": docx(paragraph("Present: all.", HARD_BREAK, "We voted for a second wheel.")),
    "tiles.ipynb": notebook("# Shrinkage", "tiles.plot()"),
}


def places(palace):
    return sorted((drawer.source, drawer.label, drawer.line) for drawer in palace.drawers())


def test_a_hit_names_its_page_and_mining_twice_adds_nothing(cli, palace, tmp_path):
    folder = write(tmp_path / "papers", DOCUMENTS)
    palace.mine(folder, wait=False)
    assert places(palace) == [
        ("lease.pdf", "page 1", None),
        ("lease.pdf", "page 2", None),
        ("minutes.docx", "page 1", None),
        ("minutes.docx", "page 2", None),
        ("tiles.ipynb", "cells 1-2", None),
    ]
    assert "lease.pdf  page 2" in cli("search", "kiln lease", "--limit", "1").out
    assert palace.mine(folder, wait=False).events == 0


def test_a_private_span_may_cross_pages_and_shifts_no_number(palace, tmp_path):
    pages = pdf("Open. <private>Door code", "4417", "is ours.</private> Rent is due.")
    palace.mine(write(tmp_path, {"a.pdf": pages}), wait=False)
    assert sorted((drawer.label, drawer.text.strip()) for drawer in palace.drawers()) == [
        ("page 1", "Open."),
        ("page 3", "Rent is due."),
    ]


def test_sync_follows_a_document_and_leaves_a_damaged_one_alone(palace, tmp_path):
    folder = write(tmp_path / "papers", DOCUMENTS)
    palace.mine(folder, wait=False)
    kept = {drawer.text: drawer.id for drawer in palace.drawers()}
    (folder / "tiles.ipynb").unlink()
    (folder / "lease.pdf").unlink()
    moved = pdf("Cover.", "Between the guild and the town.", "The kiln lease ends in October.")
    write(folder, {"signed.pdf": moved, "minutes.docx": b"cut"})

    done = palace.sync(apply=True)

    lease = palace.drawer(kept["The kiln lease ends in October."])
    assert (lease.source, lease.label, lease.live) == ("signed.pdf", "page 3", True)
    assert {source for source, *_ in places(palace)} == {"signed.pdf", "minutes.docx"}
    assert any("minutes.docx: damaged" in notice for notice in done.notices)


def test_what_cannot_be_read_is_named_with_its_cause(cli, tmp_path):
    files = {"a.pdf": locked_pdf(), "b.pdf": pdf(IMAGE), "c.pdf": pdf("Signed:", IMAGE)}
    said = cli("mine", write(tmp_path / "papers", files), "--no-wait").err
    for cause in ("a.pdf: encrypted", "b.pdf: scanned", "c.pdf: 1 of 2 pages not read"):
        assert cause in said


def test_a_vault_gives_its_live_notes_with_their_dates(palace, tmp_path):
    notes = {
        "2024-03-05.md": "Posted the teapot.",
        "Trip.md": "---\ncreated: 2023-08-09\n---\nPit.",
    }
    others = {".trash/Old.md": "Ten mugs.", ".obsidian/app.json": "{}"}
    report = palace.mine(write(tmp_path, notes | others), wait=False)
    assert {drawer.source: drawer.time[:10] for drawer in palace.drawers()} == {
        "2024-03-05.md": "2024-03-05",
        "Trip.md": "2023-08-09",
    }
    assert {skip.path for skip in report.skipped} == {".trash", ".obsidian"}
    assert texts(palace.search("teapot", before="2025-01-01"))[0] == "Posted the teapot."
    assert palace.mine(tmp_path, wait=False).events == 0


def test_a_corrected_date_moves_the_drawers_that_did_not_change(palace, tmp_path):
    for day in ("2023-08-09", "2023-08-10"):
        note = f"---\ndate: {day}\n---\n\n" + "Clay is heavy. " * 200
        palace.mine(write(tmp_path, {"Trip.md": note}), wait=False)
        assert {drawer.time[:10] for drawer in palace.drawers()} == {day}


def test_mining_loads_no_library_for_documents():
    code = "import sys, palacelog.ingest.sync; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert {"pypdfium2", "docx", "lxml", "markdownify", "bs4"}.isdisjoint(loaded.stdout.split())
