import pytest

from palacelog import Palace
from tests.support import EXAMPLES


@pytest.fixture
def filled(palace):
    """The default palace, with a project, chats, a note and a fact."""
    palace.mine(EXAMPLES / "orchard")
    palace.mine(EXAMPLES / "chats", mode="convos", wing="orchard")
    palace.save("Quinces ripen in October.", wing="garden")
    palace.graph.add_triple("Maya", "assigned_to", "auth-migration")
    return palace


@pytest.fixture
def other(configure, tmp_path):
    """A second palace, which does not exist yet."""
    with Palace(tmp_path / "other") as palace:
        yield palace


@pytest.fixture
def file(tmp_path):
    """A place for a backup or an export, alone in its folder."""
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "copy"
