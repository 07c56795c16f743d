import io
import json
import os
import sys

import pytest

from tests.support import git, lines, repository, run, write

NOTES = """\
Priya suggested the retry. Later Priya said that it works. Thanks, Maya! Maya agreed.
Ledger decided nothing, and Ledger asked for a lock. Docker said no, and Docker suggested a prune.
Everyone agreed. Everyone said so. Search told us. Search asked again, as search does.
"""


@pytest.fixture
def project(tmp_path):
    files = {
        "pyproject.toml": '[project]\nname = "pear-server"\n',
        "ledger.py": "class Ledger: ...\n",
        "notes.md": NOTES,
    }
    folder = repository(tmp_path / "checkout", files, "https://example.com/acme/orchard.git")
    for author in ("Maya Chen <maya@example.com>", "renovate[bot] <bot@example.com>"):
        git(folder, "commit", "--allow-empty", "-m", "Work", "--author", author)
    return folder


@pytest.fixture
def wings(home):
    return lambda: json.loads((home / "wing_config.json").read_text(encoding="utf-8"))["wings"]


@pytest.fixture
def answer(monkeypatch):
    return lambda text: monkeypatch.setattr(sys, "stdin", io.StringIO(text))


def test_yes_takes_people_and_projects_and_no_classes_products_or_bots(cli, project, wings, home):
    before = sorted(project.rglob("*"))
    outcome = cli("init", project, "--yes")
    assert wings() == {
        "orchard": {"type": "project", "keywords": ["pear-server"]},
        "Maya Chen": {"type": "person", "keywords": ["Maya"]},
        "Test": {"type": "person", "keywords": []},
        "Priya": {"type": "person", "keywords": []},
    }
    assert f"palacelog mine {project}" in outcome.out
    assert sorted(project.rglob("*")) == before
    assert not (home / "palace").exists()


def test_projects_have_the_wings_that_mining_gives_them(cli, tmp_path):
    files = {"notes.md": "Pears ripen off the tree."}
    repository(tmp_path / "a", files, "https://example.com/acme/shop.git")
    repository(tmp_path / "b", files, "https://example.com/other/shop.git")
    write(tmp_path / "c", {"package.json": "{}", **files})
    write(tmp_path / "d", {"palacelog.yaml": "wing: Garden", **files})
    added = cli("init", tmp_path, "--yes", "--json").json["added"]
    projects = [proposal["wing"] for proposal in added if proposal["type"] == "project"]
    assert len(projects) == 4
    assert sorted(projects) == sorted(cli("mine", tmp_path, "--no-wait", "--json").json["wings"])


def test_speakers_of_chats_are_people(cli, tmp_path, wings):
    speakers = [("user", "Zoë Ray"), ("user", "U024BE7LH"), ("assistant", "Helper")]
    said = ({"role": role, "speaker": name, "text": "Hello"} for role, name in speakers)
    cli("init", write(tmp_path, {"chat.jsonl": lines(said)}), "--yes")
    assert list(wings()) == ["Zoë Ray"]


def test_answers_edit_what_is_proposed(cli, project, wings, answer, palace):
    answer("\n-test, -Priya, Kai\nI am Atlas, Kai's assistant.\nPL\n")
    assert cli("init", project).code == 0
    assert list(wings()) == ["orchard", "Maya Chen", "Kai"]
    assert palace.identity() == "I am Atlas, Kai's assistant."
    assert cli("config", "get", "language").out == "pl\n"


def test_a_wrong_answer_writes_nothing(cli, project, answer, home):
    answer("\n\nI am Atlas.\nKlingon\n")
    assert cli("init", project).code == 2
    assert [path.name for path in home.iterdir()] == ["config.json"]


def test_running_it_again_keeps_what_is_there(cli, project, wings, home, answer):
    own = {
        "wing_orchard": {"keywords": ["fruit"], "note": 1},
        "M": {"type": "person", "keywords": ["maya"]},
    }
    write(home, {"wing_config.json": json.dumps({"default_wing": "inbox", "wings": own})})
    cli("init", project, "--yes", "--identity", "I am Atlas.", "--language", "fr")
    assert list(wings()) == [*own, "Test", "Priya"]
    assert own.items() <= wings().items()
    files = {path: path.read_bytes() for path in home.glob("*.json")}
    answer("\n")
    outcome = cli("init", project, "--json")
    assert outcome.json == {"added": [], "identity": "I am Atlas.", "language": "fr"}
    assert {path: path.read_bytes() for path in files} == files


def test_the_home_folder_is_not_searched_unasked(cli, home, monkeypatch, wings):
    monkeypatch.chdir(write(home.parent, {"notes.md": NOTES}))
    assert (cli("init", "--yes").code, wings()) == (0, {})


def test_without_answers_it_says_to_pass_yes(cli, project, answer, home):
    answer("")
    outcome = cli("init", project)
    assert (outcome.code, "--yes" in outcome.err) == (2, True)
    assert not (home / "wing_config.json").exists()


@pytest.mark.skipif(os.name == "nt", reason="a pipe cannot be polled there")
def test_a_silent_pipe_is_not_waited_on(project):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "w"):
        outcome = run("init", project, stdin=stdin)
    assert (outcome.code, "--yes" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "language", "model", "is_recommended"),
    [
        ("Nie wdrażamy w piątek, bo to jest ryzykowne.", "en", "all-MiniLM-L6-v2", True),
        ("We do not deploy on a Friday.", "pl", "all-MiniLM-L6-v2", True),
        ("We do not deploy on a Friday.", "en", "all-MiniLM-L6-v2", False),
        ("Nie wdrażamy w piątek, bo to jest ryzykowne.", "pl", "embeddinggemma", False),
    ],
)
def test_the_multilingual_model_is_recommended_for_other_languages(
    cli, configure, tmp_path, text, language, model, is_recommended
):
    configure(embedding_model=model)
    write(tmp_path, {"notes.md": f"{text}\n\n" * 3, "empty.md": ""})
    outcome = cli("init", tmp_path, "--yes", "--language", language)
    assert ("embedding_model paraphrase-multilingual" in outcome.err) == is_recommended
