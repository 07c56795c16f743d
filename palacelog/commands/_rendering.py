"""How a drawer looks in a terminal."""

from collections.abc import Sequence

import typer

from palacelog._results import Drawer, Hit
from palacelog._text.titles import clipped
from palacelog.commands._output import inert, one_line
from palacelog.projections._graph.fact import Fact

_FIRST_WORDS = 70


def heading(drawer: Drawer) -> str:
    facts = [drawer.time[:10], f"{drawer.wing}/{drawer.room}", drawer.hall, origin(drawer)]
    facts += [drawer.label, drawer.cites and f"from {drawer.cites[:8]}", "pinned" * drawer.pinned]
    rest = one_line("  ".join(filter(None, [*facts, None if drawer.live else "(replaced)"])))
    return f"{typer.style(drawer.short_id, fg='cyan', bold=True)}  {typer.style(rest, fg='cyan')}"


def fact_line(fact: Fact) -> str:
    since = f" (since {fact.valid_from[:10]})" if fact.valid_from else ""
    return f"{typer.style('Fact:', fg='cyan', bold=True)} {one_line(f'{fact}{since}')}"


def shown_hit(hit: Hit, *, explained: bool) -> str:
    shares = ", ".join(f"{name} {value:+.2f}" for name, value in hit.signals.items())
    why = [typer.style(f"score {hit.score:.2f}: {shares}", dim=True)] if explained else []
    return "\n".join([heading(hit), *why, highlighted(hit.text, hit.matches)])


def origin(drawer: Drawer) -> str:
    return f"{drawer.source}:{drawer.line}" if drawer.line else drawer.source or drawer.kind


def highlighted(text: str, matches: Sequence[tuple[int, int]]) -> str:
    pieces, position = [], 0
    for start, end in matches:
        match = typer.style(inert(text[start:end]), fg="yellow", bold=True)
        pieces += [inert(text[position:start]), match]
        position = end
    return "".join([*pieces, inert(text[position:])])


def first_words(drawer: Drawer) -> str:
    return clipped(drawer.title or drawer.text, _FIRST_WORDS)
