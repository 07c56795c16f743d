"""Three replicas do random things, by wrong clocks and over exchanges that break off."""

import random
import time
from contextlib import suppress

import pytest

from palacelog import NotFoundError
from palacelog.replication import exchange
from palacelog.replication.folder import Folder
from tests.ledger.samples import sql
from tests.player import Player
from tests.replication.support import agree, bytes_on, held, meet
from tests.support import SEEDS

STEPS = 45
YEAR = 365 * 86_400 * 10**9


class BrokenOff(BaseException):
    pass


def events_of(palace):
    return set(sql(palace.path / "ledger.db", "SELECT origin, sequence, hash FROM events"))


@pytest.mark.parametrize("seed", SEEDS)
def test_replicas_converge_and_lose_nothing(machine, tmp_path, monkeypatch, seed):
    chance, clock = random.Random(seed), time.time_ns
    players = [Player(machine(f"p{n}"), tmp_path / f"files{n}", seed * 3 + n) for n in range(3)]
    palaces = [player.palace for player in players]
    remotes = [tmp_path / "stick", tmp_path / "cloud"]
    monkeypatch.setattr(exchange, "_MAX_BATCH_EVENTS", 4)
    written, kept, purged = set(), set(), set()

    def broken(palace):
        fuse = iter(range(chance.choice([0, 1, 2, 5, 999])))

        def failing(work):
            def fail(*given):
                if next(fuse, None) is None:
                    raise BrokenOff
                return work(*given)

            return fail

        with monkeypatch.context() as patched, suppress(BrokenOff):
            patched.setattr(Folder, "_publish", failing(Folder._publish))
            patched.setattr(exchange, "accept", failing(exchange.accept))
            palace.replicate(chance.choice(remotes), all_wings=True, apply=True)

    def limited(palace):
        palace.replicate(chance.choice(remotes), ["notes", "other"], apply=True)

    def keep(palace):
        palace.save(word := f"kept{len(kept)}word", wing="kept")
        kept.add(word)

    def purge(palace):
        words = sorted(word for word in kept - purged if word in held(palace))
        if words:
            palace.purge(match=(word := chance.choice(words)))
            purged.add(word)

    for _ in range(STEPS):
        player, skew = chance.choice(players), chance.choice([0, 0, -40, 3, 200]) * YEAR
        with monkeypatch.context() as patched, suppress(NotFoundError):
            patched.setattr(time, "time_ns", lambda skew=skew: clock() + skew)
            chance.choice([player.edit, player.talk, player.save, player.shape, player.shape])()
            chance.choice([broken] * 5 + [keep, keep, limited, purge])(player.palace)
        written |= events_of(player.palace) if player.palace.status().events else set()

    for remote in remotes * 2:
        for palace in palaces:
            palace.replicate(remote, all_wings=True, apply=True)
    meet(remotes[0], *palaces, newcomer := machine("newcomer"))

    assert agree(*palaces, newcomer)
    assert all(written <= events_of(palace) for palace in (*palaces, newcomer))
    for remote in remotes:
        there = bytes_on(remote).decode()
        assert {word for word in kept if word in there} == kept - purged
