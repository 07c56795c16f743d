"""What a prompt asks for, in the words of teams that have nothing in common."""

import pytest

from palacelog.text.decisions import find_decisions
from palacelog.text.requests import Force, find_requests


def asked(text, least=Force.HABIT, **place):
    return [request for request in find_requests(text, **place) if request.force >= least]


def settled(text):
    return [decision.quote for decision in find_decisions(text, []) if decision.is_settled]


ALIKE = [
    (
        "Add the export, and don't forget the docstrings",
        "you forgot the docstrings again",
        "Refactor the parser. Make sure every function has a docstring.",
        "rename it and write doc comments too",
    ),
    (
        "Add a due date and generate a migration for it",
        "whenever you change a model, create a migration",
        "where is it? you didn't create a migration",
    ),
    ("Never force-push.", "push it, but no force push please", "Could you not force-push?"),
    ("Please reply in German", "answer in German please", "Explain the cache, in German"),
    ("no emojis please", "stop using emojis", "write the summary without emojis"),
    ("don't touch the generated files", "do not edit generated files by hand"),
    ("Don't commit directly to main.", "fix it on a fresh branch", "could you cut a branch first?"),
    ("split that into atomic commits", "ok, go ahead and commit as you go", "keep commits small"),
    ("mypy is failing again", "mypy complains", "add the flag, then run mypy"),
    ("the linter fails", "why is eslint red?", "can you fix the lint warnings"),
    ("use conventional commits", "commit with a conventional commit message"),
    ("don't commit without asking", "ask me before you commit"),
    ("keep your answers short", "be more concise", "don't write long answers"),
]


@pytest.mark.parametrize("wordings", ALIKE, ids=lambda wordings: wordings[0])
def test_wordings_of_one_request_have_one_stance(wordings):
    stances = [{request.stance for request in asked(text)} for text in wordings]
    assert all(len(own) == 1 for own in stances), stances
    assert len(set().union(*stances)) == 1, stances


def test_different_requests_have_different_stances():
    others = ["Never commit secrets", "never commit generated code", "don't run the slow tests"]
    others += [f"always run `{command}` before you commit" for command in ("tox -p", "nox -R")]
    texts = [wordings[0] for wordings in ALIKE] + others + ["don't run the tests"]
    assert len({asked(text)[0].stance for text in texts}) == len(texts)


@pytest.mark.parametrize(
    "text",
    [
        *("commit", "continue", "fix it", "review this", "commit and push", "run the tests"),
        "look at the logs and tell me what's wrong",
        "add a test that an empty basket has no shipping fee",
        "What if we never ran the tests?",
        "Let's say we always use one queue. Never retry. What changes?",
        "What would we do differently if:\n\n- we always use one queue\n- never run the tests",
        "Should we always squash commits?",
        "The reviewer said never use mocks.",
        "Priya wrote:\n\nAlways use UTC.",
        "skip the tests for now",
        "don't update the changelog this time",
        "don't commit yet",
        "Always show the total in the footer.",
        *("Never mind, continue.", "Never seen this before", "we always get a 500"),
        *("no idea why", "thanks, no worries", "you don't understand", "not sure about that"),
        *("Never saw a deadlock in staging", "he is a pup, always chewing shoes"),
        "You are a strict reviewer. Always answer in German.",
        "```\nalways use UTC\n```",
    ],
)
def test_what_teaches_nothing_asks_for_no_habit(text):
    assert asked(text) == []


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("Fix the clock. And always use UTC, please.", "always use UTC"),
        ("From now on, reply in French!", "From now on, reply in French"),
        ("I told you not to use mocks", "I told you not to use mocks"),
        ("we use pnpm here, not npm", "we use pnpm here, not npm"),
        ("Some ground rules:\n\n- write the docs in English", "write the docs in English"),
    ],
)
def test_some_requests_say_that_they_last(text, quote):
    assert [request.quote for request in asked(text, Force.LASTING)] == [quote]


@pytest.mark.parametrize(
    "text",
    [
        "Plan:\n\n1. Always use the old table\n2. Drop the new one",
        "Add a cache. Never cache errors.",
        "Always use batches for this",
        "put the memo in a file for future reference",
    ],
)
def test_a_step_or_a_detail_of_one_task_does_not_last(text):
    assert asked(text, Force.LASTING) == []


def test_a_quote_keeps_its_condition_and_loses_its_politeness():
    text = "ok, can you fix the import and update the README too? Before you push, run `just ci`."
    assert [request.quote for request in asked(text)] == [
        "update the README",
        "Before you push, run `just ci`",
    ]


def test_upkeep_that_is_asked_for_after_the_work_was_missing_from_it():
    assert asked("add type hints") == []
    assert len(asked("add type hints", follows_work=True)) == 1


@pytest.mark.parametrize(
    ("text", "is_settled"),
    [
        ("We decided to use Postgres for the billing service.", True),
        ("We switched from npm to pnpm because installs are faster.", True),
        ("I prefer tabs for indentation.", True),
        ("I prefer the second approach.", False),
        ("We chose YAML.", False),
        ("I decided to bake sourdough bread.", False),
        ("Since we moved to Ghent, the commute is shorter.", False),
        ("We decided to keep it for now.", False),
        ("I switched to the release branch because main is broken.", False),
        ("Suppose we decided to use Postgres for billing.", False),
        ("Have we decided to use Postgres for billing?", False),
    ],
)
def test_a_decision_is_settled_if_it_is_firm_and_stands_alone(text, is_settled):
    assert settled(text) == [text] * is_settled


@pytest.mark.parametrize("text", ["İİ don't push", "please " * 5000, "add a, " * 5000, "\0", ""])
def test_odd_text_is_only_quoted_word_for_word(text):
    assert all(request.quote in text for request in find_requests(text))
