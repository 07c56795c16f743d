"""An environment in which a tool sees none of the user's settings or memories."""

import os
from pathlib import Path

# Without bytecode, each process of an editable install would compile the package again.
_DROPPED = ("PALACELOG_", "MEMPALACE_", "MEMPAL_", "XDG_", "PYTHONDONTWRITEBYTECODE")


def scratch_environment(home: Path) -> dict[str, str]:
    """This process's variables, with `home` as the home folder. Only the model cache is shared."""
    home.mkdir(parents=True, exist_ok=True)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    kept = {name: text for name, text in os.environ.items() if not name.startswith(_DROPPED)}
    return kept | {
        "HF_HOME": os.environ.get("HF_HOME") or str(cache / "huggingface"),
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PALACELOG_HOME": str(home / ".palacelog"),
        "ANONYMIZED_TELEMETRY": "False",
        "ORT_DISABLE_TELEMETRY": "1",
    }
