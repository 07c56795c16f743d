import pytest

from palacelog.text.git_commands import follow_branch, pull_request_branch


@pytest.mark.parametrize(
    ("commands", "branches"),
    [
        (["git commit -m x"], ("main", "main")),
        (["git switch -c a && git commit -m x", "git checkout -b b"], ("a", "b")),
        (["git push --force-with-lease origin fix/a"], ("fix/a", "main")),
        (["git push origin v1.2.0", "git push origin HEAD"], (None, "main")),
        (["git checkout README.md"], (None, None)),
        (["git checkout other -- a.py", "git status"], (None, "main")),
    ],
)
def test_commands_tell_where_work_was_committed_and_where_they_end(commands, branches):
    assert follow_branch(commands, "main") == branches


@pytest.mark.parametrize(
    ("opening", "branch"),
    [
        (["gh pr create --base main --head cones --title T"], "cones"),
        (["git push -u origin cones && gh pr create --fill"], "cones"),
        (["git push -u origin cones", "gh pr create --fill"], "cones"),
        (["gh pr create --fill"], None),
    ],
)
def test_a_pull_request_is_of_the_branch_before_it(opening, branch):
    assert pull_request_branch([*opening, "git checkout -b next", "git commit -m N"]) == branch
