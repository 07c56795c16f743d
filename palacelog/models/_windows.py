"""Turns a text into windows of token ids that together hold all of it."""

from itertools import pairwise
from pathlib import Path

from tokenizers import Tokenizer

from palacelog._errors import ModelError
from palacelog.models._description import WINDOW_TOKENS
from palacelog.models._files import one_line


class Windows:
    def __init__(self, path: Path, tokens: int = WINDOW_TOKENS, *, lowercase: bool = False) -> None:
        self._lowercase = lowercase
        try:
            self._tokenizer = Tokenizer.from_file(path).compile()
            self._opening, self._closing = self._special_tokens()
            self._room = tokens - len(self._opening) - len(self._closing)
        except (OSError, ValueError) as error:
            raise ModelError(
                f"{path} is not a usable tokenizer ({one_line(error)}); "
                "replace it with the model's own tokenizer.json"
            ) from error

    def of(self, text: str, prefix: str = "") -> list[list[int]]:
        """At least one window. They are of even length, so that none is a meaningless scrap."""
        lead = self._encode(prefix.rstrip()) if prefix else []
        # Encoded together, since the prefix's last space may belong to the text's first token.
        ids = self._encode(prefix + text)[len(lead) :]
        opening, room = self._opening + lead, max(1, self._room - len(lead))
        count = max(1, -(-len(ids) // room))
        edges = [len(ids) * number // count for number in range(count + 1)]
        return [opening + ids[start:end] + self._closing for start, end in pairwise(edges)]

    def beginning(self, text: str, tokens: int) -> list[int]:
        """One window, with as much of the text as fits into so many tokens."""
        room = tokens - len(self._opening) - len(self._closing)
        return self._opening + self._encode(text)[:room] + self._closing

    def _encode(self, text: str, *, framed: bool = False) -> list[int]:
        # A lone surrogate, as in an undecodable argument, is refused by the tokenizer.
        text = text.encode(errors="replace").decode()
        text = text.lower() if self._lowercase else text
        # A tokenizer.json may carry padding and truncation of its own; None turns them off.
        return self._tokenizer.encode(
            text, add_special_tokens=framed, padding=None, truncation=None
        ).ids

    def _special_tokens(self) -> tuple[list[int], list[int]]:
        """What the model expects before and after a text, such as [CLS] and [SEP]."""
        bare, framed = self._encode("a"), self._encode("a", framed=True)
        for start in range(len(framed) - len(bare) + 1):
            if framed[start : start + len(bare)] == bare:
                return framed[:start], framed[start + len(bare) :]
        raise ValueError("its special tokens are not at the ends of a text")
