"""A tool call in a large turn composes the observation alone, and changes no row by that."""

import random
import shutil

import pytest

from palacelog.projections import runner
from palacelog.projections.drawers import large_turns, observations
from tests.support import SEEDS, prose


def test_a_tool_call_leaves_a_large_prompt_alone(palace, session, monkeypatch):
    session.prompt("We decided to use Postgres. " + prose(0, words=6000))
    before = len(palace.drawers())
    lengths, cut = [], observations.cut
    monkeypatch.setattr(
        observations, "cut", lambda text, **how: lengths.append(len(text)) or cut(text, **how)
    )

    for command in ("make", "make test"):
        session.tool("Bash", {"command": command}, "ok")
        drawers = palace.drawers()

    (observation,) = (drawer for drawer in drawers if drawer.kind == "observation")
    assert (len(drawers), observation.hall) == (before + 1, "hall_facts")
    assert "Ran: make test (passed)" in observation.text
    assert max(lengths) < 100


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_the_rows_are_those_of_composing_every_turn_whole(palace, session, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(large_turns, "LARGE_CHARACTERS", 1)

    def any_drawer():
        return chance.choice([palace.save("A note.", wing="orchard"), *palace.drawers()[-4:]]).id

    def use_tool():
        session.cwd = chance.choice(["/gone/orchard"] * 5 + ["/gone/mill"])
        session.tool("Edit", {"file_path": f"{session.cwd}/{session.count}.py"})

    moves = [
        lambda: session.prompt(prose(session.count, words=400)),
        lambda: session.reply(f"I fixed the pump, attempt {session.count}."),
        lambda: session.fire("PreCompact"),
        lambda: palace.forget(any_drawer()),
        lambda: palace.edit(any_drawer(), f"We decided on plan {session.count}."),
        lambda: palace.move(any_drawer(), wing="cellar"),
    ]
    moves[0]()
    for _ in range(14):
        chance.choice(moves)()
        use_tool()
    palace.wait()
    live = palace.verify()
    assert live.problems == []

    # Verifying compares the rows and their spans with those of a replay.
    monkeypatch.setattr(large_turns, "LARGE_CHARACTERS", 10**9)
    assert palace.verify() == live
    monkeypatch.setattr(large_turns, "LARGE_CHARACTERS", 1)
    monkeypatch.setattr(runner, "BATCH_EVENTS", 1)
    shutil.rmtree(palace.path / "derived")
    assert palace.verify() == live
