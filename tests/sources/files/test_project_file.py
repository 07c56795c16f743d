import pytest

from palacelog.errors import SettingsError
from palacelog.sources.files.project_file import ProjectFile, Room, load_project_file

SETTINGS = """\
wing: sad-żółty
rooms:
  - deploys
  - name: auth
    description: Signing in
    keywords: [oauth, 401]
exclude_patterns: ["*.csv"]
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["palacelog.yaml", "palacelog.yml", "mempalace.yaml"])
def test_settings_are_read(project, write, name, encoding):
    write({name: SETTINGS.replace("\n", "\r\n").encode(encoding)})
    rooms = [Room("deploys"), Room("auth", "Signing in", ["oauth", "401"])]
    assert load_project_file(project) == ProjectFile("sad-żółty", rooms, ["*.csv"])


@pytest.mark.parametrize("name", ["palacelog.yaml", "mempalace.yaml"])
def test_a_key_may_have_capitals(project, write, name):
    write({name: "Wing: Orchard"})
    assert load_project_file(project).wing == "Orchard"


def test_a_folder_without_settings_has_none(project):
    assert load_project_file(project) is None


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "wing:\nrooms:\n"])
def test_empty_settings_are_the_defaults(project, write, text):
    write({"palacelog.yaml": text})
    assert load_project_file(project) == ProjectFile()


@pytest.mark.parametrize("wing", ["007", "no", "1.10", "2026-03-02"])
def test_a_wing_stays_as_it_is_spelt(project, write, wing):
    write({"palacelog.yaml": f"wing: {wing}"})
    assert load_project_file(project).wing == wing


def test_another_programs_file_may_have_other_keys_and_gives_way_to_ours(project, write):
    write({"mempalace.yaml": "wing: old\nentities: [Kai]"})
    assert load_project_file(project).wing == "old"
    write({"palacelog.yaml": "wing: new"})
    assert load_project_file(project).wing == "new"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("wing: a\nroms: []", "line 2: unknown key 'roms'. Did you mean 'rooms'?"),
        ("wing: a\nwing: b", "line 2: wing is given twice"),
        ("wing: [a]", "line 1: wing must be text"),
        ("orchard", "line 1: the file must hold lines such as 'wing: orchard'"),
        ("rooms: auth", "line 1: rooms must be a list"),
        ("rooms:\n  - description: x", "line 2: a room needs a name"),
        ("rooms:\n\t- auth", "indent with spaces, not tabs"),
        ("wing:\xa0a\nrooms: []", "line 1 has a no-break space after its colon"),
        ("exclude_patterns:\n  - *.csv", "put a pattern that starts with * in quotes"),
        ("exclude_patterns:\n  - !keep.csv", "must be put in quotes"),
        ("exclude_patterns: [docs\\old]", "with / between its folders"),
        ('wing: "\\ud800"', "line 1: an escape that is no character"),
        ('wing: "\\UFFFFFFFF"', "an escape that is no character"),
        ("```yaml\nwing: a\n```", "remove the lines with ```"),
        ("wing: a\n\x07", "line 2"),
        ("[" * 5000, "nested too deeply"),
        (bytes(64), "binary"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_mistake_is_one_line_with_its_place_and_cause(project, write, text, cause):
    write({"palacelog.yaml": text})
    with pytest.raises(SettingsError) as caught:
        load_project_file(project)
    message = str(caught.value)
    assert message.startswith(str(project / "palacelog.yaml"))
    assert cause in message
    assert "\n" not in message
