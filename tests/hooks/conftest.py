from contextlib import ExitStack, closing

import pytest

from palacelog.hooks.install.files import apply
from palacelog.hooks.install.installer import host_named, installation
from palacelog.hooks.install.plan import Launch
from tests.hooks.install_support import user  # noqa: F401
from tests.hooks.players import PLAYERS


@pytest.fixture
def play(palace, tmp_path):
    """Installs palacelog for a host, or else for the ones named, and begins a session there."""
    palace.resume()
    with ExitStack() as players:

        def play(name, id="s1", *, installed=None):
            for one in [name] if installed is None else installed:
                apply(installation(host_named(one, Launch.current()), protocol=False))
            return players.enter_context(closing(PLAYERS[name](tmp_path, id)))

        yield play
