"""Names of wings, rooms and halls, and the ids of things."""

import hashlib
import re
import unicodedata

from palacelog.errors import UsageError, suggestion

HALLS = ("hall_facts", "hall_events", "hall_discoveries", "hall_preferences", "hall_advice")
MEMPALACE_ID = r"(?:drawer|diary)_[^,\"\[\]]*?_[0-9a-f]{6,}(?:_chunk_\d+)?\b"
"""A pattern. Such an id holds the names of a wing and a room, and so perhaps a space."""

GENERAL = "general"
MAX_NAME_LENGTH = 128

_SEPARATORS = re.compile(r"[\s_-]+")


def name_key(name: str) -> str:
    """What spellings of one name share: `My-App`, `my_app` and `My App` give `my-app`."""
    return _SEPARATORS.sub("-", unicodedata.normalize("NFKC", name).casefold()).strip("-")


def checked_name(name: str, what: str) -> str:
    """Return a wing's or room's name as given, less the spaces around it."""
    name = name.strip()
    if not name_key(name):
        raise UsageError(f"the {what}'s name is empty")
    if len(name) > MAX_NAME_LENGTH:
        raise UsageError(f"the {what}'s name is longer than {MAX_NAME_LENGTH} characters")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise UsageError(f"the {what}'s name {name!r} holds a control character")
    return name


def checked_hall(name: str) -> str:
    """Return a hall's full name; its `hall_` prefix is optional."""
    hall = "hall_" + name_key(name).removeprefix("hall-")
    if hall not in HALLS:
        raise UsageError(
            f"there is no hall {name!r}; the halls are {', '.join(HALLS)}.{suggestion(hall, HALLS)}"
        )
    return hall


def make_id(*parts: object) -> str:
    """An 80-bit id that depends on `parts` alone."""
    joined = "\0".join(["" if part is None else str(part) for part in parts])
    return hashlib.sha256(joined.encode("utf-8", "replace")).hexdigest()[:20]


def imported_id(tool: str, identity: str) -> str:
    """The id of the drawer that another tool's memory becomes."""
    return make_id("import", tool, identity)
