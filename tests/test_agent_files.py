from palacelog.agent_files import AgentFile, load_agents
from tests.support import write


def test_without_the_folder_there_are_no_agents():
    assert load_agents() == ([], [])


def test_each_file_is_an_agent(home):
    files = {
        "architect.json": '{"focus": ["design", "trade-offs"], "model": "large"}'.encode("utf-16"),
        "b.JSON": '{"name": "Reviewer", "description": "Finds bugs", "wing": "reviews"}',
        "._b.json": b"\0\5\26\7",
        "notes.txt": "not an agent",
    }
    write(home / "agents", files)
    architect = AgentFile(name="architect", description="design, trade-offs")
    reviewer = AgentFile(name="Reviewer", description="Finds bugs", wing="reviews")
    assert load_agents() == ([architect, reviewer], [])


def test_an_unusable_file_gets_a_line_and_hides_no_other(home):
    causes = {
        "b.json": ('{"name": "x",}', "trailing comma"),
        "c.json": ('{"name": 7}', "name must be text"),
        "d.json": ('{"name": "A"}', "a.json already describes"),
        "e.json": ('{"Wing": "x"}', "Did you mean 'wing'"),
        "f.json/inside": ("", "not a regular file"),
        "g.json": ("```json\n{}\n```", "code fence"),
    }
    write(home / "agents", {"a.json": "{}", **{name: text for name, (text, _) in causes.items()}})
    agents, problems = load_agents()
    assert agents == [AgentFile(name="a")]
    for problem, (name, (_, cause)) in zip(problems, causes.items(), strict=True):
        assert name[:6] in problem
        assert cause in problem
