"""The use cases that need the heavy libraries. `Palace` loads this module on first use."""

from collections.abc import Callable

from palacelog.services.access import Reading
from palacelog.services.browse import Browsing
from palacelog.services.config import Setup
from palacelog.services.edits import Curating
from palacelog.services.history import Revisiting
from palacelog.services.indexes import Upkeep
from palacelog.services.notes import Recording
from palacelog.services.purge import Purging
from palacelog.services.runtime import Parts
from palacelog.services.search import Searching
from palacelog.services.sessions import Following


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
