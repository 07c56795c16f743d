"""Composing only the observation of a large turn, when nothing but its tool calls has changed."""

from collections.abc import Mapping, Sequence

import msgspec
from sqlalchemy import Connection, select

from palacelog.ledger.events import Event, HookHeard, MessageMined, ToolUsed
from palacelog.projections.drawers.compose import turn_of
from palacelog.projections.drawers.model import ComposedDrawer
from palacelog.projections.drawers.observations import Dialogue, compose_observation
from palacelog.projections.drawers.turns import compose_exchanges
from palacelog.projections.tables import dialogues
from palacelog.text.names import make_id

# Judged: a turn with fewer characters is composed again in a few milliseconds.
LARGE_CHARACTERS = 20_000


def is_large_turn(bundle: str, events: Sequence[Event]) -> bool:
    said = (payload for _, _, payload in events if isinstance(payload, MessageMined | HookHeard))
    return (
        bundle.startswith("turn:")
        and sum(len(message.text) for message in said) >= LARGE_CHARACTERS
    )


class LargeTurns:
    """Keeps each large turn's `Dialogue`, with a hash of what it was made from.

    The rows are the same with or without it, provided that the caller drops the dialogue of a turn
    whose observation follows an override of its exchanges.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.observations: dict[str, str] = {}
        """The bundles of which only the observation was composed, each with that drawer's id."""

    def compose(
        self, bundle: str, events: Sequence[Event], referenced: Mapping[str, Event], *, afresh: bool
    ) -> list[ComposedDrawer]:
        if not (found := turn_of(events, referenced)):
            self.drop(bundle)
            return []
        turn, chat = found
        said = sorted(number for number, _, payload in events if not isinstance(payload, ToolUsed))
        basis = make_id(msgspec.json.encode(chat).decode(), *said)
        kept = select(dialogues.c.body).where(
            dialogues.c.bundle == bundle, dialogues.c.basis == basis
        )
        if not afresh and (body := self._connection.scalar(kept)):
            self.observations[bundle] = make_id("observation", turn)
            dialogue = msgspec.json.decode(body, type=Dialogue)
            return list(compose_observation(turn, events, dialogue, chat.cwd))
        exchanges, make_dialogue = compose_exchanges(turn, events, chat)
        dialogue = make_dialogue()
        row = {"bundle": bundle, "basis": basis, "body": msgspec.json.encode(dialogue).decode()}
        self._connection.execute(dialogues.insert().prefix_with("OR REPLACE"), row)
        return [*exchanges, *compose_observation(turn, events, dialogue, chat.cwd)]

    def drop(self, bundle: str) -> None:
        self._connection.execute(dialogues.delete().where(dialogues.c.bundle == bundle))
