"""Whatever a release offered is still offered. Additions pass.

At a release, `make surface` adds what is new to public-surface.txt. It never drops an item.
"""

import os
import re

import pytest

from tests.compatibility import declared, observed
from tests.compatibility.listing import LIST, breaks, parse, render
from tests.stand_in import standing_in

FEED = {"name": "team", "service": "slack", "variable": "WEBHOOK"}


def unexercised(surface):
    """The commands, tools and routes of which no result was seen."""
    patterns = {
        r"cli palacelog (.+) \(--json\)": "json {}",
        r"(mcp \w+ \w+)": "{}",
        r"(http \w+ /api/\S+)": "{}",
    }
    owners = [
        owner.format(found[1])
        for name in surface
        for pattern, owner in patterns.items()
        if (found := re.fullmatch(pattern, name))
    ]
    return [name for name in owners if not {f"{name} $", f"{name} text"} & set(surface)]


def test_all_that_was_released_is_still_there(cli, configure, palace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = {
        **dict(declared.python(palace)),
        **dict(declared.commands()),
        **dict(declared.settings()),
        **dict(declared.variables()),
        **dict(declared.routes()),
        **dict(declared.entry_points()),
    }
    released = parse(LIST.read_text(encoding="utf-8"))
    values = observed.fill(palace, tmp_path)
    with standing_in(lambda _: {}) as server:
        monkeypatch.setenv("WEBHOOK", f"{server.url}/team")
        configure(feeds=[FEED], summary_model=f"{server.url}/v1#small")
        current = known | dict(observed.hosts(cli)) | dict(observed.commands(cli, values, known))
    configure()
    monkeypatch.delenv("PALACELOG_WORKER")
    current |= dict(observed.worker(cli, palace, values, known))

    found = breaks(released, current)
    assert not found, "\n".join(["users' scripts would break:", *found])
    if os.environ.get("PALACELOG_TEST_RECORD_SURFACE"):
        assert unexercised(current) == [], "call each of these in observed.py"
        LIST.write_text(render(current), encoding="utf-8")  # With no break, it holds all the old.


RELEASED = "f\nf (a) | position=1 | required\nf (b) | default=1 | optional\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("f (b) | default=1 | optional\n", "", ["f (b) is gone"]),
        ("position=1", "position=2", ["f (a) has lost: position=1"]),
        ("default=1", "default=2", ["f (b) has lost: default=1"]),
        ("default=1 | optional", "required", ["f (b) has lost: default=1, optional"]),
        ("f\n", "f\nf (c) | required\n", ["f (c) is new and required"]),
        ("f\n", "f\nf (c) | optional\n", []),
        ("f\n", "f\ng\ng (a) | required\n", []),
        ("required", "optional", []),
    ],
)
def test_a_loss_or_a_new_requirement_is_a_break_and_an_addition_is_not(old, new, expected):
    assert breaks(parse(RELEASED), parse(RELEASED.replace(old, new))) == expected
