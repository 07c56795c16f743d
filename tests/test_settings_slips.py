"""Slips that JSON allows, and that would silently change what the settings mean."""

import pytest

from palacelog import SettingsError
from palacelog.settings import load_settings
from palacelog.wing_config import load_wing_config
from tests.support import write


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("config.json", '{"exclude_projects": ["a"], "exclude_projects": []}', "given twice"),
        ("config.json", r'{"exclude_projects": ["C:\temp\notes"]}', "Windows paths with /"),
        ("config.json", "{“language”: “pl”}", "straight double quotes"),
        ("config.json", '{\xa0"language": "pl"}', "column 2: a no-break space"),
        ("config.json", f'{{"context_tokens": {"1" * 5000}}}', "5000 digits"),
        ("wing_config.json", '{"wings": {"My App": {}, "my-app": {}}}', "are one wing"),
    ],
    ids=lambda value: value[:24],
)
def test_a_slip_is_named(home, name, text, cause):
    write(home, {name: text})
    with pytest.raises(SettingsError, match=f"{name}.*{cause}"):
        load_settings()
        load_wing_config()
