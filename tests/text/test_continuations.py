import pytest

from palacelog.text.continuations import only_continues


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "Continue.",
        "yes do it",
        "Looks good, commit it and push",
        "open a PR?",
        "do 2",
        "1 and 3",
        "B",
        "ok, go ahead with the second option",
        "contnue",
        "/commit",
        "fix them all",
        "thanks!",
    ],
)
def test_a_prompt_without_a_subject_only_continues(prompt: str) -> None:
    assert only_continues(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "fix the export",
        "yes, and add a retry to the uploader",
        "commit only the parser",
        "fix 4711",
        "add a comment",
        "No, don't push",
        "what did you do?",
        "/review",
        "続きのテストを書いて",
        "continue " * 40,
    ],
)
def test_a_prompt_with_a_subject_of_its_own_is_a_request(prompt: str) -> None:
    assert not only_continues(prompt)
