"""How drawers, changes and remotes look in a terminal."""

from collections.abc import Iterator, Sequence, Sized
from datetime import datetime

import typer

from palacelog._results.basic import Drawer, Hit, Remote
from palacelog._results.changes import Changes
from palacelog._results.fact import Fact
from palacelog._text.counting import counted
from palacelog._text.titles import clipped
from palacelog.commands._output import inert, one_line

_FIRST_WORDS = 70
_SHOWN = 12


def heading(drawer: Drawer) -> str:
    facts = [drawer.time[:10], f"{drawer.wing}/{drawer.room}", drawer.hall, origin(drawer)]
    facts += [drawer.label, drawer.cites and f"from {drawer.cites[:8]}", "pinned" * drawer.pinned]
    facts.append("model-written" * drawer.model_written)
    rest = one_line("  ".join(filter(None, [*facts, None if drawer.live else "(replaced)"])))
    return f"{typer.style(drawer.short_id, fg='cyan', bold=True)}  {typer.style(rest, fg='cyan')}"


def fact_line(fact: Fact) -> str:
    since = f" (since {fact.valid_from[:10]})" if fact.valid_from else ""
    since += " (model-written)" * fact.model_written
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


def standing(remote: Remote) -> str:
    behind = [
        f"{counted(events, 'event')} to {verb}"
        for events, verb in ((remote.to_send, "send"), (remote.to_receive, "receive"))
        if events
    ]
    last = remote.last_exchange and datetime.fromisoformat(remote.last_exchange).astimezone()
    when = f"last exchange {last:%Y-%m-%d %H:%M}" if last else "no exchange yet"
    return ", ".join([*(behind or ["up to date"]), when, *filter(None, [remote.error])])


def change_lines(found: Changes) -> Iterator[str]:
    counts: dict[str, Sized] = {
        "added": found.added,
        "retired": found.retired,
        "edited": found.edited,
        "moved": found.moved,
    }
    said = [f"{counted(len(some), 'drawer')} {verb}" for verb, some in counts.items() if some]
    yield f"{', '.join(said)}." if said else "No drawer changes."
    for lines in (
        [f"+ {_named(one)}" for one in found.added],
        [f"- {_named(one)}" for one in found.retired],
        [f"~ {_named(one.after)}" for one in found.edited],
        [f"> {one.after.short_id}  {_at(one.before)} -> {_at(one.after)}" for one in found.moved],
        [f"Room {room}: {was:,} -> {now:,}" for room, (was, now) in found.rooms.items()],
        [f"Wake-up gains: {line}" for line in found.wake_up_gained],
        [f"Wake-up loses: {line}" for line in found.wake_up_lost],
        [f"Fact gained: {line}" for line in found.facts_gained],
        [f"Fact lost: {line}" for line in found.facts_lost],
    ):
        yield from lines[:_SHOWN]
        if lines[_SHOWN:]:
            yield f"  and {len(lines) - _SHOWN:,} more, which --json lists"
    if found.closets:
        yield f"Closets that change: {', '.join(found.closets[:_SHOWN])}"


def _named(drawer: Drawer) -> str:
    return f"{drawer.short_id}  {drawer.wing}  {origin(drawer)}  {first_words(drawer)}"


def _at(drawer: Drawer) -> str:
    return " ".join(filter(None, [f"{drawer.wing}/{drawer.room}", drawer.hall, drawer.source]))
