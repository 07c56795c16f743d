import subprocess
import sys
import unicodedata
from datetime import UTC, datetime
from pathlib import Path

import pytest

from palacelog import Palace
from palacelog.text.paths import matches_folder
from tests.hook_support import Session
from tests.support import bytes_of, lines, write


@pytest.fixture
def at(configure):
    """Gives the folder of a project. `vault` and `safe` are confidential, `clients/*` excluded."""
    configure(exclude_projects=["~/clients/*"], confidential_wings=["vault", "safe"])
    for name in ("kiln", "shop", "vault", "safe", "clients/acme"):
        write(Path.home() / name, {"pyproject.toml": "[project]", "src/main.py": "pass"})
    return lambda name: (Path.home() / name).as_posix()


@pytest.fixture(params=["hooks", "hooks and checkpoint", "mine", "backfill"])
def way(request):
    return request.param


@pytest.fixture
def begin(at, way, tmp_path):
    def begin(name):
        session = Session(tmp_path, cwd=at(name))
        session.is_hooked = way.startswith("hooks")
        return session

    return begin


@pytest.fixture
def finish(way):
    def finish(session):
        with Palace() as palace:
            if way == "mine":
                palace.mine(session.transcript, mode="convos")
            elif way == "backfill":
                palace.backfill([session.transcript])
            elif way == "hooks and checkpoint":
                session.fire("PreCompact")
            palace.wings()
            return bytes_of(palace.path).lower()

    return finish


def filed(inside=None):
    """The wing of each prompt that can be read inside a folder."""
    with Palace(inside=inside) as palace:
        exchanges = [drawer for drawer in palace.drawers() if drawer.kind == "exchange"]
    return {drawer.text.split()[1]: drawer.wing for drawer in exchanges}


def mine(session, **options):
    with Palace() as palace:
        return palace.mine(session.transcript, mode="convos", **options)


def entitle(session, title):
    with session.transcript.open("a", encoding="utf-8") as file:
        file.write(lines([{"type": "ai-title", "sessionId": session.id, "aiTitle": title}]))


@pytest.fixture
def two_projects(at, tmp_path):
    session = Session(tmp_path, cwd=at("kiln"))
    session.is_hooked = False
    session.turn("Damper", "I fixed the damper in the flue.", "flue.py")
    session.cwd = at("shop")
    session.turn("Basket", "I fixed the basket in the cart.", "cart.py")
    return session


def test_a_turn_goes_where_its_work_was_done_with_paths_from_there(at, begin, finish):
    session = begin("kiln")
    session.turn("Damper", "Done.", "flue.py")
    session.prompt("Basket")
    session.tool("Edit", {"file_path": at("shop/src/cart.py")})
    session.reply("Done.")
    finish(session)

    assert filed() == {"Damper": "kiln", "Basket": "shop"}
    with Palace() as palace:
        changed = {each.wing: each.work.files_changed for each in palace.drawers() if each.work}
    assert changed == {"kiln": ["flue.py"], "shop": ["src/cart.py"]}


@pytest.mark.parametrize("visited", ["", "kiln/src", "kiln/gone", ".cache/tool", "/tmp"])
def test_a_turn_that_visits_a_mere_folder_stays_with_its_session(at, begin, finish, visited):
    session = begin("kiln")
    session.turn("First", "Done.")
    session.cwd = at(visited)
    session.prompt("Second")
    session.tool("Read", {"file_path": at("shop/src/main.py")})
    session.tool("Write", {"file_path": f"{session.cwd}/scratch.py"})
    session.reply("Done.")
    finish(session)

    assert filed() == {"First": "kiln", "Second": "kiln"}


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Read", {"file_path": "../clients/acme/src/main.py"}),
        ("Edit", {"file_path": "~/clients/acme/new.py"}),
        ("Grep", {"pattern": "price", "path": "../clients/acme"}),
        ("Bash", {"command": 'git -C "$HOME/clients/acme" log'}),
        ("Bash", {"command": "bash -c 'cd ../clients/acme && make'"}),
        ("exec_command", {"cmd": "make", "workdir": "../clients/acme"}),
    ],
)
def test_nothing_is_stored_of_a_turn_once_it_touches_an_excluded_project(
    begin, finish, way, tool, given
):
    session = begin("kiln")
    session.prompt("Opening")
    session.tool(tool, given, "zzresult")
    session.tool("Bash", {"command": "make zzlater"})
    session.reply("zzretold")
    session.turn("Next", "Done.")
    entitle(session, "zztitle")
    stored = finish(session)

    words = (b"zzresult", b"zzlater", b"zzretold", b"zztitle", b"clients/acme")
    assert [word for word in words if word in stored] == []
    assert set(filed()) == ({"Opening", "Next"} if way.startswith("hooks") else {"Next"})


