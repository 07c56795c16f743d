import pytest

from palacelog.sources.files.people import ProseNames, is_person


@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("Kai decided on pears. I talked to Kai.", ["Kai"]),
        ("Thanks Jean-Luc. Ask Jean-Luc first.", ["Jean-Luc"]),
        ("Dr. Ana Ruiz called. Yesterday Ana Ruiz has agreed.", ["Ana Ruiz"]),
        ("Łucja napisała plan. Łucja woli Postgres.", ["Łucja"]),
        ("Kai said so.", []),
        ("Orchard is fast. Orchard has tests. Orchard runs. Use Orchard.", []),
        ("Vite suggested it, and Vite told us. We use Vite, in Vite 5.", []),
        ("RetryPolicy decided. RetryPolicy asked. `Kai said` and `Kai asked`.", []),
        ("Parser said no. Parser asked.\n\n```\nclass Parser: ...\n```", []),
        ("Testing confirmed it. Testing suggested more testing.", []),
    ],
)
def test_only_names_that_behave_like_people_are_taken(text, people):
    names = ProseNames()
    names.read_prose(text)
    assert names.people() == people


def test_bots_and_accounts_are_not_people():
    people = ["Maya Chen", "kai", "Claude Monet", "Tom Talbot", "王芳"]
    others = ["Claude", "Claude Opus 4", "Cursor Agent", "Slackbot", "deploy-bot", "U024BE7LH"]
    assert list(filter(is_person, [*people, *others, "Orchard maintainers"])) == people
