import pytest

from palacelog import SourceError
from tests.backup.support import members, repack


def test_a_backup_whose_schema_is_not_text_is_refused(palace, other, file):
    palace.save("Quince")
    palace.backup(file)
    ledger = members(file)["ledger.db"].replace(b"CREATE TABLE", b"CREATE \xc8ABLE")
    repack(file, {"ledger.db": ledger})
    with pytest.raises(SourceError, match="SQLite cannot read it"):
        other.restore(file)
