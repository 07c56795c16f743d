"""The use cases that need the heavy libraries. `Palace` loads this module on first use."""

from collections.abc import Callable

from palacelog.palace._browsing import Browsing
from palacelog.palace._curating import Curating
from palacelog.palace._following import Following
from palacelog.palace._parts import Parts
from palacelog.palace._purging import Purging
from palacelog.palace._reading import Reading
from palacelog.palace._recording import Recording
from palacelog.palace._revisiting import Revisiting
from palacelog.palace._searching import Searching
from palacelog.palace._setup import Setup
from palacelog.palace._upkeep import Upkeep


class Engine:
    def __init__(self, setup: Setup, recording: Recording, own_wing: Callable[[], str]) -> None:
        self.parts = Parts(setup, recording.ledger)
        self.reading = Reading(self.parts, own_wing)
        self.searching = Searching(self.parts, self.reading)
        self.browsing = Browsing(self.parts, self.reading)
        self.curating = Curating(self.parts, self.reading)
        self.following = Following(self.parts, self.reading)
        self.purging = Purging(self.parts, self.reading)
        self.revisiting = Revisiting(self.parts, self.reading)
        self.upkeep = Upkeep(self.parts)
