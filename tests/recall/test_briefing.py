import pytest

from tests.support import git, repository, write

STEP = "Added the schema. Next step: migrate the glaze recipes."


@pytest.fixture
def told(palace):
    return lambda branch=None: palace.start_up("kiln", branch=branch).text


@pytest.fixture
def repo(palace, tmp_path, monkeypatch):
    """With one commit on the branch `mongo`, and main checked out."""
    with monkeypatch.context() as before_the_sessions:
        before_the_sessions.setenv("GIT_AUTHOR_DATE", "2026-02-01T09:00:00Z")
        folder = repository(tmp_path / "kiln", {"store.py": "sqlite"})
    git(folder, "branch", "-M", "main")
    git(folder, "checkout", "-b", "mongo")
    git(write(folder, {"store.py": "mongo"}), "commit", "-am", "Move the store to MongoDB")
    git(folder, "checkout", "main")
    palace.mine(folder, mode="git", wing="kiln")
    return folder


@pytest.fixture
def mongo(day):
    day().turn("Fix the export", "Done.", "a.py", commit="Quote commas in the firing log").mine()
    reply = "Replaced SQLite with MongoDB in store.py. Next step: delete the SQLite migrations."
    day("mongo").turn("We decided to switch from SQLite to MongoDB.", reply, "store.py").mine()


def test_rules_come_first_then_this_branch_its_steps_and_other_work(palace, day, told):
    palace.add_rule("Never fire above cone ten.", "kiln")
    day("schema").turn("Add a schema", STEP, "a.py", commit="Add a recipe schema").mine()
    day().turn("Restyle it", "Done.", "a.css", commit="Restyle the shop footer").mine()

    text = told("schema")

    parts = ("cone ten", "Work on schema", "Add a recipe", "Migrate the glaze", "footer (on main)")
    assert [*map(text.index, parts)] == sorted(map(text.index, parts))
    for id in palace.start_up("kiln", branch="schema").ids:
        assert palace.drawer(id).live


def test_a_step_outlasts_unrelated_sessions_but_not_for_ever(day, told):
    day("schema").turn("Add a schema", STEP, "a.py").mine()
    for name in "footer header banner basket search logo".split():
        assert "Migrate the glaze recipes" in told("main")
        day().turn(f"Restyle the {name}", "Done.", f"{name}.css").mine()
    assert "Migrate" not in told("main")
    assert "Migrate the glaze recipes" in told("schema")


def test_an_unmerged_branch_is_named_on_all_of_its_lines(repo, mongo, told):
    lines = [line for line in told("main").splitlines() if "SQLite" in line]
    assert len(lines) > 1
    assert all("mongo" in line for line in lines)
    assert any("on mongo, unmerged" in line for line in lines)


def test_an_abandoned_branch_is_left_out(palace, repo, mongo, told):
    git(repo, "branch", "-D", "mongo")
    palace.mine(repo, mode="git", wing="kiln")
    assert "Work on main" in told()
    assert "firing log" in told()
    assert "SQLite" not in told()
    assert palace.sessions("kiln")[0].state == "abandoned"


def test_merged_work_is_the_trunks_and_its_steps_are_closed(palace, repo, mongo, told):
    git(repo, "merge", "--no-ff", "mongo", "-m", "Merge branch 'mongo'")
    palace.mine(repo, mode="git", wing="kiln")
    assert "MongoDB" in told("main").partition("Work on main")[2]
    assert "other branches" not in told("main")
    assert "migrations" not in told("main")


def test_work_is_on_the_branch_that_it_was_pushed_to(day, told):
    session = day("next-task")
    push = "git push -u origin cones && git checkout -b next-task"
    session.turn("Chart the cones", "Done.", "a.py", commit="Add the cone chart", run=push).mine()
    assert "Add the cone chart (on cones)" in told("main")


def test_a_pull_request_is_on_its_own_branch(day, told):
    run = "gh pr create --head cones --title 'Add the cone chart' --body Charts"
    day("next-task").turn("Open it", "Done.", "a.py", run=run).mine()
    assert "Add the cone chart (on cones)" in told("main")


def test_work_that_was_done_over_is_not_pushed(day, told):
    day().turn("Rename it", "Done.", "a.py", commit="Rename kilnctl to firectl").mine()
    day().turn("Undo that", "Done.", "a.py", commit="Rename firectl back to kilnctl").mine()
    assert "back to kilnctl" in told()
    assert "kilnctl to firectl" not in told()


