import json

import pytest

from palacelog.errors import SettingsError
from palacelog.wing_config import load_wing_config
from tests.support import lines, write

WINGS = {
    "orchard": {"type": "project", "keywords": ["fruit catalogue", "果园"]},
    "orchard-api": {"type": "project"},
    "main": {"type": "project"},
    "Zoë Ray": {"type": "person", "keywords": ["Zoë"]},
    "Will": {"type": "person"},
}


@pytest.fixture
def load(home):
    def load(values):
        write(home, {"wing_config.json": json.dumps(values)})
        return load_wing_config()

    return load


def test_without_a_file_nothing_is_routed():
    config = load_wing_config()
    assert (config.route("orchard"), config.names()) == (None, [])


@pytest.mark.parametrize(
    ("text", "speakers", "wing"),
    [
        ("ORCHARD's build is slow", [], "orchard"),
        ("the Fruit\ncatalogue is down", [], "orchard"),
        ("我们的果园项目", [], "orchard"),
        ("orchard_api is down", [], "orchard-api"),
        ("orchards are pretty", [], "inbox"),
        ("Zoe, Zoë and zoë like orchard", [], "orchard"),
        ("orchard calls orchard-api, says Zoe", [], "Zoë Ray"),
        ("lunch?", ["zoë", "Kai"], "Zoë Ray"),
        ("lunch?", ["Zoë Ray", "will"], "inbox"),
        ("the main thing will do", [], "inbox"),
        ("ask Will", [], "Will"),
        pytest.param("orchard " + "pears " * 2000, [], "inbox", id="one passing mention"),
        pytest.param("orchard " * 3 + "pears " * 2000, [], "orchard", id="three mentions"),
    ],
)
def test_a_chat_goes_to_the_wing_that_dominates_it(load, text, speakers, wing):
    assert load({"default_wing": "inbox", "wings": WINGS}).route(text, speakers) == wing


def test_a_file_from_mempalace_is_taken_as_it_is(load):
    wings = {
        "wing_kai": {"type": "person", "keywords": ["kai's"], "colour": "red"},
        "wing_health": {"type": "topic", "keywords": ["doctor"]},
    }
    config = load({"version": 3, "default_wing": "wing_general", "wings": wings})
    assert config.names() == ["kai"]
    routes = [config.route(text) for text in ("Kai is at the doctor", "the doctor", "hello")]
    assert routes == ["wing_kai", "wing_health", "wing_general"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"default-wing": "a"}, "Did you mean 'default_wing'"),
        ({"default_wing": 3}, "default_wing must be"),
        ({"wings": ["a"]}, "wings must be an object"),
        ({"wings": {" ": {}}}, "name is empty"),
        ({"wings": {"a": "person"}}, "wing 'a': expected an object"),
        ({"wings": {"a": {"type": "persn"}}}, "Did you mean 'person'"),
        ({"wings": {"a": {"keyword": ["b"]}}}, "Did you mean 'keywords'"),
        ({"wings": {"a": {"keywords": "b"}}}, "keywords must be a list"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(load, home, values, cause):
    with pytest.raises(SettingsError, match=cause) as caught:
        load(values)
    assert str(caught.value).startswith(str(home / "wing_config.json"))


def test_wing_config_routes_what_has_no_project(palace, home, tmp_path):
    wings = {"orchard": {"type": "project", "keywords": ["crate"]}}
    write(home, {"wing_config.json": json.dumps({"default_wing": "life", "wings": wings})})
    chats = {"a.jsonl": "The crate is late", "b.jsonl": "A poem, please"}
    files = {name: lines([{"text": text}]) for name, text in chats.items()}
    palace.mine(write(tmp_path, files), mode="convos")
    palace.save("Orchard ships on Friday")
    assert palace.wings() == {"life": 1, "orchard": 2}
