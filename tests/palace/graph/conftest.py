import time

import pytest


@pytest.fixture
def kg(palace):
    return palace.graph


@pytest.fixture
def zone(monkeypatch):
    """Sets the local time zone."""
    if not hasattr(time, "tzset"):
        pytest.skip("the time zone cannot be changed here")

    def zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield zone
    monkeypatch.undo()
    time.tzset()
