"""Every use case that needs the heavy libraries. `Palace` loads this module on first use."""

from palacelog.ledger._ledger import Ledger
from palacelog.palace._parts import Parts
from palacelog.palace._reading import Reading
from palacelog.palace._searching import Searching
from palacelog.palace._setup import Setup
from palacelog.palace._upkeep import Upkeep


class Engine:
    def __init__(self, setup: Setup, ledger: Ledger) -> None:
        self.parts = Parts(setup, ledger)
        self.reading = Reading(self.parts)
        self.searching = Searching(self.parts, self.reading)
        self.upkeep = Upkeep(self.parts)
