"""Each real host's Stop hook asks for a handoff, and a stand-in for its model gives one."""

import json
from typing import NamedTuple

import pytest

from tests.hosts.conftest import PALACELOG, set_up
from tests.hosts.drivers import ClaudeCode, Codex, GeminiCli
from tests.hosts.script import Step, Turn
from tests.stand_in import standing_in

ASKING = "palacelog asks for a handoff"
REPLY = "Prices are kept in cents now."
GIVEN = {"topic": "Whole cents", "open_steps": ["Convert the old invoices to cents"]}
STEPS = [Step("say", (REPLY,)), Step("handoff", (GIVEN,))]
TURN = Turn("Keep prices in cents", STEPS, "palacelog handoff: saved.")


class HandedOff(NamedTuple):
    requests: list[str]
    captured: list[dict]
    mined: list[dict]


@pytest.fixture(scope="module", params=[ClaudeCode, GeminiCli, Codex], ids=lambda host: host.name)
def handed_off(request, tmp_path_factory, tiny):
    """With a checkpoint after every message, a loop would go on until the stand-in refused."""
    settings = {"worker": "off", "ask_for_handoff": True, "checkpoint_messages": 1}
    host = set_up(request.param, tmp_path_factory.mktemp("handoff"), tiny, **settings)

    def palacelog(*arguments):
        return json.loads(host.run(PALACELOG, *arguments, "--json"))

    with standing_in(host.answer) as model:
        host.configure(model.url)
        host.run(PALACELOG, "install", "--ide", host.name)
        host.after_install()
        palacelog("save", "The orchard opens in May.")
        host.play(TURN, resume=False)
        requests = [json.dumps(one.body) for one in model.requests]
    captured = palacelog("drawers")
    palacelog("mine", host.home / host.transcripts, "--mode", "convos", "--no-wait")
    return HandedOff(requests, captured, palacelog("drawers"))


@pytest.fixture(params=["captured", "mined"])
def drawers(request, handed_off):
    return getattr(handed_off, request.param)


def test_the_assistant_is_asked_once_after_its_reply(handed_off):
    first, *later = (request for request in handed_off.requests if TURN.prompt in request)
    assert ASKING not in first
    assert len({request.count(ASKING) for request in later}) == 1
    assert ASKING in later[0]
    assert later[-1].count(TURN.reply) == later[-1].count(ASKING)  # Nothing followed the answer.


def test_the_handoff_is_filed_with_its_session_as_model_written(drawers):
    (handoff,) = (one for one in drawers if one["label"] == "handoff")
    (exchange,) = (one for one in drawers if TURN.prompt in one["text"])
    assert handoff["model_written"]
    assert GIVEN["open_steps"][0] in handoff["text"]
    assert (handoff["session"], handoff["wing"]) == (exchange["session"], "orchard")


def test_the_request_is_not_stored_and_the_turn_keeps_its_reply(drawers):
    assert ASKING not in json.dumps(drawers)
    (exchange,) = (one for one in drawers if TURN.prompt in one["text"])
    assert exchange["text"].endswith(REPLY)
