import pytest

from palacelog.text.git_commands import follow_branch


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
