import json
import sys
from pathlib import Path

import pytest

from palacelog import settings as _settings
from palacelog.errors import SettingsError
from palacelog.models.choice import choose_model
from palacelog.settings import Settings, load_settings, palace_folder


@pytest.fixture
def config(home):
    home.mkdir(exist_ok=True)
    return home / "config.json"


def refusal(config, text):
    config.write_text(text, encoding="utf-8")
    with pytest.raises(SettingsError) as caught:
        load_settings()
    message = str(caught.value)
    assert message.startswith(str(config))
    assert "\n" not in message
    return message


def test_without_a_file_the_defaults_hold_and_nothing_is_created(home, monkeypatch):
    monkeypatch.delenv("PALACELOG_WORKER")
    assert load_settings() == Settings()
    assert not home.exists()


def test_the_settings_folder_is_in_the_users_home_unless_moved(monkeypatch, tmp_path):
    monkeypatch.setenv("PALACELOG_HOME", str(tmp_path))
    assert _settings.home() == tmp_path
    monkeypatch.delenv("PALACELOG_HOME")
    assert _settings.home() == Path.home() / ".palacelog"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_however_an_editor_saved_it(config, encoding):
    config.write_text('{\r\n"palace_path": "pałac", "privacy_allowlist": ["a*"]}', encoding)
    settings = load_settings()
    assert (settings.palace_path, settings.privacy_allowlist) == ("pałac", ("a*",))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_blank_file_states_nothing(config, encoding):
    config.write_text(" \n", encoding)
    assert load_settings() == Settings(worker="off")


def test_a_file_in_a_legacy_encoding_is_refused(config):
    config.write_text('{"palace_path": "café"}', "cp1252")
    with pytest.raises(SettingsError, match="save it as UTF-8"):
        load_settings()


def test_a_file_that_cannot_be_read_is_no_reason_to_use_the_defaults(config):
    config.mkdir()
    with pytest.raises(SettingsError, match=r"config\.json"):
        load_settings()


def test_a_misspelt_key_suggests_the_nearest(config):
    message = refusal(config, '{"embeding_model": "x"}')
    assert "unknown setting 'embeding_model'. Did you mean 'embedding_model'?" in message


def test_a_misspelt_choice_suggests_the_nearest(config):
    message = refusal(config, '{"log_level": "warn"}')
    assert "log_level is 'warn'" in message
    assert "Did you mean 'warning'?" in message


def test_a_misspelt_model_suggests_the_nearest(config, home):
    config.write_text('{"embedding_model": "all-MiniLM-L6-v3"}')
    with pytest.raises(SettingsError, match=r"embedding_model.*Did you mean 'all-MiniLM-L6-v2'"):
        choose_model(load_settings().embedding_model, home)


def test_a_trailing_comma_is_named_with_its_place(config):
    message = refusal(config, '{\n  "log_level": "info",\n  "worker": "on",}')
    assert "line 3, column 1" in message  # 17 or 18: Python 3.13 points at the comma itself.
    assert "remove the comma" in message


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('{\n// quiet\n"log_level": "error"}', "line 2, column 1: JSON has no comments"),
        (r'{"palace_path": "C:\Users\kai"}', "write Windows paths with /"),
        (r'{"palace_path": "C:\temp\notes"}', "write Windows paths with /"),
        ('["palace"]', "expected a JSON object"),
        ('{"worker": "on"', "line 1, column 16"),
    ],
)
def test_common_slips_are_explained(config, text, advice):
    assert advice in refusal(config, text)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("embedding_threads", -1),
        ("embedding_threads", "many"),
        ("worker_idle_seconds", 0),
        ("worker", False),
        ("palace_path", ""),
        ("palace_path", None),
        ("palace_path", "a\0b"),
        ("collection_name", "two words"),
        ("privacy_allowlist", "not-a-list"),
    ],
)
def test_a_wrong_value_names_its_key(config, key, value):
    assert key in refusal(config, json.dumps({key: value})).removeprefix(str(config))


def test_a_choice_may_be_in_capitals_and_a_number_in_quotes(config):
    config.write_text('{"log_level": "DEBUG", "embedding_threads": "4"}')
    settings = load_settings()
    assert (settings.log_level, settings.embedding_threads) == ("debug", 4)


def test_the_worker_variable_beats_the_file(config, monkeypatch):
    config.write_text('{"worker": "off"}')
    monkeypatch.setenv("PALACELOG_WORKER", "ON")
    assert load_settings().worker == "on"


def test_a_wrong_worker_variable_is_named(monkeypatch):
    monkeypatch.setenv("PALACELOG_WORKER", "of")
    with pytest.raises(SettingsError, match=r"^PALACELOG_WORKER: .*Did you mean 'off'"):
        load_settings()


def test_the_default_palace_lies_beside_the_settings(home):
    assert palace_folder(Settings()) == home.resolve() / "palace"


def test_the_argument_beats_the_variable_which_beats_the_setting(home, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    settings = Settings(palace_path="stated")
    assert palace_folder(settings) == home.resolve() / "stated"
    monkeypatch.setenv("PALACELOG_PALACE", "variable")
    assert palace_folder(settings) == tmp_path / "variable"
    assert palace_folder(settings, "argument") == tmp_path / "argument"


def test_a_tilde_is_the_users_home():
    assert palace_folder(Settings(palace_path="~/memory")) == Path.home().resolve() / "memory"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows guesses another user's home")
def test_the_home_of_an_unknown_user_is_refused():
    with pytest.raises(SettingsError, match="~no-such-user"):
        palace_folder(Settings(palace_path="~no-such-user/memory"))
