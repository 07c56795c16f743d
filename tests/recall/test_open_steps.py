import pytest

STEP = "Migrate the glaze recipes to the new schema"
REPLY = f"Added the schema.\n\n## Next steps\n\n1. {STEP}\n2. Commit and push\n\nWant me to go on?"


@pytest.fixture
def left(day):
    return day("schema").turn("Add a recipe schema", REPLY, "schema.py").mine()


def test_a_step_names_its_branch_and_outlasts_unrelated_work(left, day):
    day().turn("Restyle the footer", "Done.", "a.css", commit="Restyle the shop footer").mine()
    (step,) = left.summary.open_steps
    assert (step.text, step.branch, step.id) == (STEP, "schema", left.summary.work[0].id)
    assert left.summary.next_steps == [STEP]


@pytest.mark.parametrize(
    "work",
    [
        {"commit": "Move all glaze recipes to schema v2"},
        {"todo": {"Migrate glaze recipes": "completed"}},
    ],
)
def test_work_in_a_later_session_closes_a_step(left, day, work):
    day("schema").turn("Pick up where we stopped", "Done.", "recipes.py", **work).mine()
    assert left.summary.next_steps == []


def test_talking_about_a_step_does_not_close_it(left, day):
    day().turn("Must we migrate the glaze recipes?", "The glaze recipes use the old schema.").mine()
    assert left.summary.next_steps == [STEP]


def test_going_on_takes_up_the_steps_whatever_the_reply_calls_them(left):
    assert left.turn("go ahead", "All done.", "recipes.py").mine().summary.next_steps == []


def test_the_latest_todo_list_counts(day):
    todo = {"Write the CSV writer": "completed", "Document the columns": "pending"}
    session = day().turn("Export the log", "Stopping here.", "a.py", todo=todo)
    assert session.mine().summary.next_steps == ["Document the columns"]
    session.turn("And the rest", "Done.", "b.md", todo=dict.fromkeys(todo, "completed"))
    assert session.mine().summary.next_steps == []


def test_a_failing_check_is_open_until_a_later_commit(day):
    session = day().turn("Export the log", None, "a.py", fails="pytest tests/export").mine()
    assert session.summary.next_steps == ["Still failing: pytest tests/export"]
    day().turn("Mend it", "Done.", "a.py", commit="Quote commas in fields").mine()
    assert session.summary.next_steps == []


def test_a_step_in_a_recap_is_marked_as_model_written(day):
    session = day().turn("Export the log", "Done.", "a.py")
    session.recap("The export works. Next: document the CSV columns.")
    (step,) = session.mine().summary.open_steps
    assert (step.text, step.model_written) == ("Document the CSV columns.", True)