def test_a_session_that_begins_in_an_excluded_project_keeps_what_follows(at, begin, finish):
    session = begin("clients/acme")
    session.prompt("zzasked")
    session.cwd = at("kiln")
    session.reply("zzretold")
    session.turn("Damper", "Done.")
    stored = finish(session)

    assert [word for word in (b"zzasked", b"zzretold", b"clients/acme") if word in stored] == []
    assert filed() == {"Damper": "kiln"}


def test_a_turn_that_reads_a_confidential_file_goes_there_whole(at, begin, finish):
    session = begin("kiln")
    session.prompt("Compare")
    session.tool("Read", {"file_path": at("vault/src/main.py")})
    session.tool("Edit", {"file_path": at("kiln/flue.py")})
    session.reply("Done.")
    session.turn("Damper", "Done.")
    entitle(session, "zztitle")

    assert b"zztitle" not in finish(session)
    assert filed(at("kiln")) == {"Damper": "kiln"}
    assert filed(at("vault")) == {"Compare": "vault", "Damper": "kiln"}


def test_a_session_that_leaves_a_confidential_project_takes_nothing_along(at, begin, finish):
    session = begin("vault")
    session.turn("Price", "Done.")
    session.cwd = at("kiln")
    session.turn("Damper", "Done.")
    entitle(session, "zztitle")
    finish(session)

    assert filed(at("kiln")) == {"Damper": "kiln"}
    with Palace(inside=at("kiln")) as palace:
        assert "zztitle" not in repr((palace.drawers(), palace.sessions()))


def test_a_turn_in_two_confidential_projects_is_told_to_neither(at, begin, finish):
    session = begin("vault")
    session.prompt("Compare")
    session.tool("Read", {"file_path": at("safe/src/main.py")})
    session.reply("zzretold")
    session.turn("Price", "Done.")

    assert b"zzretold" not in finish(session)


def test_a_checkpoint_obeys_what_only_a_hook_saw(at, tmp_path):
    session = Session(tmp_path, cwd=at("kiln"))
    session.prompt("Delegate")
    read = {"file_path": at("clients/acme/src/main.py")}
    session.fire("PostToolUse", tool_name="Read", tool_input=read, tool_use_id="of-a-subagent")
    session.reply("zzretold")
    now = datetime.now(UTC).isoformat()
    text = session.transcript.read_text().replace("2026-01-05T10:00:02Z", now)
    session.transcript.write_text(text)
    session.fire("PreCompact")

    with Palace() as palace:
        assert b"zzretold" not in bytes_of(palace.path)


def test_a_subagent_follows_the_turn_that_started_it(at, tmp_path):
    parent = Session(tmp_path, cwd=at("kiln"))
    parent.is_hooked = False
    parent.prompt("Look")
    parent.tool("Read", {"file_path": at("clients/acme/src/main.py")})
    line = {
        "type": "user",
        "sessionId": parent.id,
        "isSidechain": True,
        "agentId": "a1",
        "cwd": at("kiln"),
        "timestamp": "2026-01-05T10:00:04Z",
        "message": {"role": "user", "content": "zzbrief"},
    }
    write(tmp_path, {"s1/subagents/agent-a1.jsonl": lines([line])})

    with Palace() as palace:
        palace.mine(tmp_path, mode="convos")
        assert b"zzbrief" not in bytes_of(palace.path)


