from contextlib import suppress

import psutil
import pytest

from palacelog import Palace
from tests.worker.support import workers


@pytest.fixture
def served(configure, monkeypatch):
    """The default palace, with its worker started on demand."""
    monkeypatch.delenv("PALACELOG_WORKER")
    notices = []
    with Palace(worker=True, notify=notices.append) as palace:
        palace.notices = notices
        yield palace
    for process in workers(palace):
        with suppress(psutil.NoSuchProcess):
            process.kill()
