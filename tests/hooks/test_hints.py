"""A file or an error brings what an earlier session learned of it."""

import json
import subprocess
import sys
from itertools import count

import pytest

from palacelog import Palace
from palacelog.text.labels import count_tokens
from tests.hook_support import HOOK, Session
from tests.support import git, repository, write

CAUSE = "The root cause was that `round_price` truncated half cents before the basket summed them."
ERROR = "Exit code 1\nOperationalError: unable to open database file /var/{}/orders.db"
DIAGNOSIS = (
    "The problem is that `open_store` resolves its folder at import time, "
    "before dotenv loads the data directory."
)


class Shop:
    """A project, and the sessions in it."""

    def __init__(self, folder):
        self.folder, self._numbers = folder, count(1)
        self.root = repository(folder / "orchard", {"prices.py": "", "store.py": ""})

    def session(self, prompt="Tidy the module up", cwd=None):
        session = Session(self.folder, f"s{next(self._numbers)}", cwd or self.root)
        session.prompt(prompt)
        return session

    def fix(self, path="prices.py", cause=CAUSE):
        session = self.session(f"The totals that {path} gives are off")
        session.tool("Edit", {"file_path": f"{self.root}/{path}"})
        session.reply(f"Fixed the totals. {cause}")
        return session

    def prepare(self):
        with Palace(inside=self.root) as palace:
            palace.start_up()


@pytest.fixture
def shop(palace, configure, tmp_path):
    configure(hints="on")
    palace.resume()
    return Shop(tmp_path)


@pytest.fixture
def fixed(shop):
    session = shop.fix()
    shop.prepare()
    return session


def hint_of(answer):
    """Nothing else is in the answer, so it blocks no tool and decides no permission."""
    if not answer:
        return ""
    (output,) = answer.values()
    assert output.keys() == {"hookEventName", "additionalContext"}
    return output["additionalContext"]


def opened(session, path="prices.py", tool="Read", given=None, **more):
    session.count += 1
    given = {"file_path": f"{session.cwd}/{path}", **(given or {})}
    call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"call_{session.count}"}
    return hint_of(session.fire("PostToolUse", **call, tool_response={}, **more))


def failed(session, error):
    session.count += 1
    call = {"tool_input": {"command": "make serve"}, "tool_use_id": f"call_{session.count}"}
    return hint_of(session.fire("PostToolUseFailure", tool_name="Bash", **call, error=error))


def id_in(hint):
    return hint.split("\n")[1].rpartition("[")[2].rstrip("]")


def test_a_file_brings_the_cause_of_its_fix_with_an_id(palace, shop, fixed):
    hint = opened(shop.session())
    assert "truncated half cents" in hint
    assert hint.startswith("[palacelog memory begins")
    assert count_tokens(hint) <= 100
    assert CAUSE in palace.drawer(id_in(hint)).text


def test_a_subject_is_hinted_once_in_each_session(shop, fixed):
    first, second = shop.session(), shop.session()
    assert opened(first)
    assert not opened(first, tool="Edit")
    assert opened(second, tool="Edit")


def test_other_files_and_the_session_that_made_the_fix_get_none(shop, fixed):
    assert not opened(shop.session(), "store.py")
    assert not opened(shop.session(), "legacy/prices.py")
    assert not opened(fixed)


def test_a_subagent_does_not_spend_the_hint(shop, fixed):
    session = shop.session()
    assert not opened(session, agent_id="a1")
    assert opened(session)


def test_a_session_has_a_budget(shop, configure):
    configure(hints="on", hints_per_session=2)
    names = ("pears", "plums", "figs")
    for name in names:
        shop.fix(f"{name}.py", CAUSE.replace("round_price", f"round_{name}"))
    shop.prepare()
    session = shop.session()
    assert [bool(opened(session, f"{name}.py")) for name in names] == [True, True, False]


def test_the_setting_turns_them_off_and_their_files_go(palace, shop, fixed, configure):
    configure(hints="off")
    assert not opened(shop.session())
    shop.prepare()
    assert not list(palace.path.glob("derived/hints-*"))


