"""The examples of the README, the guides and the help, run as a reader would run them."""

import io
import re
import runpy
import shlex
import shutil

import pytest

from palacelog.commands.app import build_app
from scripts.references import DOCS, pages
from tests.git_support import Repo
from tests.support import EXAMPLES, write

GUIDES = [
    DOCS.parent / "README.md",
    *(p for p in sorted(DOCS.glob("*.md")) if p.name not in pages()),
]
# These need a server, another tool's store, a download or the worker. They are parsed here, and run
# by the tests of their features.
ELSEWHERE = re.compile(
    r"postgresql://|embedding_model|^import |^ui\b|--http|^feeds test|^summarize --limit"
)


def examples(page, language):
    return re.findall(rf"```(?:{language})\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def commands_of(page):
    text = "".join(examples(page, "sh|console"))
    return re.findall(r"^(?:\$ )?palacelog (.*)", text, re.M)


def every_command(group):
    for command in group.commands.values():
        yield command
        if hasattr(command, "commands"):
            yield from every_command(command)


def parse(app, line):
    """Raises for an unknown command or option, and for a missing argument."""
    command, words = app, shlex.split(line, comments=True)
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        command = command.commands[words.pop(0)]
    command.make_context("palacelog", words)


@pytest.fixture(scope="module")
def app():
    return build_app()


def test_every_command_has_an_example_that_parses(app):
    for command in every_command(app):
        parse(app, re.search(r"Example: palacelog ([^>|\n]*)", command.help)[1])


@pytest.mark.parametrize("page", [*filter(commands_of, GUIDES)], ids=lambda page: page.name)
def test_the_commands_of_a_page_run(page, app, cli, palace, home, monkeypatch):
    monkeypatch.chdir(home.parent)
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 9))  # Every question gets its default.
    shutil.copytree(EXAMPLES, "examples")
    shutil.copytree(EXAMPLES / "orchard", "code/orchard")
    chats = "User: Why GraphQL?\nAssistant: It saves trips.\n"
    write(home.parent, {"Sync/.keep": "", ".claude/settings.json": "{}", "all-chats.txt": chats})
    palace.mine("examples/orchard")
    palace.mine("examples/chats", mode="convos", wing="orchard")
    palace.mine("examples/sessions", mode="convos")
    if any(line.startswith("why HEAD") for line in commands_of(page)):
        repo = Repo(home.parent / "code/orchard")
        for message in ("Begin the shop", "Describe the deploys", "Describe the tokens"):
            repo.commit(message)
        monkeypatch.chdir(repo.folder)
    for line in commands_of(page):
        parse(app, line)
        if not ELSEWHERE.search(line):
            outcome = cli(*shlex.split(line, comments=True))
            assert outcome.code == 0, (line, outcome)


def test_the_python_examples_run(real_palace, monkeypatch, capsys):
    monkeypatch.chdir(DOCS.parent)
    for page in GUIDES:
        for example in examples(page, "python"):
            if example.startswith("from palacelog import"):
                exec(example, {})
    said = capsys.readouterr().out
    assert "GraphQL" in said
    assert "Acme 2026-02-28" in said


def test_the_tour_runs_and_the_readme_shows_its_briefing(real_palace, capsys):
    runpy.run_path(str(EXAMPLES / "tour.py"))
    said = capsys.readouterr().out
    assert "idempotency key" in said and "Kai → works_on → Orion (current)" in said
    briefing = examples(GUIDES[0], "console")[0].splitlines()[1:]
    assert {line for line in briefing if "..." not in line} <= set(said.splitlines())
