"""The rules and replacements that a summary's model proposes."""

import json

import pytest

from palacelog.text.labels import pointer
from tests.summaries.test_summaries import (  # noqa: F401
    SUMMARY,
    completion,
    holding,
    opened,
    server,
    talk,
)
from tests.support import bytes_of

RULE = "Pears go in the shallow crates around here."
OLD, NEW = "The press runs at dawn.", "Dusk suits the press better."
SAID = [f"{RULE} When does it run?", f"{OLD} Always oil the gears.", "And the heat?", NEW]
PROPOSED = {
    "rules": [
        {"quote": RULE, "source": 1},
        {"quote": "Always oil the gears.", "source": 1},
        {"quote": "Pears belong in shallow crates.", "source": 1},
        {"quote": "And the heat?", "source": 1},
        "no object",
    ],
    "replacements": [
        {"old": OLD, "old_source": 1, "new": NEW, "new_source": 2},
        {"old": NEW, "old_source": 2, "new": OLD, "new_source": 1},
        {"old": RULE, "old_source": 1, "new": "Deep crates are fine.", "new_source": 2},
    ],
}


@pytest.fixture
def propose(opened, server, talk):  # noqa: F811
    palace = opened()
    talk(palace, SAID)

    def propose(proposed=PROPOSED):
        server.answer = lambda _: completion(json.dumps({**SUMMARY, **proposed}))
        assert palace.summarize("s1", again=True).written
        return palace

    return propose


def proposals(palace):
    return [rule for rule in palace.rules(all=True) if rule.model_written]


def test_only_a_persons_exact_words_are_proposed_as_a_rule(propose):
    palace = propose()
    (rule,) = proposals(palace)
    assert (rule.quote, rule.status, rule.cites) == (RULE, "proposed", [holding(palace, RULE).id])
    assert "model-written" in rule.text
    assert not palace.rules()
    assert palace.verify().ok


def test_a_confirmed_proposal_stands_through_later_summaries_and_their_replacements(propose):
    palace = propose()
    palace.confirm_rule(proposals(palace)[0].id)
    propose({"replacements": [{"old": RULE, "old_source": 1, "new": NEW, "new_source": 2}]})
    assert [(rule.quote, rule.status) for rule in palace.rules()] == [(RULE, "confirmed")]


def test_a_rejected_proposal_stays_rejected(propose):
    palace = propose()
    palace.reject_rule(proposals(palace)[0].id)
    assert [rule.status for rule in proposals(propose())] == ["rejected"]


def test_a_replacement_needs_both_quotes_in_order_and_is_marked(propose):
    palace = propose()
    old, new = holding(palace, OLD), holding(palace, NEW)
    assert (old.superseded_by, old.superseded_statements) == (new.id, [OLD])
    assert pointer(old).endswith(", model-written")
    assert new.superseded_by is None


def test_a_replacement_that_the_user_undid_is_not_made_again(propose):
    palace = propose()
    palace.supersede(holding(palace, OLD).id, remove=True)
    assert holding(propose(), OLD).superseded_by is None


def test_what_the_user_declared_beats_a_proposed_replacement(propose):
    palace = propose()
    palace.supersede(holding(palace, NEW).id, holding(palace, OLD).id)
    old, new = holding(propose(), OLD), holding(palace, NEW)
    assert (old.superseded_by, new.superseded_by) == (None, old.id)
    assert not new.superseded_by_model


def test_proposals_follow_their_turns(propose):
    palace = propose()
    palace.forget([holding(palace, NEW).id])
    assert not proposals(palace)
    palace.undo()
    assert proposals(palace)
    palace.purge([holding(palace, RULE).id])
    assert b"shallow crates" not in bytes_of(palace.path)


def test_a_model_that_reasons_until_its_allowance_is_gone_is_reported(opened, server, talk):  # noqa: F811
    palace = opened(summary_output_tokens=1500)
    talk(palace)
    cut = {"message": {"content": "<think>Let me see"}, "finish_reason": "length"}
    server.answer = lambda _: {"choices": [cut]}
    cause = palace.summarize().failed["s1"]
    assert "all of its 1,500 tokens" in cause
    assert "summary_output_tokens" in cause
    assert server.requests[0].body["max_tokens"] == 1500
