"""Scores how well texts answer a query, with a cross-encoder that reads both at once."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from palacelog.models._converted import converted
from palacelog.models._description import HubRevision, ModelFile
from palacelog.models._files import locate
from palacelog.models._graph import Graph, usable_cores
from palacelog.models._windows import Windows

_SOURCE = HubRevision(
    "cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a"
)
_TOKENIZER = ModelFile(
    "tokenizer.json", "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66"
)
_WEIGHTS = ModelFile(
    "model.safetensors", "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae"
)
_CONFIG = ModelFile(
    "config.json", "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc"
)
_QUERY_TOKENS = 64
_TEXT_TOKENS = 448  # With the query's, the 512 positions that the model has.


class Reranker:
    def __init__(self, tokenizer: Windows, graph: Graph, threads: int) -> None:
        self._tokenizer = tokenizer
        self._graph = graph
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="reranker")

    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """A logit for each text, from about -11 to 11. A long text scores as its best window."""
        asked = self._tokenizer.beginning(query, _QUERY_TOKENS)
        return list(self._pool.map(partial(self._score, asked), texts))

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _score(self, asked: list[int], text: str) -> float:
        # A pair reads [CLS] query [SEP] text [SEP], so the text's own [CLS] is left out.
        return max(self._graph.logit(asked, window[1:]) for window in self._tokenizer.of(text))


def load_reranker(threads: int = 0) -> Reranker:
    """Load the model, downloading it on first use. With `threads` 0, every usable core works."""
    tokenizer = Windows(locate(_SOURCE, _TOKENIZER), _TEXT_TOKENS)
    graph = Graph(converted(_SOURCE, _WEIGHTS, _CONFIG, classifier=True))
    return Reranker(tokenizer, graph, threads or usable_cores())
