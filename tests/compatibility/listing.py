"""The stored list of the public surface: reading it, comparing with it and adding to it.

A line is an item and its traits, as in `python Palace.search (limit) | default=10 | optional`.
A parameter's name is that of its owner and then its own, in brackets.
"""

from pathlib import Path

LIST = Path(__file__).with_name("public-surface.txt")
_SEPARATOR = " | "


def parse(text):
    rows = (line.split(_SEPARATOR) for line in text.splitlines())
    return {name: set(traits) for name, *traits in rows}


def render(surface):
    rows = (_SEPARATOR.join([name, *sorted(traits)]) for name, traits in surface.items())
    return "".join(f"{row}\n" for row in sorted(rows))


def breaks(released, current):
    """How `current` would fail a script that was written for `released`."""
    found = []
    for name, traits in released.items():
        if name not in current:
            found.append(f"{name} is gone")
        elif lost := traits - current[name] - {"required"}:
            found.append(f"{name} has lost: {', '.join(sorted(lost))}")
    for name, traits in current.items():
        owner = name.rpartition(" (")[0]
        if "required" in traits and name not in released and owner in released:
            found.append(f"{name} is new and required")
    return sorted(found)
