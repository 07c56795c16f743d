"""L2: what matters most in one wing or room, within a budget."""

from collections.abc import Iterator

from sqlalchemy import Connection

from palacelog._results.basic import Drawer
from palacelog._results.shape import Cited, Context
from palacelog._text.tokens import count_tokens
from palacelog.projections._queries.drawers import Gisted, by_rows, counts, gists
from palacelog.projections._scope import Scope
from palacelog.recall._closets import key_sentences
from palacelog.recall._repeats import without_repeats

_CONSIDERED = 2000
_SHARE_OF_ONE_DRAWER = 4
_LEAST_TOKENS_A_LINE = 12
_BY_KIND = {"note": 0.6, "diary": 0.3, "file": -0.2}


def recall(connection: Connection, scope: Scope, budget: int) -> Context:
    """Short drawers are given whole, and of longer ones the key sentence."""
    chosen = _foremost(connection, scope, budget // _LEAST_TOKENS_A_LINE * 2)
    drawers = by_rows(connection, [one.row for one in chosen])
    longest = budget // min(_SHARE_OF_ONE_DRAWER, len(chosen) or 1) - _LEAST_TOKENS_A_LINE * 2
    lines, ids, spent = [], [], 0
    for one in chosen:
        drawer = drawers[one.row]
        for text in _forms(drawer, one, longest):
            line = f"[{drawer.short_id} {drawer.time[:10]}] {text}\n"
            if spent + (cost := count_tokens(line)) <= budget:
                lines.append(line)
                ids.append(drawer.short_id)
                spent += cost
                break
    text = "".join(lines).rstrip()
    total = sum(counts(connection, "wing", scope).values())
    return Context(text=text, tokens=count_tokens(text), ids=ids, omitted=total - len(ids))


def statements(connection: Connection, scope: Scope, most: int) -> list[Cited]:
    """The key sentence of each drawer that matters most, oldest first."""
    chosen = _foremost(connection, scope, most)
    drawers = by_rows(connection, [one.row for one in chosen])
    best = (key_sentences(drawers[one.row], one.gist, one.gist.topics)[:1] for one in chosen)
    return sorted(without_repeats(one for some in best for one in some), key=lambda s: s.date or "")


def _foremost(connection: Connection, scope: Scope, most: int) -> list[Gisted]:
    """Pins, then by weight, and among equals the newest."""
    pins = gists(connection, scope._replace(pinned=True), limit=most)
    others = sorted(gists(connection, scope, limit=_CONSIDERED), key=_importance, reverse=True)
    return list({one.row: one for one in (*pins, *others)}.values())[:most]


def _importance(one: Gisted) -> float:
    weights = (said.weight for said in one.gist.statements if said.standalone)
    return max(weights, default=0.0) + _BY_KIND.get(one.kind, 0.0)


def _forms(drawer: Drawer, one: Gisted, longest: int) -> Iterator[str]:
    if drawer.tokens <= longest:
        yield drawer.text.strip()
    for sentence in key_sentences(drawer, one.gist, one.gist.topics)[:1]:
        yield sentence.text
    if drawer.kind == "file":
        yield f"{drawer.source}:{drawer.line} {', '.join(one.gist.entities or one.gist.topics)}"
