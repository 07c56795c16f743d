"""The text of a model's summary, as its drawer has it and as it is read back."""

from collections.abc import Mapping, Sequence

_HEADINGS = {
    "request": "Request",
    "investigated": "Investigated",
    "learned": "Learned",
    "completed": "Completed",
    "next_steps": "Next steps",
    "cited": "Drawers",
}
_BY_HEADING = {heading: name for name, heading in _HEADINGS.items()}


def summary_text(title: str, parts: Mapping[str, Sequence[str]]) -> str:
    lines = [title]
    for name, heading in _HEADINGS.items():
        match [item for item in parts[name] if item]:
            case [item]:
                lines.append(f"{heading}: {item}")
            case [_, *_] as items:
                lines += [f"{heading}:", *(f"- {item}" for item in items)]
    return "\n".join(lines)


def summary_parts(text: str) -> dict[str, list[str]]:
    """The user may have edited it. Lines before any heading then count as what was learned."""
    parts: dict[str, list[str]] = {name: [] for name in _HEADINGS}
    name = "learned"
    for line in text.split("\n")[1:]:
        heading, colon, rest = line.partition(":")
        if colon and heading in _BY_HEADING:
            name, line = _BY_HEADING[heading], rest
        if item := line.strip().removeprefix("- "):
            parts[name].append(item)
    return parts
