"""The three meanings of "recall at k", over the first k distinct sessions of a search."""

from collections.abc import Callable, Collection, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table

from palacelog import Hit

CUTOFFS = (1, 5, 10)
OVERALL = "overall"
READ_CHARACTERS = 4000

_MEASURES = {
    "any": lambda share: share > 0,
    "share": lambda share: share,
    "all": lambda share: share == 1,
}
_SCORES = [(f"{name}@{k}", measure, k) for name, measure in _MEASURES.items() for k in CUTOFFS]


class Outcome(NamedTuple):
    conversation: str
    question: str
    category: str
    gold: list[str]
    found: list[str]
    """Distinct sessions, best first."""
    without: dict[str, list[str]] = {}  # noqa: RUF012
    """The same when one signal is taken out of the scores."""
    read: float | None = None
    """The share of the gold turns that lie in the first characters returned."""

    def share(self, k: int) -> float:
        return len(set(self.gold) & set(self.found[:k])) / len(self.gold)


def first_sessions(sessions: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(sessions))[: max(CUTOFFS)]


def judged(
    hits: Sequence[Hit], gold_turns: Collection[str], name: Callable[[str], str] = str
) -> dict:
    """The fields of an Outcome that come from a search. `name` gives a session its gold name."""

    def without(signal: str) -> list[str]:
        ordered = sorted(hits, key=lambda hit: hit.signals.get(signal, 0) - hit.score)
        return first_sessions(name(hit.session) for hit in ordered)

    seen, characters = set(), 0
    for hit in hits:
        if (characters := characters + len(hit.text)) > READ_CHARACTERS:
            break
        seen |= {message.id for message in hit.messages}
    return {
        "found": first_sessions(name(hit.session) for hit in hits),
        "without": {signal: without(signal) for signal in {s for h in hits for s in h.signals}},
        "read": len(seen.intersection(gold_turns)) / len(gold_turns) if gold_turns else None,
    }


def report(outcomes: list[Outcome]) -> dict:
    signals = sorted({signal for one in outcomes for signal in one.without})
    shares = [one.read for one in outcomes if one.read is not None]
    return {
        "recall": summarise(outcomes),
        "ablations": {
            f"without {signal}": _scores(
                [one._replace(found=one.without.get(signal, one.found)) for one in outcomes]
            )
            for signal in signals
        },
        "gold_turns_read": round(100 * fmean(shares), 2) if shares else None,
    }


def show(figures: dict) -> None:
    rows = figures["recall"] | figures["ablations"] | figures.get("peers", {})
    Console(width=100).print(table(rows))
    if (share := figures["gold_turns_read"]) is not None:
        print(f"Gold turns in the first {READ_CHARACTERS:,} characters: {share:.1f}%")


def summarise(outcomes: list[Outcome]) -> dict[str, dict[str, float]]:
    """Percentages over all questions, and over those of each category."""
    groups = {OVERALL: outcomes}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.category):
        groups.setdefault(outcome.category, []).append(outcome)
    return {name: _scores(group) for name, group in groups.items()}


def table(summary: dict[str, dict[str, float]]) -> Table:
    result = Table(
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
        pad_edge=False,
        caption="Among the first k distinct sessions: any gold session, "
        "the mean share of them, all of them (%)",
    )
    result.add_column("", overflow="fold")
    for heading in ("n", *(name.replace("@", "\n@") for name, _, _ in _SCORES)):
        result.add_column(heading, justify="right", no_wrap=True)
    for group, scores in summary.items():
        figures = (f"{scores[name]:.1f}" for name, _, _ in _SCORES)
        result.add_row(group, str(scores["questions"]), *figures)
    return result


def _scores(outcomes: list[Outcome]) -> dict[str, float]:
    return {"questions": len(outcomes)} | {
        name: round(100 * fmean(measure(outcome.share(k)) for outcome in outcomes), 2)
        for name, measure, k in _SCORES
    }
