"""Which wing a name leads to, after renamings and merges."""

from collections.abc import Iterable

from palacelog.ledger.events import Payload, WingRenamed
from palacelog.text.names import name_key


class Renamings:
    def __init__(self, payloads: Iterable[Payload | None]) -> None:
        renamings = [payload for payload in payloads if isinstance(payload, WingRenamed)]
        self._renamed = {
            name_key(payload.old): name_key(payload.wing)
            for payload in renamings
            if name_key(payload.old) != name_key(payload.wing)
        }
        # A renaming that only respells a name comes last, and so wins.
        renamings.sort(key=lambda payload: (name_key(payload.old) not in self._renamed, payload.id))
        self._spellings = {name_key(payload.wing): payload.wing for payload in renamings}
        self.names = set(self._renamed) | set(self._renamed.values())

    def current(self, wing: str) -> str:
        """The key of the wing that a name leads to."""
        path = [name_key(wing)]
        while (following := self._renamed.get(path[-1])) is not None:
            if following in path:  # Two copies of a palace renamed two wings into each other.
                return min(path[path.index(following) :])
            path.append(following)
        return path[-1]

    def name(self, wing: str) -> str:
        """What a wing is called now."""
        return self._spellings.get(self.current(wing), wing)

    def all_names(self, wings: Iterable[str]) -> set[str]:
        """The keys of some wings, and of all their former names."""
        keys = set(map(self.current, wings))
        return keys | {name for name in self.names if self.current(name) in keys}
