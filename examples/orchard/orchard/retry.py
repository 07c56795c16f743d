"""Retries for calls to the payment provider, which drops connections in the morning peak."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class RetryPolicy:
    """Exponential backoff with jitter, so that waiting orders do not all come back at once.

    Only retry a charge that has an idempotency key, or a customer may pay twice for one crate.
    """

    attempts: int = 4
    first_delay: float = 0.5
    longest_delay: float = 8.0

    def delay(self, attempt: int) -> float:
        return random.uniform(0, min(self.longest_delay, self.first_delay * 2**attempt))

    def run(self, call: Callable[[], Result]) -> Result:
        for attempt in range(self.attempts - 1):
            try:
                return call()
            except (ConnectionError, TimeoutError):
                time.sleep(self.delay(attempt))
        return call()
