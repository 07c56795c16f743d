import re
from xml.etree import ElementTree

import pytest

MAYA = ("Maya", "assigned_to", "auth-migration")
AWKWARD = 'a"] --> b["<i>&amp; `x` %%{init} | żółć'


def test_the_maya_example(cli):
    added = cli("kg", "add", *MAYA, "--from", "2026-01-15")
    assert added.out == "Added: Maya assigned_to auth-migration (from 2026-01-15)\n"
    assert cli("kg", "add", *MAYA).out.startswith("Already known")
    events = cli("status", "--json").json["events"]
    (ended,) = cli("kg", "invalidate", *MAYA, "--ended", "2026-02-01", "--json").json
    assert (ended["valid_to"], ended["current"]) == ("2026-02-01", False)
    assert cli("kg", "query", "Maya", "--json").json == []
    assert cli("kg", "query", "Maya").out == "No facts.\n"
    for options in (["--as-of", "2026-01-20"], ["--known-at", events], ["--include-ended"]):
        (fact,) = cli("kg", "query", "Maya", *options, "--json").json
        assert (fact["subject"], fact["predicate"], fact["object"]) == MAYA
    assert cli("kg", "timeline", "auth-migration").out == (
        "Maya  assigned_to  auth-migration  from 2026-01-15 to 2026-02-01, not current\n"
    )


def test_a_conflict_is_a_warning_on_stderr_and_superseding_is_none(cli):
    cli("kg", "add", "Kai", "works_at", "Acme")
    moved = cli("kg", "supersede", "Kai", "works_at", "Acme", "Initech", "--at", "2026-03-01")
    assert (moved.err, moved.out.splitlines()) == (
        "",
        [
            "Ended: Kai works_at Acme (to 2026-02-28)",
            "Added: Kai works_at Initech (from 2026-03-01)",
        ],
    )
    second = cli("kg", "add", "Kai", "works_at", "Hooli", "--json")
    assert (second.code, second.json[0]["object"]) == (0, "Hooli")
    assert "conflicts with 'Kai works_at Initech'" in second.err
    assert len(cli("kg", "relationship", "works at", "--json").json) == 2
    assert cli("kg", "stats", "--json").json["expired_facts"] == 1
    assert "Predicates: works_at" in cli("kg", "stats").out


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (("invalidate", "Maya", "likes", "tea"), 1, "there is no fact"),
        (("invalidate", *MAYA, "--ended", "2025-01-01"), 2, "before it starts"),
        (("query", "Maya", "--as-of", "03/04/2026"), 2, "ambiguous"),
    ],
)
def test_a_mistake_is_one_line_and_an_exit_code(cli, arguments, code, words):
    cli("kg", "add", *MAYA, "--from", "2026-01-15")
    outcome = cli("kg", *arguments)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (code, "", 1)
    assert words in outcome.err


def test_the_palace_is_named_before_or_after_either_word(cli, tmp_path):
    option = ("--palace", tmp_path / "other")
    cli(*option, "kg", "add", *MAYA)
    assert len(cli("kg", *option, "timeline", "--json").json) == 1
    assert len(cli("kg", "timeline", *option, "--json").json) == 1
    assert cli("kg", "timeline", "--json").json == []


def test_graphml_gives_back_any_name(cli):
    cli("kg", "add", AWKWARD, AWKWARD, "b", "--from", "2026-01-15")
    root = ElementTree.fromstring(cli("kg", "export", "--format", "graphml").out)
    nodes = {node.get("id"): node[0].text for node in root.findall(".//{*}node")}
    (edge,) = root.findall(".//{*}edge")
    assert (nodes[edge.get("source")], nodes[edge.get("target")]) == (AWKWARD, "b")
    data = {one.get("key"): one.text for one in edge}
    assert (data["predicate"], data["valid_from"]) == (AWKWARD, "2026-01-15")


def test_no_name_is_mermaid_syntax(cli):
    cli("kg", "add", AWKWARD, "works_at", "end", "--to", "2020-01-01")
    assert cli("kg", "export", "--json").json == {"format": "mermaid", "text": "flowchart LR\n"}
    _, subject, object, edge = cli("kg", "export", "end", "--include-ended").out.splitlines()
    label = re.fullmatch(r'  n0\["([\w #;/-]+)"\]', subject)[1]
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == AWKWARD
    assert (object, edge) == ('  n1["end"]', '  n0 -.->|"works_at, ..2020-01-01"| n1')
