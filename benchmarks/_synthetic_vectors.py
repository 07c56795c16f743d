"""A stand-in for the model, for a palace too large to embed: each word has a random vector."""

import zlib

import numpy as np

_WORDS, _DIMENSIONS = 1 << 15, 384


class SyntheticEmbedder:
    def __init__(self) -> None:
        self._words = np.random.default_rng(0).standard_normal((_WORDS, _DIMENSIONS), np.float32)

    def embed(self, texts):
        return (self.embed_query(text)[np.newaxis] for text in texts)

    def embed_query(self, text: str):
        rows = [zlib.crc32(word) % _WORDS for word in text.lower().encode().split() if word[3:]]
        vector = self._words[rows or [0]].sum(axis=0)
        return vector / np.linalg.norm(vector)

    def close(self) -> None:
        pass
