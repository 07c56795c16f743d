import pytest

from palacelog.projections.drawers.titles import Words, title_of
from palacelog.results import Work

PLAN = "# Plan: Fix the rounding of crate weights\n\n## Context\n\nGrams get lost."


@pytest.fixture(params=["hooked", "mined"])
def seen(request, palace, session):
    """Returns the session's last observation, however the palace learned of it."""
    session.is_hooked = request.param == "hooked"

    def last():
        if not session.is_hooked:
            palace.mine(session.transcript, "convos", "orchard")
        return [drawer for drawer in palace.drawers() if drawer.kind == "observation"][-1]

    return last


def edit(session, *paths):
    for path in paths:
        session.tool("Edit", {"file_path": f"{session.cwd}/{path}"})


def commit(session, subject, options=""):
    command = f'git commit {options} -m "{subject}"'
    session.tool("Bash", {"command": command}, f"[main 1a2b3c4] {subject}\n 1 file changed")


def told(drawer):
    return drawer.title, drawer.work.title_from, drawer.label


def test_the_main_commit_names_a_turn_and_its_type(session, seen):
    session.prompt("add whatever is missing and commit it")
    edit(session, "a.md", "b.md", "c.md")
    commit(session, "docs: describe the scale")
    edit(session, "scale.py")
    commit(session, "scale: fix rounding of light crates")
    session.reply("Done.")

    found = seen()

    assert told(found) == (
        "scale: fix rounding of light crates (+1 more commit)",
        "commit",
        "bugfix",
    )
    assert found.work.commits == ["docs: describe the scale", "scale: fix rounding of light crates"]


def test_a_commit_that_failed_or_was_amended_does_not_count(session, seen):
    session.prompt("commit")
    session.tool("Bash", {"command": 'git commit -m "Try a first wording"'}, "no", failed=True)
    commit(session, "Add a tare butten")
    commit(session, "Add a tare button", "--amend")
    session.reply("Committed.")

    assert (seen().title, seen().work.commits) == ("Add a tare button", ["Add a tare button"])


def test_a_pull_request_sums_up_its_commits(session, seen):
    session.prompt("ship it")
    commit(session, "Extract the weighing loop")
    session.tool("Bash", {"command": 'gh pr create --title "Add a tare button" --body "Why."'})
    session.reply("Opened.")

    assert told(seen()) == ("Opened pull request: Add a tare button", "pull request", "feature")
    assert seen().work.commits == ["Extract the weighing loop"]


@pytest.mark.parametrize(
    ("reply", "state"), [("All tests pass.", "Implemented"), ("Now let me edit it:", "Worked on")]
)
def test_an_approved_plan_says_how_far_it_got(session, seen, reply, state):
    session.turn(f"Implement the following plan:\n\n{PLAN}", reply, "scale.py")

    assert told(seen()) == (f"{state} plan: Fix the rounding of crate weights", "plan", "bugfix")


@pytest.mark.parametrize("is_drafted", [False, True])
def test_a_plan_that_was_only_proposed_says_so(session, seen, is_drafted):
    session.prompt("the weights are off")
    if is_drafted:
        session.tool("Write", {"file_path": "/gone/.claude/plans/a.md", "content": PLAN})
    else:
        session.tool("ExitPlanMode", {"plan": PLAN}, "Not now", failed=True)
    session.reply("Stopping here.")

    assert told(seen()) == ("Proposed plan: Fix the rounding of crate weights", "plan", "discovery")


def test_a_finished_todo_names_a_turn_whose_reply_says_nothing(session, seen):
    def todos(*states):
        steps = zip(("Sketch the tray", "Add a tare button", "Label it"), states, strict=True)
        session.tool("TodoWrite", {"todos": [{"content": a, "status": b} for a, b in steps]})

    session.prompt("continue")
    todos("completed", "in_progress", "pending")
    edit(session, "scale.py")
    todos("completed", "completed", "pending")
    session.reply("Done.")

    found = seen()

    assert told(found) == ("Completed: Add a tare button", "todo", "feature")
    assert found.work.done_steps == ["Sketch the tray", "Add a tare button"]
    assert found.work.open_steps == ["Label it"]


def test_numbered_tasks_are_todos_too(session, seen):
    session.prompt("go on")
    for number, subject in enumerate(("Add a tare button", "Label the tray"), 1):
        session.tool("TaskCreate", {"subject": subject}, f"Task #{number} created successfully")
    edit(session, "scale.py")
    session.tool("TaskUpdate", {"taskId": "1", "status": "completed"}, "Updated task #1 status")
    session.reply("Done.")

    work = seen().work

    assert (work.done_steps, work.open_steps) == (["Add a tare button"], ["Label the tray"])


