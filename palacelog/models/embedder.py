"""Running ONNX models on texts: the embedder and the reranker."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from palacelog.errors import ModelError, RefusedError, one_line
from palacelog.models.catalog import (
    WINDOW_TOKENS,
    Endpoint,
    HubRevision,
    ModelChoice,
    ModelFile,
    Pooling,
    Recipe,
)
from palacelog.models.download import converted, locate, pinned
from palacelog.models.endpoint import EndpointEmbedder

if TYPE_CHECKING:
    from palacelog.models.token_table import Rewritten

_ADVICE = "set embedding_model to a folder with a sentence encoder and its own tokenizer.json"
_FATAL_ONLY = 4  # onnxruntime's log level.
_DATA_FOLDER = "session.model_external_initializers_file_folder_path"
_POOLED_OUTPUT = "sentence_embedding"
_POOLINGS: dict[str, Callable[[NDArray[np.float32]], Any]] = {
    "mean": lambda states: states.mean(axis=0),
    "max": lambda states: states.max(axis=0),
    "cls": lambda states: states[0],
    "last": lambda states: states[-1],
}

# Enough work to keep the threads busy while the caller stores a result, and little enough
# that a second caller, or Ctrl-C, does not wait long.
_TEXTS_AHEAD_PER_THREAD = 16

_RERANKER_SOURCE = HubRevision(
    "cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a"
)
_RERANKER_TOKENIZER = ModelFile(
    "tokenizer.json", "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66"
)
_RERANKER_WEIGHTS = ModelFile(
    "model.safetensors", "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae"
)
_RERANKER_CONFIG = ModelFile(
    "config.json", "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc"
)
_QUERY_TOKENS = 64  # A judgement: a long question fits, and most of the room goes to the text.
_TEXT_TOKENS = 448  # With the query's, the 512 positions that the model has.


class Graph:
    """One single-threaded session, which any number of threads may run at once."""

    def __init__(
        self,
        path: Path,
        pooling: Pooling = "mean",
        dimensions: int | None = None,
        data: Path | None = None,
    ) -> None:
        """`data` is the file of its tensors, if they have one of their own."""
        self._pooling = pooling
        self._dimensions = dimensions
        self._path = path
        rewritten = None
        if data:  # Only large models have one, and the graph itself is then quick to read.
            from palacelog.models.token_table import with_rows_picked_first  # Loads onnx.

            rewritten = with_rows_picked_first(path, data)
        self._known_tokens = rewritten.rows if rewritten else None
        self._session = _open_session(path, rewritten)
        self._inputs = {
            node.name: np.int32 if node.type == "tensor(int32)" else np.int64
            for node in self._session.get_inputs()
        }
        outputs = [node.name for node in self._session.get_outputs()]
        self._outputs = [_POOLED_OUTPUT] if pooling == "graph" else outputs[:1]
        if self._outputs[0] not in outputs:
            raise ModelError(f"{path} has no output {_POOLED_OUTPUT!r}; {_ADVICE}")
        if unknown := self._inputs.keys() - {"input_ids", "attention_mask", "token_type_ids"}:
            raise ModelError(f"{path} wants the input {min(unknown)!r}; {_ADVICE}")

    def vector(self, ids: list[int]) -> NDArray[np.float32]:
        if self._known_tokens:  # Gemma's tokenizer has a token for images, which its table lacks.
            ids = [id for id in ids if id < self._known_tokens]
        output = self._run(ids or [0], [])
        if output.ndim not in ((2, 3) if self._pooling in _POOLINGS else (2,)):
            raise ModelError(f"{self._path} gives no vector for a text; {_ADVICE}")
        states: NDArray[np.float32] = output[0].astype(np.float32, copy=False)
        pooled = _POOLINGS[self._pooling](states) if states.ndim == 2 else states
        if len(pooled) < (self._dimensions or 0):
            raise ModelError(
                f"{self._path} gives {len(pooled)} dimensions, not {self._dimensions}; {_ADVICE}"
            )
        pooled = pooled[: self._dimensions]
        length = np.linalg.norm(pooled)
        if not np.isfinite(length) or length == 0:
            raise RefusedError(f"{self._path} gave a vector of zeros or NaN; {_ADVICE}")
        return np.asarray(pooled / length, dtype=np.float32)

    def logit(self, first: list[int], second: list[int]) -> float:
        """What a cross-encoder makes of a pair of texts."""
        logit = float(self._run(first, second).flat[0])
        if not np.isfinite(logit):
            raise ModelError(f"{self._path} gave NaN; delete it, and it is built again")
        return logit

    def _run(self, first: list[int], second: list[int]) -> NDArray[Any]:
        # Always a batch of one: an int8 graph takes its scale from the whole batch, so a text's
        # vector would depend on its neighbours.
        rows = {
            "input_ids": first + second,
            "attention_mask": [1] * (len(first) + len(second)),
            "token_type_ids": [0] * len(first) + [1] * len(second),
        }
        feed = {name: np.array([rows[name]], dtype=kind) for name, kind in self._inputs.items()}
        try:
            return np.asarray(self._session.run(self._outputs, feed)[0])
        except Exception as error:  # onnxruntime's errors have no base of their own
            raise RefusedError(f"{self._path} failed ({one_line(error)}); {_ADVICE}") from error


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _open_session(path: Path, rewritten: "Rewritten | None" = None) -> Any:
    # onnxruntime reads this once, as it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    if rewritten:
        options.add_session_config_entry(_DATA_FOLDER, str(rewritten.folder))
    try:
        return onnxruntime.InferenceSession(
            rewritten.graph if rewritten else str(path), options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # onnxruntime's errors have no base of their own
        raise ModelError(f"{path} cannot be loaded ({one_line(error)}); {_ADVICE}") from error


class Windows:
    """Turns a text into windows of token ids that together hold all of it."""

    def __init__(self, path: Path, tokens: int = WINDOW_TOKENS, *, lowercase: bool = False) -> None:
        self._lowercase = lowercase
        try:
            self._tokenizer = Tokenizer.from_file(path).compile()
            self._opening, self._closing = self._special_tokens()
            self._room = tokens - len(self._opening) - len(self._closing)
        except (OSError, ValueError, RefusedError) as error:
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
        try:
            return self._tokenizer.encode(
                text, add_special_tokens=framed, padding=None, truncation=None
            ).ids
        except Exception as error:  # noqa: BLE001 - its errors have no base, and may quote the text.
            raise RefusedError(f"the tokenizer failed ({type(error).__name__})") from None

    def _special_tokens(self) -> tuple[list[int], list[int]]:
        """What the model expects before and after a text, such as [CLS] and [SEP]."""
        bare, framed = self._encode("a"), self._encode("a", framed=True)
        for start in range(len(framed) - len(bare) + 1):
            if framed[start : start + len(bare)] == bare:
                return framed[:start], framed[start + len(bare) :]
        raise ValueError("its special tokens are not at the ends of a text")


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
    data = locate(source, files.data) if files.data else None
    if files.config:
        path = converted(source, files.weights, files.config)
    else:
        path = locate(source, files.weights)
    graph = Graph(path, recipe.pooling, recipe.dimensions, data)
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


class Reranker:
    """Scores how well texts answer a query, with a cross-encoder that reads both at once."""

    def __init__(self, tokenizer: Windows, graph: Graph, threads: int) -> None:
        self._tokenizer = tokenizer
        self._graph = graph
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="reranker")

    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """A logit for each text, from about -11 to 11. A long text scores as its best window."""
        query_ids = self._tokenizer.beginning(query, _QUERY_TOKENS)
        return list(self._pool.map(partial(self._score, query_ids), texts))

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _score(self, query_ids: list[int], text: str) -> float:
        # A pair reads [CLS] query [SEP] text [SEP], so the text's own [CLS] is left out.
        return max(self._graph.logit(query_ids, window[1:]) for window in self._tokenizer.of(text))


def load_reranker(threads: int = 0) -> Reranker:
    """Load the model, downloading it on first use. With `threads` 0, every usable core works."""
    tokenizer = Windows(locate(_RERANKER_SOURCE, _RERANKER_TOKENIZER), _TEXT_TOKENS)
    graph = Graph(converted(_RERANKER_SOURCE, _RERANKER_WEIGHTS, _RERANKER_CONFIG, classifier=True))
    return Reranker(tokenizer, graph, threads or usable_cores())
