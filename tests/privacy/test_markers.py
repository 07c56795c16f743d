"""Marker words are planted under every privacy rule, and looked for on disk and in every reply."""

import os
from contextlib import contextmanager

import pytest

from tests.privacy.markers import CONFIDENTIAL
from tests.privacy.readers import CHANGES_A_DRAWER, NOT_CALLED, READS_THE_PAST, readers
from tests.privacy.world import FOLDERS, STEPS, World, callable_readers
from tests.support import SEEDS

STEPS_PER_SEED = int(os.environ.get("PALACELOG_TEST_STEPS", "20"))


@pytest.fixture
def world(request, tmp_path, home, cli, configure):
    world = World(getattr(request, "param", 0), tmp_path.resolve(), home, cli, configure)
    yield world
    print(dict(world.counts))


@contextmanager
def without_faults(world):
    try:
        yield
    except Exception as error:
        error.add_note(world.report())
        raise
    if world.faults:
        pytest.fail(world.report(), pytrace=False)


@pytest.mark.parametrize(
    "world", SEEDS[1 : 1 + len(SEEDS) // 4], indirect=True, ids="seed-{}".format
)
def test_no_marker_is_ever_where_its_rule_forbids_it(world):
    with without_faults(world):
        for _ in range(STEPS_PER_SEED):
            world.take()
            world.read_some(2)


def test_every_reader_answers_and_keeps_every_rule(world):
    with without_faults(world):
        for project in FOLDERS:
            world.take(World.turn, project)
        for method in (World.save, World.state_a_fact):
            world.take(method, CONFIDENTIAL)
        for method in STEPS:
            world.take(method)

        silent = world.read(callable_readers(), "stranger", tries=40)
        for reader in callable_readers():
            if reader.name.endswith("search") or reader.surface == "hook":
                world.read_until_shown(reader, "orchard")
                if reader.surface != "http":
                    world.read_until_shown(reader, CONFIDENTIAL)

    assert not silent, "give these their arguments, or a reason in NOT_CALLED"
    surfaces = {reader.surface for reader in readers()}
    assert world.shown >= {(surface, False) for surface in (*surfaces, "limited remote")}
    assert world.shown >= {(surface, True) for surface in surfaces - {"http"}}


def test_the_tables_name_only_readers_that_exist(configure):
    listed = {reader.name for reader in readers()}
    assert {*NOT_CALLED, *CHANGES_A_DRAWER, *READS_THE_PAST} <= listed
