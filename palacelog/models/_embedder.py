"""Turns texts into vectors, on all cores."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from palacelog.models._converted import converted
from palacelog.models._description import Endpoint, ModelChoice, Recipe
from palacelog.models._endpoint import EndpointEmbedder
from palacelog.models._files import locate
from palacelog.models._graph import Graph, usable_cores
from palacelog.models._pinning import pinned
from palacelog.models._windows import Windows

# Enough work to keep the threads busy while the caller stores a result, and little enough
# that a second caller, or Ctrl-C, does not wait long.
_TEXTS_AHEAD_PER_THREAD = 16


class Embedder(Protocol):
    name: str
    identity: str

    def embed(self, texts: Sequence[str]) -> Iterator[NDArray[np.float32]]:
        """Yield for each text, in order, a matrix with one unit vector per window of the text."""

    def embed_query(self, text: str) -> NDArray[np.float32]:
        """One unit vector for a text that is searched for."""

    def close(self) -> None: ...


def load_embedder(choice: ModelChoice, threads: int = 0) -> Embedder:
    """Load a model, downloading it on first use. With `threads` 0, every usable core works."""
    if isinstance(choice.source, Endpoint):
        return EndpointEmbedder(choice, choice.source)
    source, files, recipe = pinned(choice)
    windows = Windows(locate(source, files.tokenizer), recipe.window, lowercase=recipe.lowercase)
    if files.data:
        locate(source, files.data)
    if files.config:
        path = converted(source, files.weights, files.config)
    else:
        path = locate(source, files.weights)
    graph = Graph(path, recipe.pooling, recipe.dimensions)
    # A graph that does not fit its tokenizer fails here, and not in the middle of a mine.
    graph.vector(windows.of("a")[0])
    return _OnnxEmbedder(choice, recipe, windows, graph, threads or usable_cores())


class _OnnxEmbedder:
    def __init__(
        self, choice: ModelChoice, recipe: Recipe, windows: Windows, graph: Graph, threads: int
    ) -> None:
        self.name = choice.name
        self.identity = choice.identity
        self._cut_text = partial(windows.of, prefix=recipe.text_prefix)
        self._cut_query = partial(windows.of, prefix=recipe.query_prefix)
        self._graph = graph
        self._texts_ahead = threads * _TEXTS_AHEAD_PER_THREAD
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="embedder")

    def embed(self, texts: Sequence[str]) -> Iterator[NDArray[np.float32]]:
        if len(texts) == 1 and len(windows := self._cut_text(texts[0])) == 1:
            # One note runs in the thread of its caller, so it never queues behind a mine.
            yield np.stack([self._graph.vector(windows[0])])
        else:
            yield from self._in_pool(texts)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        mean = np.mean([self._graph.vector(ids) for ids in self._cut_query(text)], axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _in_pool(self, texts: Sequence[str]) -> Iterator[NDArray[np.float32]]:
        pending: deque[list[Future[NDArray[np.float32]]]] = deque()

        def oldest() -> NDArray[np.float32]:
            matrix = np.stack([future.result() for future in pending[0]])
            pending.popleft()
            return matrix

        try:
            for windows in map(self._cut_text, texts):
                pending.append([self._pool.submit(self._graph.vector, ids) for ids in windows])
                if len(pending) > self._texts_ahead:
                    yield oldest()
            while pending:
                yield oldest()
        finally:
            for futures in pending:
                for future in futures:
                    future.cancel()
