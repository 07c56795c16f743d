import pytest

from palacelog.text import lessons
from palacelog.text.failures import signature
from palacelog.text.lessons import AVOIDED, FILE, Step, lessons_of_commit, lessons_of_turn

CAUSE = "The root cause was that `round_price` truncated half cents before the basket summed them."
MISSING = "sh: pytest: command not found"


def taught(*steps):
    return [
        (one.kind, one.subject) for one in lessons_of_turn(steps) if one.kind in (FILE, AVOIDED)
    ]


def test_an_error_is_the_same_in_another_folder_and_on_another_line():
    first = signature("Exit code 1\n/home/a/cart.go:12:3: undefined: roundPrice")
    assert first == signature("building\n/srv/b/cart.go:98:1: undefined: roundPrice")
    assert first != signature("/home/a/cart.go:12:3: undefined: addTax")


@pytest.mark.parametrize("output", ["Exit code 1", "Found 3 errors.", "FAILED (errors=1)", "done"])
def test_a_line_that_only_says_that_something_failed_identifies_nothing(output):
    assert signature(output) is None


def test_a_cause_is_about_the_source_file_and_not_its_tests_or_docs():
    edits = Step(edited=["prices.py", "tests/test_prices.py", "README.md"])
    assert taught(edits, Step(said=CAUSE)) == [(FILE, "prices.py")]


def test_in_a_wide_change_a_cause_has_to_name_its_file():
    paths = ["a.py", "b.py", "prices.py"]
    assert list(lessons_of_commit(f"Fix totals\n\n{CAUSE}", paths)) == []
    named = CAUSE.replace("truncated", "in prices.py truncated")
    assert [one.subject for one in lessons_of_commit(f"Fix\n\n{named}", paths)] == ["prices.py"]


@pytest.mark.parametrize(
    "said",
    [
        CAUSE.replace("was that", "was probably that"),
        CAUSE.replace(".", "?"),
        CAUSE.replace("truncated", "currently truncates"),
        "It was wrong because `round_price` truncated half cents before the basket summed them.",
        "The rounding also failed because `round_price` truncated half cents before any sums.",
    ],
)
def test_a_guess_or_a_sentence_that_does_not_stand_alone_teaches_nothing(said):
    assert taught(Step(edited=["prices.py"]), Step(said=said)) == []


def test_only_the_same_command_run_another_way_avoids_an_error():
    failure = Step(command="pytest tests", output=MISSING, failed=True)
    assert taught(failure, Step(command="uv run pytest tests")) == [(AVOIDED, signature(MISSING))]
    assert taught(failure, Step(command="pytest tests")) == []
    assert taught(failure, Step(command="ls tests")) == []


def test_a_long_turn_has_each_text_searched_for_a_cause_once(monkeypatch):
    searched = []
    monkeypatch.setattr(lessons, "reasons_in", lambda text: searched.append(text) or [])
    said = [f"Trying shelf {number}." for number in range(20)]
    runs = [step for text in said for step in (Step(said=text), Step(command="pytest tests"))]

    assert lessons_of_turn([Step(edited=["prices.py"]), *runs]) == []
    assert sorted(filter(None, searched)) == sorted(said)
