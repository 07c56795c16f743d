"""Embeds through a server that speaks OpenAI's embeddings protocol."""

import os
import time
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

import numpy as np
from msgspec import DecodeError, Struct, json
from numpy.typing import NDArray

from palacelog.errors import ModelError, RefusedError, one_line
from palacelog.http_client import NoAnswerError, StatusError, key_problem, post
from palacelog.layout import write_atomically
from palacelog.models.catalog import Endpoint, ModelChoice
from palacelog.models.choice import KEY_VARIABLE

_WINDOW_BYTES = 1000  # About 256 tokens, in any script.
# These are judgements, and were not measured.
_WINDOWS_IN_A_REQUEST = 32  # Few requests, each small enough for a local server.
_QUERY_SECONDS = 20.0  # Somebody waits, but the server may have to load its model first.
_BATCH_SECONDS = 120.0  # A full request, on a server without a GPU.
_PAUSES = (0.5, 2.0)  # Seconds before each retry: enough for a hiccup, and not for an outage.
_RETRIED_STATUSES = (429, 502, 503, 504)
# What servers answer to an input that they cannot take. llama.cpp and Ollama use 500.
_REFUSING_STATUSES = (400, 413, 422, 500)


class _Item(Struct):
    embedding: list[float]
    index: int | None = None


class _Reply(Struct):
    data: list[_Item]


class EndpointEmbedder:
    def __init__(self, choice: ModelChoice, endpoint: Endpoint) -> None:
        self.name = choice.name
        self.identity = choice.identity
        self._endpoint = endpoint
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if problem := key_problem(KEY_VARIABLE, self._key, endpoint.url):
            raise ModelError(problem)
        # A server that is down fails here, and not in the middle of a mine.
        (probe,) = self._request(["a"], _QUERY_SECONDS)
        self._dimensions = choice.recipe.dimensions or self._first_dimensions(len(probe))
        self._normalised(probe)

    def embed(self, texts: Sequence[str]) -> Iterator[NDArray[np.float32]]:
        vectors = self._vectors(
            (window for text in texts for window in _windows(text)), _BATCH_SECONDS
        )
        for text in texts:
            yield np.stack(list(islice(vectors, len(_windows(text)))))

    def embed_query(self, text: str) -> NDArray[np.float32]:
        vectors = list(self._vectors(iter(_windows(text)), _QUERY_SECONDS))
        return self._normalised(np.mean(vectors, axis=0).tolist())

    def close(self) -> None:
        """No connection outlives its request."""

    def _vectors(self, windows: Iterator[str], seconds: float) -> Iterator[NDArray[np.float32]]:
        while batch := list(islice(windows, _WINDOWS_IN_A_REQUEST)):
            yield from map(self._normalised, self._request(batch, seconds))

    def _normalised(self, values: list[float]) -> NDArray[np.float32]:
        length = np.hypot.reduce(values, initial=0.0)
        if not np.isfinite(length) or length == 0:
            raise self._error("gave a vector of zeros or NaN", RefusedError)
        if len(values) != self._dimensions:
            raise self._error(
                f"gave {len(values)} dimensions, not {self._dimensions}; if its model has changed, "
                f"end embedding_model with #{self.name}@{len(values)} to embed everything again"
            )
        return np.asarray(np.divide(values, length), dtype=np.float32)

    def _first_dimensions(self, dimensions: int) -> int:
        """The length of the first vector that this endpoint ever gave, which the index has."""
        path = self._endpoint.records / self.identity
        try:
            if dimensions and not path.exists():
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                write_atomically(path, b"%d\n" % dimensions)
            return dimensions and int(path.read_bytes())
        except (OSError, ValueError) as error:
            raise ModelError(f"{path} cannot be used ({one_line(error)}); delete it") from error

    def _request(self, windows: list[str], seconds: float) -> list[list[float]]:
        body = json.encode({"model": self._endpoint.model, "input": windows})
        try:
            items = json.decode(self._post(body, seconds), type=_Reply).data
        except DecodeError as error:  # Also for NaN, which is not JSON.
            raise self._error(f"gave NaN, or no embeddings ({error})", RefusedError) from None
        by_index = {n if item.index is None else item.index: item for n, item in enumerate(items)}
        if len(items) != len(windows) or sorted(by_index) != list(range(len(windows))):
            raise self._error(f"did not give one vector for each of {len(windows)} texts")
        return [by_index[number].embedding for number in range(len(windows))]

    def _post(self, body: bytes, seconds: float) -> bytes:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        pauses = list(_PAUSES)
        while True:
            try:
                return post(self._endpoint.url, body, headers, seconds)
            except StatusError as error:
                if error.status not in _RETRIED_STATUSES or not pauses:
                    cause = KEY_VARIABLE if error.status in (401, 403) else "embedding_model"
                    kind = RefusedError if error.status in _REFUSING_STATUSES else ModelError
                    raise self._error(f"{error}; check it, and {cause}", kind) from None
                time.sleep(pauses.pop(0))
            except NoAnswerError as error:
                raise self._error(f"{error}; check that it runs") from None

    def _error(self, what: str, kind: type[ModelError] = ModelError) -> ModelError:
        return kind(f"the embedding endpoint {self._endpoint.url} {what}")


def _windows(text: str) -> list[str]:
    """The server's tokenizer is unknown, so even windows are cut by size, at a space if near."""
    encoded = text.encode(errors="replace")
    text = encoded.decode()
    count = max(1, -(-len(encoded) // _WINDOW_BYTES))
    edges = [len(text) * number // count for number in range(1, count)]
    edges = [text.rfind(" ", edge - 40, edge) + 1 or edge for edge in edges]
    # Servers refuse an empty text.
    return [text[start:end].strip() or "." for start, end in pairwise([0, *edges, len(text)])]
