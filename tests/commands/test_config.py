import json

import pytest

from tests.support import write


def stored(home):
    return json.loads((home / "config.json").read_text(encoding="utf-8"))


def test_bare_config_shows_every_setting(cli):
    assert "palacelog_drawers" in cli("config").out
    assert cli("config", "--json").json == cli("config", "show", "--json").json
    assert cli("config", "--json", "get", "language").json == "en"


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("language", "PL", "pl"),
        ("collection_name", "my_drawers", "my_drawers"),
        ("embedding_threads", "2", 2),
        ("worker_idle_seconds", "0.5", 0.5),
        ("privacy_allowlist", "a*, b", ["a*", "b"]),
        ("privacy_allowlist", '["a,b"]', ["a,b"]),
    ],
)
def test_a_value_is_set_beside_the_others_and_unset(cli, home, key, text, value):
    before = stored(home)
    assert cli("config", "set", key, text).code == 0
    assert stored(home) == {**before, key: value}
    assert cli("config", "get", key, "--json").json == value
    assert cli("config", "unset", key).code == 0
    assert stored(home) == before


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [
        ("langauge", "pl", "Did you mean 'language'"),
        ("language", "jp", "ISO 639-1"),
        ("embedding_threads", "-1", ">= 0"),
        ("embedding_model", "all-minilm-l6", "Did you mean 'all-MiniLM-L6-v2'"),
        ("collection_name", "a b", "collection_name"),
        ("palace_path", "config.json", "not a folder"),
        ("worker_idle_seconds", "inf", "finite"),
        ("privacy_allowlist", "[a", "JSON list"),
    ],
)
def test_a_wrong_value_is_refused_before_anything_is_written(cli, home, key, text, cause):
    before = stored(home)
    outcome = cli("config", "set", key, text)
    assert (outcome.code, stored(home)) == (2, before)
    assert cause in outcome.err


def test_a_file_with_several_mistakes_is_repaired_one_at_a_time(cli, configure):
    configure(log_level="loud", colour="red")
    assert len(cli("config", "check", "--json").json["problems"]) == 2
    outcome = cli("config", "set", "log_level", "debug")
    assert outcome.code == 0
    assert "colour" in outcome.err
    assert cli("config", "unset", "colour").code == 0
    assert cli("config", "check").code == 0


def test_a_file_that_is_not_json_is_never_replaced(cli, home):
    write(home, {"config.json": '{"language": "pl",}'})
    assert cli("config", "set", "language", "fr").code == 1
    assert (home / "config.json").read_text() == '{"language": "pl",}'


def test_a_linked_file_stays_linked(cli, home, tmp_path):
    (home / "config.json").rename(tmp_path / "config.json")
    (home / "config.json").symlink_to(tmp_path / "config.json")
    cli("config", "set", "language", "fr")
    assert stored(tmp_path)["language"] == "fr"


def test_check_covers_the_model_the_wings_and_the_agents(cli, configure, home):
    configure(embedding_model="nothing")
    write(home, {"wing_config.json": "[]", "agents/a.json": "{"})
    outcome = cli("config", "check")
    assert outcome.code == 1
    names = ("embedding_model", "wing_config.json", "a.json")
    assert all(name in line for name, line in zip(names, outcome.out.splitlines(), strict=True))
