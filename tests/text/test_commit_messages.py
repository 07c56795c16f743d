import pytest

from palacelog.text.commit_messages import makes_commit, proposed_subjects
from palacelog.text.tool_calls import describe_call

BODY = 'Fix the door\n\nIt didn\'t close; "really" (twice) && more.'


def call(command, output=""):
    return describe_call("Bash", {"command": command}, output, failed=False)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("git add . && git commit -am 'Fix it' && git push", "Fix it"),
        ('git -C kiln commit -m "One \\"a\\"" -m Two --message=Three', 'One "a"\n\nTwo\n\nThree'),
        ("git commit -m $'One\\n\\nTwo'", "One\n\nTwo"),
        (f"git commit -m \"$(cat <<'EOF'\n{BODY}\nEOF\n)\" && git log -m", BODY),
        (f"git commit -q -F - <<'END' && git push\n{BODY}\nEND\ngit status", BODY),
        (f"cat <<EOF | git commit -F -\n{BODY}\nEOF", BODY),
        (f"cat > /tmp/m <<'EOF'\n{BODY}\nEOF\ngit commit -F /tmp/m", BODY),
        (f"git commit -m @'\n{BODY}\n'@", BODY),
        (f"gh pr create --title Door --body \"$(cat <<'E'\n{BODY}\nE\n)\"", f"Door\n\n{BODY}"),
        (f"gh pr edit 3 --body-file - <<'E'\n{BODY}\nE", BODY),
        ("echo 'git commit -m no' && python -m pytest", ""),
        ("git commit --amend --no-edit", ""),
        ("# <private>\ngit commit -m Secret # </private>", ""),
    ],
)
def test_the_message_is_taken_from_a_command(command, message):
    assert call(command).message == message


def test_the_message_is_taken_from_a_servers_tool():
    given = {"title": "Door", "body": BODY}
    made = describe_call("mcp__github__create_pull_request", given, "", failed=False)
    assert made.message == f"Door\n\n{BODY}"


def test_the_hash_is_the_one_that_git_printed():
    output = "[INFO] hooks ran\n[main (root-commit) 1a2b3c4] Fix it\n 1 file changed"
    assert call("git commit -m 'Fix it'", output).commits == ("1a2b3c4",)


@pytest.mark.parametrize(
    ("name", "command", "commits"),
    [
        ("Bash", "git add . && git commit --amend --no-edit", True),
        ("Bash", "git -C ../app -c commit.gpgsign=false commit -q", True),
        ("mcp__git__git_commit", "", True),
        ("Bash", "git log -1 && echo last commit", False),
        ("Bash", "git commit-graph write", False),
    ],
)
def test_a_call_commits_with_or_without_a_message(name, command, commits):
    assert makes_commit(name, command) == commits


def test_a_reply_proposes_subjects_only_where_it_speaks_of_committing():
    assert list(proposed_subjects("Commit it as “Retry slow uploads”.")) == ["Retry slow uploads"]
    assert list(proposed_subjects("The button says “Retry slow uploads”.")) == []
