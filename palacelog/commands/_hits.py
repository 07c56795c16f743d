"""Printing a search's answer."""

from palacelog._results.basic import Hits
from palacelog.commands._output import notice, show, show_json
from palacelog.commands._rendering import fact_line, shown_hit

DEFAULT_LIMIT = 5


def show_hits(hits: Hits, *, as_json: bool = False, explain: bool = False) -> None:
    if as_json:
        show_json(list(hits))
    else:
        facts = "\n".join(map(fact_line, hits.facts))
        blocks = [facts, *(shown_hit(hit, explained=explain) for hit in hits)]
        show("\n\n".join(filter(None, blocks)) or "Nothing relevant.")
    if hits.elsewhere:
        wings = ", ".join(f"{name} ({count})" for name, count in hits.elsewhere.items())
        notice(f"Other wings have matches: {wings}. Search without --wing to see them.")
    for text in hits.notices:
        notice(text)
