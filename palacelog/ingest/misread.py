"""Replacing what earlier releases stored of a file that they took for a plain list of messages."""

from collections import defaultdict

from palacelog.ledger import queries
from palacelog.ledger.drafts.base import Marks
from palacelog.ledger.drafts.chats import conversation_id
from palacelog.ledger.drafts.packing import is_overridden
from palacelog.ledger.events import ConversationMined, ForgetSet, MessageMined
from palacelog.ledger.store import Ledger
from palacelog.sources.chats.model import Conversation
from palacelog.text.labels import without_framed
from palacelog.text.names import make_id

KEPT = (
    "it was mined earlier as a plain list of messages, and some of that has since been "
    "forgotten, edited, moved, pinned or purged; it stays as it is"
)


class Misreading:
    """What the palace holds of a conversation's earlier reading."""

    def __init__(self, ledger: Ledger, misread: Conversation) -> None:
        self._ledger = ledger
        opening = [message for message in misread.messages if message.text.strip()][:2]
        words = (
            part
            for message in opening
            for part in (message.id, without_framed(ledger.filtered(message.text)))
        )
        self._id = conversation_id(misread.format, misread.session or make_id(*words))
        self.whole = ledger.live(ConversationMined, self._id)
        self.messages: list[MessageMined] = []
        if self.whole:
            with ledger.connection() as connection:
                keys = queries.keys_mentioning(connection, MessageMined.key_of(""), self._id)
            held = map(ledger.value, keys)
            self.messages = [message for message in held if isinstance(message, MessageMined)]

    def has_to_stay(self) -> bool:
        """Whether the user has acted on it. Filing its words under new ids would undo that."""
        turns = defaultdict(list)
        for message in self.messages:
            turns[message.turn].append(message)
        live, session = self._ledger.value, self.whole.session if self.whole else None
        return (
            bool(Marks(self._id, live))
            or self._ledger.live(ForgetSet, ForgetSet.session_id(session, self._id)) is not None
            or any(is_overridden(turn, said, live) for turn, said in turns.items())
        )

    def keys(self) -> list[str]:
        return [held.key for held in (*self.messages, self.whole) if held]
