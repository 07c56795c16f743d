"""Ways to look into backups and ledgers, and to harm them."""

import hashlib
import json
import sqlite3
import zipfile
from contextlib import closing

from palacelog import Palace
from tests.support import texts


def alter(path, script):
    """Change a ledger, and leave its triggers as they were."""
    with closing(sqlite3.connect(path)) as connection:
        made = connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'")
        triggers = made.fetchall()
        connection.executescript(
            "PRAGMA synchronous = OFF; PRAGMA ignore_check_constraints = ON;"
            + "".join(f"DROP TRIGGER {name};" for name, _ in triggers)
            + f"{script};"
            + "".join(f"{sql};" for _, sql in triggers)
        )


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, changed=(), *, method=zipfile.ZIP_DEFLATED, **manifest):
    """Rewrite a backup with other members, under a manifest that agrees with them."""
    held = members(path) | dict(changed)
    described = json.loads(held.pop("manifest.json"))
    described["members"] = {
        name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        for name, data in held.items()
    }
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("manifest.json", json.dumps(described | manifest))
        for name, data in held.items():
            archive.writestr(name, data)


def digest(palace):
    found = palace.verify()
    assert found.problems == []
    return found.digest


def texts_in(folder):
    """The drawers of a palace, which has to verify."""
    with Palace(folder) as palace:
        digest(palace)
        return sorted(texts(palace.drawers()))


def restored_texts(backup, folder, **options):
    with Palace(folder) as palace:
        palace.restore(backup, **options)
    return texts_in(folder)


def names(folder):
    return sorted(path.name for path in folder.iterdir())
