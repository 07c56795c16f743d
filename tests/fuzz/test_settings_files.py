import json
from contextlib import suppress

import pytest

from palacelog import SettingsError
from palacelog.agent_files import load_agents
from palacelog.settings import load_settings
from palacelog.sources.files.project_file import load_project_file
from palacelog.wing_config import load_wing_config
from tests.fuzz.mutations import chances, damaged, with_odd_value
from tests.support import write

FEED = {"name": "a", "service": "slack", "variable": "HOOK", "types": ["bugfix"]}
FILES = {
    "config.json": {"language": "pl", "backup_hours": 2, "worker": "off", "feeds": [FEED]},
    "wing_config.json": {
        "default_wing": "a",
        "wings": {"Kai": {"type": "person", "keywords": ["k"]}},
    },
    "agents/a.json": {"name": "reviewer", "focus": ["bugs"], "wing": "orchard"},
    "palacelog.yaml": {"wing": "a", "rooms": [{"name": "b"}], "exclude_patterns": ["c/"]},
}


@pytest.mark.parametrize("name", FILES)
def test_a_settings_file_is_read_or_refused(home, name):
    for chance in chances(40):
        odd = json.dumps(with_odd_value(FILES[name], chance))
        for content in (odd, damaged(json.dumps(FILES[name], indent=1).encode(), chance)):
            write(home, {name: content})
            with suppress(SettingsError):
                load_settings()
                load_wing_config().route("Kai")
                load_agents()
                load_project_file(home)
