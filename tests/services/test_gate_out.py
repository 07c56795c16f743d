import ast
from pathlib import Path

import pytest

import palacelog
from palacelog import Palace
from palacelog.errors import NotFoundError, UsageError
from tests.support import write

SECRET = "We decided to buy Zebracorp because it is cheap."
MANIFEST = {"pyproject.toml": "[project]"}


@pytest.fixture
def inside(palace, configure, tmp_path):
    """Opens the palace from a folder, with `acme` confidential. It was mined at work/acme."""
    palace.mine(write(tmp_path / "work/acme", MANIFEST | {"notes.md": SECRET}))
    palace.mine(write(tmp_path / "blog", MANIFEST | {"post.md": "Gardens in winter."}))
    opened = []

    def inside(folder):
        configure(confidential_wings=["acme"])
        opened.append(Palace(inside=write(tmp_path / folder, MANIFEST)))
        return opened[-1]

    yield inside
    for each in opened:
        each.close()


@pytest.fixture
def noted(palace, inside):
    """A briefing quotes no project file, so the secret is also saved as a note."""
    palace.save(SECRET, wing="acme")


def all_that_is_read(palace):
    graph, head = palace.graph, palace.status().events
    now = [palace.start_up(), palace.tree(), palace.news(0), graph.stats(), graph.overview()]
    past = [
        (palace.drawers(known_at=n), palace.wake_up(known_at=n), graph.timeline(known_at=n))
        for n in range(1, head + 1)
    ]
    return str([now, past, [palace.diff(n) for n in range(1, head)], palace.watches()]).lower()


def test_only_the_gate_makes_a_scope():
    package, makers, bypassers = Path(palacelog.__file__).parent, set(), set()
    for path in package.rglob("*.py"):
        name = path.relative_to(package).as_posix()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call):
                called = ast.unparse(node.func).rpartition(".")[2]
                sets_hidden = called == "_replace" and "hidden" in [k.arg for k in node.keywords]
                if called in ("Scope", "Hidden") or sets_hidden:
                    makers.add(name)
            elif isinstance(node, ast.alias) and node.name == "EVERYTHING":
                bypassers.add(name)
    assert makers == {"services/gate_out.py", "projections/scope.py"}
    # `wing_sizes` guards renames and syncs, and is never shown.
    assert {name for name in bypassers if not name.startswith("projections/")} == {
        "services/access.py"
    }


def test_facts_and_the_past_are_hidden_with_their_drawer(palace, inside):
    note = palace.save("We switched from Oracle to Zebrabase.", wing="blog")
    palace.graph.add_triple("Kai", "zebra_plan", "Lisbon", source=note.id)
    palace.graph.add_triple("Kai", "likes", "Zebratea")
    palace.graph.add_triple("Kai", "likes", "Zebratea", wing="acme")
    palace.move(note.id, wing="acme")
    outside = inside("blog")
    assert "zebra" not in all_that_is_read(outside)
    assert outside.graph.stats().triples == 0
    with pytest.raises(NotFoundError, match="palacelog bind"):
        outside.history(note.id)
    with pytest.raises(NotFoundError, match="no fact"):
        outside.graph.invalidate("Kai", "likes", "Zebratea")
    assert "zebra_plan" in all_that_is_read(inside("work/acme"))


def test_previews_count_what_they_may_not_show(inside, tmp_path):
    outside = inside("blog")
    write(tmp_path / "work/acme", {"zebra.md": "Zebracorp costs nine million."})
    outside.watch(tmp_path / "work/acme")
    synced, purged = outside.sync(), outside.purge(match="cheap", dry_run=True)
    assert (synced.changes.hidden, purged.hidden, outside.watches()) == (1, 1, [])
    assert "zebra" not in str([synced, purged]).lower()


def test_undo_from_outside_takes_nothing_out_of_the_wing(inside):
    outside = inside("blog")
    outside.move(outside.save("Zebra prices", wing="blog").id, wing="acme")
    preview = outside.undo(dry_run=True)
    assert preview.changes.hidden == 1
    assert "Zebra" not in str(preview)
    with pytest.raises(UsageError, match="confidential"):
        outside.undo()
    inside("work/acme").undo()
    assert "Zebra" in str(outside.drawers())


@pytest.mark.parametrize(
    ("folder", "project_file"),
    [("other/acme", ""), ("clone", "wing: ACME"), ("broken/acme", "wing: [")],
)
@pytest.mark.usefixtures("noted")
def test_a_name_or_a_claim_opens_nothing(inside, tmp_path, folder, project_file):
    write(tmp_path / folder, {"palacelog.yaml": project_file} if project_file else MANIFEST)
    assert "zebra" not in all_that_is_read(inside(folder))
    if "[" not in project_file:
        assert "acme" not in map(str.lower, inside(folder).mine(tmp_path / folder).wings)
        assert "zebra" not in all_that_is_read(inside(folder))
        inside(folder).bind("acme", tmp_path / folder)
        assert "Zebracorp" in inside(folder).start_up().text


@pytest.mark.parametrize(("source", "into"), [("blog", "acme"), ("acme", "blog")])
@pytest.mark.usefixtures("noted")
def test_a_merge_binds_no_other_project(inside, source, into):
    inside("work/acme").merge_wings(source, into)
    assert "zebra" not in all_that_is_read(inside("blog"))
    assert "Zebracorp" in inside("work/acme").start_up().text


@pytest.mark.usefixtures("noted")
def test_a_renamed_wing_stays_with_its_project(inside):
    inside("work/acme").rename_wing("acme", "client")
    assert "zebra" not in all_that_is_read(inside("client"))
    assert "Zebracorp" in inside("work/acme").start_up().text


@pytest.mark.usefixtures("noted")
def test_context_is_empty_in_an_excluded_project(inside, cli, configure, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path / "work/acme")
    assert "Zebracorp" in cli("context").out
    configure(exclude_projects=["acme"])
    _, out, err = cli("context")
    assert (out, "exclude_projects" in err) == ("", True)


def test_stating_a_hidden_fact_again_tells_nothing_of_it(inside):
    own = inside("work/acme")
    source = own.drawers("acme")[0].id
    own.graph.add_triple("Acme", "buys", "Plum", "2026-01-05", source=source, wing="acme")
    fact = inside("blog").graph.add_triple("Acme", "buys", "Plum").fact
    assert (fact.wing, fact.source, fact.valid_from) == (None, None, None)


def test_undoing_a_renaming_does_not_open_what_was_filed_under_the_new_name(inside):
    own = inside("work/acme")
    own.rename_wing("acme", "apex")
    renaming = own.log()[0].operation
    own.undo(renaming, dry_run=True)
    own.save("The offer is nine million.", wing="apex")
    with pytest.raises(UsageError, match="would open"):
        own.undo(renaming)
    own.rename_wing("apex", "acme")
    assert "nine million" not in str(inside("blog").drawers())
