"""Backups, exports and segments: damage is refused, or changes nothing."""

import hashlib
import json
import shutil
from contextlib import suppress

import pytest

from palacelog import Palace, PalaceError
from tests.backup.support import members, repack
from tests.fuzz.mutations import chances, damaged, with_odd_value
from tests.support import texts

NOTES = {"Quince", "Medlar"}


@pytest.fixture
def filled(palace):
    for note in sorted(NOTES):
        palace.save(note)
    return palace


def spoiled_lines(data, chance):
    if chance.random() < 0.3:
        return damaged(data, chance)
    lines = data.splitlines()
    at = chance.randrange(len(lines))
    lines[at] = json.dumps(with_odd_value(json.loads(lines[at]), chance)).encode()
    return b"\n".join([*lines, b""])


def test_a_backup(filled, tmp_path):
    file = tmp_path / "backup"
    filled.backup(file)
    whole, ledger = file.read_bytes(), members(file)["ledger.db"]
    manifest = json.loads(members(file)["manifest.json"])
    for chance in chances(12):
        file.write_bytes(whole)
        if (harm := chance.randrange(3)) == 0:
            at = chance.choice([0, len(whole) - 200])
            file.write_bytes(whole[:at] + damaged(whole[at:][:200], chance) + whole[at + 200 :])
        elif harm == 1:
            key = chance.choice(sorted(manifest))
            repack(file, **{key: with_odd_value(manifest[key], chance)})
        else:
            at = chance.choice([at for at, byte in enumerate(ledger) if byte])
            repack(file, {"ledger.db": ledger[:at] + chance.randbytes(1) + ledger[at + 1 :]})
        with Palace(tmp_path / "restored") as other, suppress(PalaceError):
            other.restore(file)
            assert set(texts(other.drawers())) == NOTES
        shutil.rmtree(tmp_path / "restored", ignore_errors=True)


def test_an_export(filled, tmp_path):
    file = tmp_path / "export"
    filled.export(file)
    whole = file.read_bytes()
    with Palace(tmp_path / "other") as other:
        for chance in chances(40):
            file.write_bytes(spoiled_lines(whole, chance))
            with suppress(PalaceError):
                other.import_events(file)
        assert set(texts(other.drawers())) <= NOTES


@pytest.mark.parametrize("suffix", ["headers", "payloads"])
def test_a_segment_under_a_name_that_fits_it(filled, tmp_path, suffix):
    filled.replicate(tmp_path / "remote", apply=True)
    (file,) = (tmp_path / "remote").rglob(f"*.{suffix}")
    whole, start = file.read_bytes(), file.name.rsplit("-", 2)[0]
    with Palace(tmp_path / "other") as other:
        for chance in chances(20):
            data = spoiled_lines(whole, chance)
            name = f"{start}-{len(data)}-{hashlib.sha256(data).hexdigest()[:16]}.{suffix}"
            file = file.rename(file.with_name(name))
            file.write_bytes(data)
            with suppress(PalaceError):
                other.replicate(tmp_path / "remote", apply=True)
        assert set(texts(other.drawers())) <= NOTES
