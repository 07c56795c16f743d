"""L0 and L1 within a budget. A statement is given whole, or not at all."""

from collections.abc import Callable, Sequence
from itertools import groupby

from palacelog._results.shape import Cited, Context
from palacelog._text import aaak
from palacelog._text.statements.sentences import sentences
from palacelog._text.tokens import count_tokens
from palacelog.recall._key_facts import KeyFacts

Render = Callable[[Sequence[Cited]], str]

DEFAULT_BUDGET = 170

_MOST_DERIVED = 3


def wake_up(identity: str | None, facts: KeyFacts, budget: int, render: Render) -> Context:
    offered = sum(map(len, facts))
    opening = _within(identity or "", budget // 2 if offered else budget)
    chosen: list[Cited] = []

    def text(lines: Sequence[Cited]) -> str:
        return "\n".join(filter(None, [opening, render(lines) if lines else ""]))

    def take(lines: Sequence[Cited], limit: float) -> None:
        for line in lines:
            if line not in chosen and count_tokens(text([*chosen, line])) <= limit:
                chosen.append(line)

    take(facts.pinned, budget)
    # Triples come first, but may not crowd out every decision.
    take(facts.stated, (budget + count_tokens(text(chosen))) / 2)
    take(facts.statements, budget)
    take(facts.stated, budget)
    take(facts.derived[:_MOST_DERIVED], budget)
    order = [line for some in facts for line in some]
    final = text(sorted(chosen, key=order.index))
    return Context(
        text=final,
        tokens=count_tokens(final),
        ids=list(dict.fromkeys(line.id for line in chosen)),
        omitted=offered - len(chosen),
    )


def as_list(lines: Sequence[Cited]) -> str:
    return "\n".join(f"- {line.text} [{line.id}]" for line in lines)


def by_wing(lines: Sequence[Cited]) -> str:
    """Pins and triples, and then the statements under the names of their wings."""

    def wing(line: Cited) -> str:
        return "" if line.kind in ("pinned", "fact") else line.wing or ""

    wings = ["", *map(wing, lines)]
    groups = groupby(sorted(lines, key=lambda line: wings.index(wing(line))), key=wing)
    return "\n".join((f"{name}:\n" if name else "") + as_list(list(some)) for name, some in groups)


def as_aaak(lines: Sequence[Cited], known_names: Sequence[str], *, dated: bool = False) -> str:
    entries = [
        aaak.Entry(one.text, one.id, one.date if dated else None, one.kind, min(one.weight, 1.0))
        for one in lines
    ]
    return aaak.render(entries, known_names)


def _within(text: str, budget: int) -> str:
    """As many of a text's first sentences as fit."""
    text = text.strip()
    ends = [len(text), *sorted((end for _, end in sentences(text)), reverse=True)]
    return next((text[:end] for end in ends if count_tokens(text[:end]) <= budget), "")
