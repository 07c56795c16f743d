"""The graph agrees with a plain model on both time axes, however its events are replayed."""

import copy
import random
from datetime import date, timedelta

import pytest
from sqlalchemy import create_engine

from palacelog import NotFoundError, UsageError
from palacelog.projections import runner
from palacelog.projections.graph.projector import Graph
from palacelog.projections.tables import Batch
from tests.support import SEEDS

DAYS = 30
OPEN = DAYS + 1
TRIPLES = [(subject, "knows", object) for subject in "ab" for object in "bcd"]


def day(number):
    return None if number == OPEN else (date(2020, 1, 1) + timedelta(number)).isoformat()


class Model:
    """For each triple, its periods as sets of days."""

    def __init__(self):
        self.periods = {triple: [] for triple in TRIPLES}

    def add(self, triple, first, last):
        new = set(range(first, last + 1))
        met = [days for days in self.periods[triple] if days & new]
        apart = [days for days in self.periods[triple] if not days & new]
        self.periods[triple] = [*apart, new.union(*(days for days in met if min(days) != first))]

    def invalidate(self, triple, last):
        if not self.periods[triple]:
            raise NotFoundError
        if all(max(days) != last for days in self.periods[triple]):
            latest = max(self.periods[triple], key=min)
            if last < min(latest):
                raise UsageError
            latest -= set(range(last + 1, OPEN + 1))

    def supersede(self, old, new, first):
        self.invalidate(old, first - 1)
        self.add(new, first, OPEN)

    def facts(self, entity, on):
        return sorted(
            (*triple, day(min(days)), day(max(days)) or "", OPEN in days)
            for triple, periods in self.periods.items()
            for days in periods
            if entity in triple and (on is None or on in days)
        )


def plain(facts):
    return sorted(
        (*one.sentence.lower().split(), one.valid_from, one.valid_to or "", one.current)
        for one in facts
    )


def refusal(call, *arguments):
    try:
        call(*arguments)
    except (NotFoundError, UsageError) as error:
        return type(error)
    return None


def play(palace, chance, steps):
    """Returns what the model held after each event number."""
    kg, model, history = palace.graph, Model(), {0: Model()}
    for _ in range(steps):
        triple, first = chance.choice(TRIPLES), chance.randrange(DAYS)
        spelt = [chance.choice([name, name.upper()]) for name in triple]
        match chance.choice(["add", "add", "invalidate", "supersede"]):
            case "add":
                last = chance.choice([OPEN, *(min(DAYS, first + more) for more in (0, 2, 6))])
                kg.add_triple(*spelt, day(first), day(last))
                model.add(triple, first, last)
            case "invalidate":
                expected = refusal(model.invalidate, triple, first)
                assert refusal(kg.invalidate, *spelt, day(first)) == expected
            case "supersede":
                new = chance.choice([one for one in "bcd" if one != triple[2]])
                expected = refusal(model.supersede, triple, (*triple[:2], new), first)
                assert refusal(kg.supersede, *spelt, new, day(first)) == expected
        if log := palace.log(1):
            history[log[0].last_event] = copy.deepcopy(model)
    return history


@pytest.mark.parametrize("seed", SEEDS)
def test_the_graph_agrees_with_the_model(palace, monkeypatch, seed):
    kg, chance = palace.graph, random.Random(seed)
    history = play(palace, chance, 60)
    for _ in range(60):
        entity, on = chance.choice("abcd"), chance.randrange(DAYS)
        known_at = chance.choice([None, *history])
        model = history[max(history) if known_at is None else known_at]
        assert plain(kg.query_entity(entity, day(on), known_at=known_at)) == model.facts(entity, on)
        assert plain(kg.query_entity(entity, known_at=known_at)) == model.facts(entity, OPEN)
        assert plain(kg.timeline(entity, known_at=known_at)) == model.facts(entity, None)
        related = kg.query_relationship("knows", day(on), known_at=known_at)
        assert plain(related) == model.facts("knows", on)
    for size in (1, 7, 2000):
        monkeypatch.setattr(runner, "BATCH_EVENTS", size)
        assert palace.verify().problems == []


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_arrival_does_not_matter(palace, seed):
    chance = random.Random(seed)
    play(palace, chance, 40)
    units = palace._notes.ledger.units(0, about=1000)

    def content(arrivals):
        engine = create_engine("sqlite://")
        with engine.begin() as connection:
            runner.create(connection, palace._notes.ledger)
            for number, unit in enumerate(arrivals):
                renumbered = [event._replace(number=number + 1) for event in unit]
                Graph().apply(Batch(connection, number, [renumbered], dict, {}))
            rows = list(Graph().content(connection))
        engine.dispose()
        return rows

    assert content(chance.sample(units * 2, len(units) * 2)) == content(units) != []
