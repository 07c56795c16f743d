"""What a remote that is limited to some wings gets. What cannot be placed is never shared."""

from collections.abc import Iterable
from functools import cached_property

from palacelog._text.names import make_id, name_key
from palacelog.ledger._events import MarkSet, Payload
from palacelog.ledger._marks import length_id
from palacelog.ledger._receiving import Record
from palacelog.palace._parts import Parts
from palacelog.palace._replication.placing import Placing, payload_of

_LONGEST_MARKED = 4000


class Sharing:
    """The views have to be up to date."""

    def __init__(self, parts: Parts, wings: Iterable[str]) -> None:
        self._ledger = parts.ledger
        self.placing = Placing(parts)
        self._wings = {key for one in wings for key in (name_key(one), self.placing.renamed(one))}
        rules = (*sorted(self._wings), *self.placing.rules)
        self.signature = make_id(*rules, self._ledger.last_delivery())
        """While it stays, and nothing is filed anew, a payload is judged as it was before."""

    def is_shared(self, record: Record) -> bool:
        payload = payload_of(record)
        if isinstance(payload, MarkSet) and payload.digests:
            return payload.id in self._marks_of_texts
        return self._is_within(payload, record.header.origin)

    def _is_within(self, payload: Payload | None, origin: str) -> bool:
        return self.placing.of(payload, origin) <= self._wings

    @cached_property
    def _marks_of_texts(self) -> set[str]:
        """They do not name their sources, so the ids that shared sources could give are tried."""
        marks = self._ledger.all_live(MarkSet)
        sources = (m.id for m in marks if not (m.digests or m.whole) and self._is_within(m, ""))
        lengths = range(1, _LONGEST_MARKED + 1)
        possible = (length_id(source, length) for source in sources for length in lengths)
        return {one.id for one in marks}.intersection(possible)
