"""The three meanings of "recall at k", over the first k distinct sessions of a search."""

from statistics import fmean
from typing import NamedTuple

from rich import box
from rich.table import Table

CUTOFFS = (1, 5, 10)
OVERALL = "overall"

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

    def share(self, k: int) -> float:
        return len(set(self.gold) & set(self.found[:k])) / len(self.gold)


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
