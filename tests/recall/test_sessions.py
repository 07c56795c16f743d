PLAN = "Implement the following plan:\n\n# Plan: Export the firing log as CSV\n\nWrite rows."


def test_a_request_and_the_turns_that_continue_it_are_one_piece_of_work(day, cli):
    session = day("csv").turn("Can the firing log be exported?", "It needs a CSV writer. Shall I?")
    session.turn("yes do it", "Done.", "export.py")
    session.turn("commit", "Committed.", commit="Export the firing log as CSV")
    session.turn("Rename the damper setting", "Renamed the damper setting to vent_angle.", "a.py")

    summary = session.mine().summary

    first, second = summary.work
    assert (first.request, len(first.ids)) == ("Can the firing log be exported?", 3)
    assert (first.outcome, first.kind, first.branch) == (summary.title, "change", "csv")
    assert summary.completed == ["Export the firing log as CSV", second.outcome]
    assert f"Export the firing log as CSV [{first.id}]" in cli("sessions").out
    assert "on csv" in cli("sessions").out


def test_each_commit_of_a_series_is_its_own_piece(day):
    session = day().turn("Work through the list", "Done.", "a.py", commit="Add the cone chart")
    session.turn("continue", "Done.", "b.py", commit="Validate glaze recipes on load")
    assert session.mine().summary.completed == [
        "Add the cone chart",
        "Validate glaze recipes on load",
    ]


def test_a_plan_is_named_by_its_heading(day):
    summary = day().turn(PLAN, "All done.", "export.py").mine().summary
    assert summary.request == "Export the firing log as CSV"
    assert summary.title.endswith("Export the firing log as CSV")


def test_a_slash_command_is_never_a_title(day):
    assert day().turn("/tidy", None).mine().summary.title == "Unanswered: /tidy"


def test_a_question_completes_nothing_and_its_answer_is_learned(day):
    answer = "The thermocouple driver rounds every reading down to whole degrees."
    summary = day().turn("Why are the readings too low?", answer).mine().summary
    assert (summary.completed, summary.learned) == ([], [answer.rstrip(".")])


def test_a_remark_on_the_moment_is_not_learned(day):
    reply = "You are on main, with no untracked glaze files left in the checkout."
    assert day().turn("Where are we?", reply).mine().summary.learned == []


def test_the_cause_that_a_fix_names_is_learned(day):
    reply = "Fixed the cooling timer.\n\n**Root cause**: a scheduler compared local time with UTC."
    summary = day().turn("The timer is off", reply, "timer.py").mine().summary
    assert summary.learned == ["Cause: a scheduler compared local time with UTC"]


def test_a_long_session_is_told_by_its_weightiest_work(day):
    files = [f"glaze/{n}.py" for n in range(9)]
    session = day().turn("Build the calculator", "Done.", *files, commit="Add a glaze calculator")
    for name in "margin colour border padding shadow spacing cursor outline".split():
        session.turn(f"Change the {name}", "Done.", f"{name}.css")
    summary = session.mine().summary
    assert summary.title == summary.completed[0] == "Add a glaze calculator"
    assert (len(summary.completed), len(summary.work)) == (6, 9)


def test_the_hosts_title_gives_way_when_the_session_left_it_behind(day):
    session = day().record(type="ai-title", aiTitle="Inspect the remote")
    session.turn("Inspect the remote", "Nothing new.")
    assert session.mine().summary.title == "Inspect the remote"
    session.turn("Chart the cones", "Done.", "a.py", "b.py", commit="Add the cone chart")
    session.turn("Check recipes", "Done.", "c.py", commit="Validate glaze recipes on load")
    assert session.mine().summary.title == "Add the cone chart"


def test_a_recap_is_given_without_its_next_step_until_more_is_changed(day):
    session = day().turn("Chart the cones", "Done.", "a.py")
    session.recap("We charted the cones. Next: commit it.")
    assert session.mine().summary.recap == "We charted the cones."
    assert session.turn("Drop the chart", "Done.", "a.py").mine().summary.recap is None


def test_replaced_work_is_not_completed(day, palace):
    session = day().turn("Chart the cones", "Done.", "a.py", commit="Add the cone chart").mine()
    palace.supersede(session.summary.work[0].id, text="Cones are listed in a table.")
    assert session.summary.completed == []
