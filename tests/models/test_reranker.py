from contextlib import closing

import pytest

from palacelog.models.embedder import load_reranker

QUESTION = "How many people live in Berlin?"
ANSWER = "Berlin had a population of 3,520,031 registered inhabitants in an area of 891 km²."
ASIDE = "Berlin is well known for its museums."
FILLER = "The cat sleeps in the garden. "


@pytest.fixture(scope="module")
def reranker():
    with closing(load_reranker(2)) as reranker:
        yield reranker


def test_an_answer_scores_above_a_text_that_only_shares_its_subject(reranker):
    aside, answer, filler = reranker.scores(QUESTION, [ASIDE, ANSWER, FILLER])
    assert answer > 5 > 0 > aside > filler


def test_a_score_does_not_depend_on_the_other_texts(reranker):
    assert reranker.scores(QUESTION, [ASIDE, ANSWER])[1:] == reranker.scores(QUESTION, [ANSWER])


def test_the_end_of_a_long_text_counts(reranker):
    holding, lacking = reranker.scores(QUESTION, [FILLER * 70 + ANSWER * 20, FILLER * 70])
    assert holding > lacking + 5


@pytest.mark.parametrize("query", ["", "\0\udc80", "word " * 1000], ids=["empty", "odd", "long"])
def test_any_query_and_text_are_scored(reranker, query):
    assert len(reranker.scores(query, ["", "\udc80", "word " * 446])) == 3
    assert reranker.scores(query, []) == []