def test_a_stated_wing_takes_all_turns_but_the_confidential_and_lasts(at, two_projects):
    for name, prompt in (("vault", "Price"), ("clients/acme", "Merger")):
        two_projects.cwd = at(name)
        two_projects.turn(prompt, "Done.")

    report = mine(two_projects, wing="all")

    assert filed(at("vault")) == {"Damper": "all", "Basket": "all", "Price": "vault"}
    assert report.ignored == {"a turn in an excluded project": 1}
    assert mine(two_projects, wing="all").events == 0
    assert mine(two_projects).messages == 0


def test_mining_again_refiles_a_turn_and_keeps_its_id(at, two_projects):
    moved = two_projects.transcript.read_text()
    two_projects.transcript.write_text(moved.replace(at("shop"), at("kiln")))
    mine(two_projects)
    with Palace() as palace:
        before = {drawer.id for drawer in palace.drawers("kiln")}
        two_projects.transcript.write_text(moved)
        mine(two_projects)
        assert {drawer.id for drawer in palace.drawers()} == before
    assert filed() == {"Damper": "kiln", "Basket": "shop"}
    assert mine(two_projects).events == 0


def test_a_wing_is_told_only_its_own_turns_of_a_session(at, two_projects, tmp_path):
    mine(two_projects)
    for name, own, other in (("kiln", "damper", "basket"), ("shop", "basket", "damper")):
        with Palace() as palace:
            told = (Session(tmp_path, "s2", at(name)).context(), repr(palace.sessions(name)))
        assert all(own in text and other not in text for text in told)


@pytest.mark.parametrize(("wing", "kept"), [("kiln", "Basket"), ("shop", "Damper")])
def test_purging_a_wing_takes_its_turns_and_no_others(two_projects, wing, kept):
    entitle(two_projects, "The flue")
    mine(two_projects)
    with Palace() as palace:
        palace.purge(wing=wing)
        mine(two_projects)
        assert list(filed()) == [kept]
        assert {"kiln": b"flue", "shop": b"the cart"}[wing] not in bytes_of(palace.path)


@pytest.mark.parametrize(("wing", "other"), [("kiln", b"asket"), ("shop", b"amper")])
def test_a_limited_remote_gets_the_turns_of_its_wing(two_projects, tmp_path_factory, wing, other):
    remote, second = tmp_path_factory.mktemp("remote"), tmp_path_factory.mktemp("second")
    mine(two_projects)
    with Palace() as palace, Palace(second) as replica:
        palace.replicate(remote, wing, apply=True)
        replica.replicate(remote, apply=True)
        ours, theirs = palace.drawers(wing), replica.drawers()
        assert [(each.id, each.text) for each in theirs] == [(each.id, each.text) for each in ours]
        assert other not in bytes_of(second)


def test_codex_turns_go_by_their_own_context(at, tmp_path):
    records = [{"type": "session_meta", "payload": {"id": "c1", "cwd": at("kiln")}}]
    for name, prompt in (("kiln", "Damper"), ("clients/acme", "Merger"), ("shop", "Basket")):
        records += [
            {"type": "turn_context", "payload": {"cwd": at(name)}},
            {"type": "event_msg", "payload": {"type": "user_message", "message": prompt}},
            {"type": "event_msg", "payload": {"type": "agent_message", "message": "Done."}},
        ]
    with Palace() as palace:
        palace.mine(write(tmp_path, {"rollout.jsonl": lines(records)}), mode="convos")
    assert filed() == {"Damper": "kiln", "Basket": "shop"}


def test_turns_from_another_machine_go_by_their_paths(at, tmp_path):
    session = Session(tmp_path, cwd="/Users/kai/code/loom")
    session.is_hooked = False
    for folder in ("code/loom", "code/loom/web", "code/mill", "code", "code/vault/web"):
        session.cwd = f"/Users/kai/{folder}"
        session.turn(folder, "Done.", "main.py")
    assert mine(session).wings == {"loom": 1, "mill": 1, "vault": 1}