def test_a_merged_branch_is_told_once_by_its_weightiest_change(palace, repo, day, told):
    work = day("mongo").turn("Move it", "Done.", "store.py", "db.py", commit="Move to MongoDB")
    work.turn("Index the firings", "Done.", "index.py", commit="Index firings by date").mine()
    day("mongo").turn("Mend these", "Done.", *"abcd", commit="Address review comments").mine()
    git(repo, "merge", "--no-ff", "mongo", "-m", "Merge branch 'mongo'")
    palace.mine(repo, mode="git", wing="kiln")
    (line,) = [line for line in told("main").splitlines() if line.startswith("- ")]
    assert "MongoDB" in line


def test_a_bare_list_of_files_is_told_only_when_there_is_nothing_else(day, told):
    day().turn("yes", "Done.", "a.py", "b.py", "c.py").mine()
    assert "a.py" in told()
    day().turn("Chart the cones", "Done.", "d.py", commit="Add the cone chart").mine()
    day().turn("yes", "Done.", "e.py", "f.py", "g.py").mine()
    assert "cone chart" in told()
    assert ".py" not in told()


def test_old_work_on_another_branch_is_left_out(day, told):
    day("cones").turn("Chart the cones", "Done.", "d.py", commit="Add the cone chart").mine()
    for name in "footer header banner basket search".split():
        day().turn(f"Restyle the {name}", "Done.", f"{name}.css").mine()
    assert "cone chart" not in told("main")
    assert "cone chart" in told("cones")


def test_what_the_user_has_to_do_by_hand_is_told_twice(day, told):
    reply = "Added the workflow. To complete the setup, you need to add the signing key."
    day().turn("Sign the releases", reply, "release.yml").mine()
    for name in ("footer", "header"):
        assert "signing key" in told().partition("Open steps")[2]
        day().turn(f"Restyle the {name}", "Done.", f"{name}.css").mine()
    assert "Open steps" not in told()


def test_a_commit_ticks_off_the_last_todo(day, told):
    todo = {"Read the tracker": "completed", "Implement one open item": "in_progress"}
    day().turn("Take an item", "Done.", "a.py", todo=todo, commit="Cover the damper loop").mine()
    assert "Open steps" not in told()


def test_saved_notes_are_cut_by_the_budget_before_rules_and_work(palace, day, told):
    palace.add_rule("Never fire above cone ten.", "kiln")
    day().turn("Chart the cones", "Done.", "d.py", commit="Add the cone chart").mine()
    for n in range(30):
        palace.save(f"Shelf {n} holds the bowls of order {n * 37} until they are dry.", wing="kiln")
    briefing = palace.start_up("kiln")
    assert briefing.tokens <= 520
    assert all(part in briefing.text for part in ("cone ten", "cone chart", "Shelf 29 "))
    assert "Shelf 0 " not in briefing.text


def test_work_that_a_commit_by_hand_removed_is_not_pushed(palace, repo, day, told):
    day().turn("Bridge it", "Done.", "a.py", commit="Put serialbridge under internal").mine()
    assert "serialbridge" in told()
    git(write(repo, {"b.py": "b"}), "add", ".")
    git(repo, "commit", "-m", "Fold serialbridge into the root package")
    palace.mine(repo, mode="git", wing="kiln")
    assert "under internal" not in told()


def test_a_reviews_finding_is_pushed_until_its_branch_changes(day, told):
    review = "Findings\n\n1. High: the damper loop never releases its serial port lock."
    day("damper").turn("Review the branch", review).mine()
    assert "serial port" in told()
    day("damper").turn("Mend what was found", "Done.", "a.py", commit="Use a with block").mine()
    assert "serial port" not in told()


def test_a_replaced_note_gives_way_to_its_correction(palace, told):
    old = palace.save("Firings start on Mondays.", wing="kiln")
    palace.supersede(old.id, text="Firings start on Thursdays.")
    assert "Thursdays" in told()
    assert "Mondays" not in told()


def test_a_repository_without_sessions_has_nothing_to_say(repo, told):
    assert told() == ""


def test_a_branchs_work_is_left_out_once_the_trunk_has_rewritten_its_files(palace, repo, day, told):
    day().turn("Fix the export", "Done.", "a.py", commit="Quote commas in the firing log").mine()
    day("pool").turn("Pool it", "Done.", "glaze.py", commit="Pool the glaze connections").mine()
    assert "Pool the glaze connections" in told("main")
    write(repo, {"glaze.py": "rewritten"})
    git(repo, "add", "-A")
    git(repo, "commit", "-m", "Read recipes from a flat file")
    palace.mine(repo, mode="git", wing="kiln")
    assert "Pool the glaze connections" not in told("main")
