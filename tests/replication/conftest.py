from contextlib import ExitStack, closing

import pytest

from palacelog import Palace
from tests.servers import PostgreSQL, postgresql_programs
from tests.support import require


@pytest.fixture(scope="session")
def postgresql():
    programs = require(postgresql_programs(), "PostgreSQL")
    with closing(PostgreSQL(programs, "fsync=off")) as server:
        server.start()
        yield server


@pytest.fixture
def hub(postgresql):
    return postgresql.new_database()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "remote"


@pytest.fixture(params=["folder", "hub"])
def remote(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def machine(configure, tmp_path):
    """Opens another palace."""
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(Palace(tmp_path / name))


@pytest.fixture
def laptop(machine):
    return machine("laptop")


@pytest.fixture
def desktop(machine):
    return machine("desktop")
