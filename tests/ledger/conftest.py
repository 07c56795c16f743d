from contextlib import closing

import pytest

from palacelog.layout import Layout
from palacelog.ledger.store import Ledger


@pytest.fixture
def layout(tmp_path):
    return Layout(tmp_path / "palace")


@pytest.fixture
def ledger(layout):
    with closing(Ledger(layout)) as opened:
        yield opened