@pytest.mark.parametrize("folder", ["vault/src", "named-otherwise"])
def test_what_is_saved_inside_a_confidential_project_stays_there(at, folder):
    write(Path(at("named-otherwise")), {"palacelog.yaml": "wing: vault"})
    with Palace(inside=at(folder)) as palace:
        assert palace.save("The price is 4M").wing == "vault"
        assert palace.write_diary("reviewer", "The price is 5M").wing == "vault"
        palace.graph.add_triple("Deal", "costs", "6M")
        assert palace.save("Tabs, not spaces", wing="style").wing == "style"
    with Palace(inside=at(folder)) as palace:
        assert (len(palace.drawers()), len(palace.graph.query_entity("Deal"))) == (3, 1)
    with Palace(inside=at("kiln")) as palace:
        assert palace.save("Fire on Fridays").wing == "general"
        assert set(palace.wings()) == {"style", "general"}
        assert "6M" not in repr(palace.graph.timeline())


@pytest.mark.parametrize(
    ("folder", "glob"),
    [
        ("/gone/Clients/Acme/src", "/gone/clients/*"),
        (r"c:\work\ACME\src", r"C:\Work\acme"),
        (unicodedata.normalize("NFD", "/gone/café/app"), "/gone/café"),
        ("/gone/Secret-Plan", "secret-*"),
        ("/gone/blog/../clients/acme", "/gone/clients/*"),
    ],
)
def test_an_exclusion_matches_any_spelling_of_its_folder(folder, glob):
    assert matches_folder(folder, [glob])
    assert not matches_folder("/gone/blog", [glob])


@pytest.mark.parametrize("path", ["/c/clients/acme/a.md", r"\\?\C:\clients\acme\a.md"])
def test_an_exclusion_covers_what_git_bash_and_long_paths_name(configure, tmp_path, path):
    configure(exclude_projects=["C:/clients/*"])
    session = Session(tmp_path, cwd=r"C:\code\kiln")
    session.is_hooked = False
    session.turn("Glaze the pots", "Done.")
    session.prompt("Compare the prices")
    session.tool("Read", {"file_path": path}, "4M")
    session.reply("They pay 4M.")
    with Palace() as palace:
        palace.mine(session.transcript, mode="convos")
        assert palace.wings() == {"kiln": 1}
        assert b"They pay" not in bytes_of(palace.path)


def test_a_windows_project_is_one_however_its_path_is_spelt(configure, tmp_path):
    session = Session(tmp_path, cwd=r"c:\code\kiln")
    session.prompt("Glaze the pots")
    session.cwd = r"C:\Code\Kiln\glazes"
    session.tool("Edit", {"file_path": r"C:\Code\Kiln\glazes\blue.py"})
    session.reply("Done.")
    with Palace() as palace:
        palace.mine(session.transcript, mode="convos")
        assert set(palace.wings()) == {"kiln"}
        (observation,) = (each for each in palace.drawers() if each.kind == "observation")
    assert " glazes/blue.py" in observation.text


def test_an_exclusion_spares_a_folder_that_the_disk_tells_apart(tmp_path):
    for name in ("clients", "Clients"):
        (tmp_path / name / "acme").mkdir(parents=True, exist_ok=True)
    is_one_folder = (tmp_path / "clients").samefile(tmp_path / "Clients")
    assert matches_folder(f"{tmp_path}/Clients/acme", [f"{tmp_path}/clients/*"]) == is_one_folder


def test_a_hook_in_a_folder_that_its_turn_has_seen_does_not_look_for_the_project(at, tmp_path):
    session = Session(tmp_path, cwd=at("kiln"))
    with Palace() as palace:
        palace.save("A ledger exists")
    session.prompt("Damper")
    script = (
        "import sys; from palacelog.hooks.run import run\n"
        "run(['claude-code'], sys.stdin.buffer.read()); print(*sys.modules)"
    )
    call = session.data("PostToolUse", tool_name="Edit", tool_input={"file_path": "flue.py"})
    loaded = subprocess.check_output([sys.executable, "-c", script], input=call).split()
    assert b"palacelog.services.gate_in" in loaded
    assert b"palacelog.services.projects" not in loaded
