import pytest

from palacelog.text.loose_ends import steps_in


@pytest.mark.parametrize(
    ("reply", "steps"),
    [
        ("Done. Next step: delete the old migrations.", ["Delete the old migrations."]),
        ("**Still open:**\n- Port the CLI\n  - in detail\n- [x] Port the API", ["Port the CLI"]),
        ("The uploader still needs tests.", ["The uploader still needs tests."]),
        ("The next step is to ship the schema.", ["The next step is to ship the schema."]),
    ],
)
def test_what_is_left_to_do_is_a_step(reply, steps):
    assert steps_in(reply) == steps


@pytest.mark.parametrize(
    "reply",
    [
        "Want me to add tests for the uploader?",
        "Next steps:\n- If you want, I can port the CLI\n- You could cache the index",
        "Next: decide whether to keep the flag.",
        "Next step is pushing the branch and opening the PR.",
        "Next steps:\n1. Run the tests\n2. Commit the change",
        "The remaining files were there before.",
        "Next: nothing pending.",
        "Next time the cache will be warm.",
    ],
)
def test_an_offer_a_routine_or_a_remark_is_no_step(reply):
    assert steps_in(reply) == []