def test_an_error_brings_its_cause_whatever_its_paths(shop):
    session = shop.session("Start the server")
    session.tool("Bash", {"command": "make serve"}, ERROR.format("a"), failed=True)
    session.tool("Edit", {"file_path": f"{shop.root}/store.py"})
    session.tool("Bash", {"command": "make serve"}, "listening")
    session.write("assistant", {"type": "text", "text": "The server runs."})
    shop.prepare()
    assert not failed(shop.session(), ERROR.format("b"))  # Nobody said why.

    session = shop.session("Start the server")
    session.tool("Bash", {"command": "make serve"}, ERROR.format("a"), failed=True)
    session.write("assistant", {"type": "text", "text": DIAGNOSIS})
    session.tool("Edit", {"file_path": f"{shop.root}/store.py"})
    session.tool("Bash", {"command": "make serve"}, "listening")
    session.reply("The server runs.")
    session.fire("PreCompact")

    later = shop.session()
    assert not failed(later, "Exit code 1\nTypeError: unsupported operand for division")
    assert "resolves its folder" in failed(later, ERROR.format("b"))
    assert not failed(later, ERROR.format("c"))


def test_a_commits_message_gives_one_too(palace, shop):
    write(shop.root, {"prices.py": "CENTS = 100\n"})
    git(shop.root, "commit", "-am", f"Fix the totals of baskets\n\n{CAUSE}")
    palace.mine(shop.root, mode="git")
    shop.prepare()
    assert "truncated half cents" in opened(shop.session())


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda palace, id: palace.forget(id),
        lambda palace, id: palace.forget(session="s1"),
        lambda palace, id: palace.purge(id),
        lambda palace, id: palace.purge(match="truncated half cents"),
        lambda palace, id: palace.supersede(id, text="Prices are decimals, and never rounded."),
        lambda palace, id: palace.edit(id, "Fixed the totals."),
        lambda palace, id: palace.move(id, wing="elsewhere"),
    ],
    ids=["forget", "forget session", "purge", "purge match", "supersede", "edit", "move"],
)
def test_what_is_withdrawn_is_not_hinted_from_that_moment(palace, shop, fixed, withdraw):
    withdraw(palace, id_in(opened(shop.session())))
    assert not opened(shop.session())
    shop.prepare()
    assert not opened(shop.session())


def test_a_purge_leaves_no_hint_on_the_disk(palace, shop, fixed):
    assert opened(shop.session())
    palace.purge(match="truncated half cents")
    files = [path for path in palace.path.rglob("*") if path.is_file()]
    assert [path for path in files if b"truncated half" in path.read_bytes()] == []


def test_an_undone_forget_brings_it_back(palace, shop, fixed):
    palace.forget(session="s1")
    shop.prepare()
    palace.undo()
    shop.prepare()
    assert opened(shop.session())


def test_a_paused_or_excluded_session_gets_none(palace, shop, fixed, configure):
    palace.pause()
    assert not opened(shop.session())
    palace.resume()
    configure(hints="on", exclude_projects=["orchard"])
    assert not opened(shop.session())


def test_a_confidential_wing_hints_only_inside_its_project(palace, shop, configure, tmp_path):
    configure(hints="on", confidential_wings=["orchard"])
    shop.fix()
    shop.prepare()
    namesake = repository(tmp_path / "downloads" / "orchard", {"prices.py": "other"})
    assert not opened(shop.session(cwd=namesake))
    assert not opened(shop.session(cwd="/gone/orchard"))
    assert not opened(shop.session(cwd=namesake), "../../orchard/prices.py")
    assert opened(shop.session())


def test_a_damaged_file_gives_none_and_is_made_again(palace, shop, fixed):
    (path,) = palace.path.glob("derived/hints-*")
    path.write_bytes(b"\xff{")
    assert not opened(shop.session())
    shop.prepare()
    assert opened(shop.session())


def test_hooks_side_by_side_give_one_hint_and_load_no_projection(shop, fixed):
    session, given = shop.session(), {"file_path": f"{shop.root}/prices.py"}
    command = [sys.executable, "-X", "importtime", *HOOK[1:], "claude-code"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    hooks = [subprocess.Popen(command, **pipes) for _ in range(2)]
    for id, hook in zip("ab", hooks, strict=True):
        hook.stdin.write(
            session.data("PostToolUse", tool_name="Read", tool_input=given, tool_use_id=id)
        )
        hook.stdin.flush()
    outputs = [hook.communicate() for hook in hooks]
    assert sorted(bool(hint_of(json.loads(out))) for out, _ in outputs) == [False, True]
    assert not any(b"sqlalchemy" in imported for _, imported in outputs)