@pytest.mark.parametrize(
    ("prompt", "reply", "title"),
    [
        (
            "Review commit 1a2b3c4. Focus on locking.",
            "1. High: the scale's lock is never released.\n2. Low: stale docstring.",
            "Review of commit 1a2b3c4 found: the scale's lock is never released (+1 more)",
        ),
        ("Review commit 1a2b3c4.", "No findings.", "Review of commit 1a2b3c4 found no issues"),
        (
            "rename the scale",
            "Quick question before I rename — should the tray module move too?",
            "Asked: should the tray module move too?",
        ),
        (
            "why is the packing line slow?",
            "It reopens the serial port for every crate.",
            'Answered "why is the packing line slow": It reopens the serial port for every crate',
        ),
    ],
)
def test_a_turn_that_only_looked_says_what_it_found(session, seen, prompt, reply, title):
    session.prompt(prompt)
    session.tool("Read", {"file_path": f"{session.cwd}/scale.py"})
    session.tool("Bash", {"command": "git merge-base main HEAD"})
    session.reply(reply)

    assert told(seen()) == (title, "reply", "discovery")


@pytest.mark.parametrize(
    ("prompt", "reply", "title"),
    [
        ("Sorry, I mistyped, continue", "Let me check.", "Changed scale.py"),
        ("yes do it", "I'll cache the serial port.", "Changed scale.py to cache the serial port"),
        ("make the tray wider", "Done.", 'Changed scale.py for "make the tray wider"'),
    ],
)
def test_without_an_outcome_the_title_says_what_the_tools_did(session, seen, prompt, reply, title):
    session.turn(prompt, reply, "scale.py")

    assert told(seen())[:2] == (title, "tools")


def test_an_edited_exchange_takes_its_words_out_of_the_title(palace, session, seen):
    session.turn(f"Implement the following plan:\n\n{PLAN}", "Fixed the rounding.", "scale.py")
    assert "rounding" in seen().title
    (exchange,) = (drawer for drawer in palace.drawers() if drawer.kind == "exchange")

    palace.edit(exchange.id, "User: Tidy the scale")

    assert "rounding" not in repr(seen())
    assert seen().work.title_from is None


@pytest.mark.parametrize(
    ("failed", "reply"),
    [
        (True, "The hook wants sorted imports. Let me fix those."),
        (False, "The commit was blocked."),
    ],
)
def test_a_commit_that_git_refused_is_not_told_as_made(session, seen, failed, reply):
    session.prompt("commit this")
    session.tool("Bash", {"command": 'git commit -m "Round light crates up"'}, "", failed=failed)
    session.reply(reply)
    assert seen().title == "Tried to commit, and git failed: Round light crates up"


def titled(request, reply, *, earlier=(), changed=(), finished=()):
    words = Words(request, reply, earlier, plan="")
    work = Work(
        request=request,
        files_changed=list(changed),
        files_read=[],
        commands=[],
        looked_up=[],
        open_steps=None,
        conclusion=reply,
    )
    return title_of(words, work, [], acted=bool(changed), finished=finished).text


def test_several_finished_todos_are_listed():
    steps = [
        "Add a tare button",
        "Label the tray",
        "Round to grams",
        "Log weights",
        "Run the tests",
    ]

    assert titled("go on", "Done.", changed=["scale.py"], finished=steps) == (
        "Completed: Add a tare button; Label the tray; Round to grams (+1 more step)"
    )


@pytest.mark.parametrize(
    "reply", ["Now let me run the tests.", "The line now does both halves well."]
)
def test_what_the_agent_set_out_to_do_stands_in_for_a_vague_reply(reply):
    earlier = ["I'm replacing the serial driver with a cached USB connection.", "I'll patch that."]

    assert titled("yes do it", reply, earlier=earlier, changed=["scale.py"]) == (
        "Changed scale.py, replacing the serial driver with a cached USB connection"
    )


def test_an_answer_comes_with_the_sentence_that_it_answers():
    request = "Yesterday's demo went badly for the visitors. Could the belt weigh moving crates?"

    assert titled(request, "Only below normal walking speed.") == (
        'Answered "Could the belt weigh moving crates": Only below normal walking speed'
    )
