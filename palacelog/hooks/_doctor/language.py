"""Whether the model reads the language that the palace is written in."""

from collections.abc import Iterator

from sqlalchemy import func, select

from palacelog.hooks._doctor.findings import Exam, Finding, note
from palacelog.hooks._doctor.indexes import chosen_model
from palacelog.ledger._ledger import Ledger
from palacelog.models._language import SWITCH_COMMAND, is_mostly_not_english
from palacelog.projections._sqlite import Damaged
from palacelog.projections._tables import drawers, passages
from palacelog.projections._views import Views

_SAMPLE = 200


def language(exam: Exam) -> Iterator[Finding]:
    choice = chosen_model(exam)
    if choice is None or not choice.english_only:
        return
    if exam.ledger and is_mostly_not_english(_sample(exam.ledger)):
        cause = "Most drawers are not in English"
    elif exam.settings.language != "en":
        cause = f"The language of your notes is set to {exam.settings.language}"
    else:
        return
    yield note(f"{cause}, and {choice.name} reads only English", f"Run `{SWITCH_COMMAND}`.")


def _sample(ledger: Ledger) -> list[str]:
    """Live drawers from evenly over the palace's history."""
    live = drawers.c.retired.is_(None)
    numbered = select(drawers.c.passage, func.row_number().over(order_by=drawers.c.row).label("n"))
    rows = numbered.where(live).subquery()
    try:
        with Views(ledger, lambda _: None)._current().reading() as connection:
            count = connection.scalar(select(func.count()).where(live)) or 0
            chosen = select(rows.c.passage).where(rows.c.n % (count // _SAMPLE + 1) == 0)
            return list(
                connection.scalars(select(passages.c.text).where(passages.c.id.in_(chosen)))
            )
    except Damaged:  # The check of the lag reports it.
        return []
