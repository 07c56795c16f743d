"""Adding to wing_config.json without changing what it holds."""

from collections.abc import Sequence

from palacelog._errors import UsageError
from palacelog._results.setting_up import Proposal
from palacelog._settings import read_json, write_json
from palacelog._text.names import GENERAL, checked_name, name_key
from palacelog._wing_config import PERSON, PROJECT, bare_name, load_wing_config, wing_config_path


def known_keys() -> set[str]:
    """What a new wing must not be called: a wing's name, or what a person also goes by."""
    return {
        name_key(term)
        for name, wing in load_wing_config().wings.items()
        for term in (name, bare_name(name), *(wing.keywords if wing.type == PERSON else ()))
    }


def add_wings(wings: Sequence[Proposal]) -> list[Proposal]:
    known, path = known_keys(), wing_config_path()
    before = read_json(path)
    stated = dict(before.get("wings") or {})
    added = []
    for one in wings:
        if one.type not in (PERSON, PROJECT):
            raise UsageError(f"a wing's type is {PERSON} or {PROJECT}, not {one.type!r}")
        name = checked_name(one.wing, "wing")
        if name_key(name) not in known:
            known.add(name_key(name))
            stated[name] = {"type": one.type, "keywords": list(one.keywords)}
            added.append(one)
    if added or not before:
        write_json(path, {**(before or {"default_wing": GENERAL}), "wings": stated})
    return added
