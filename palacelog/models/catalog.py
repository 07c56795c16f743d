"""What is known about an embedding model before it is loaded, and the models known by name."""

import hashlib
from pathlib import Path
from typing import Literal, NamedTuple

from palacelog.settings import DEFAULT_MODEL

MULTILINGUAL_MODEL = "paraphrase-multilingual-MiniLM-L12-v2"
GEMMA_DIMENSIONS = (128, 256, 384, 512, 768)

WINDOW_TOKENS = 256  # The default model's max_seq_length.
SHORTEST_WINDOW = 32  # A judgement: a shorter window hardly holds a sentence.

Pooling = Literal["mean", "cls", "max", "last", "graph"]
"""How the tokens' states become one vector. With "graph", the graph's own output is taken."""


class ModelFile(NamedTuple):
    name: str
    """Its path inside the folder or the hub repository."""
    sha256: str


class Files(NamedTuple):
    tokenizer: ModelFile
    weights: ModelFile
    """An ONNX graph, or safetensors."""
    config: ModelFile | None = None
    """Only with safetensors: the architecture that a graph is built to."""
    data: ModelFile | None = None
    """The tensors of a graph that keeps them in a file of their own."""

    def present(self) -> list[ModelFile]:
        return [file for file in self if file]


class Recipe(NamedTuple):
    """How a model is used."""

    pooling: Pooling = "mean"
    window: int = WINDOW_TOKENS
    query_prefix: str = ""
    text_prefix: str = ""
    lowercase: bool = False
    dimensions: int | None = None
    """How many of the first dimensions are kept, of a model that is trained for that."""

    @property
    def scheme(self) -> str:
        """Part of every identity: it must change whenever a text would get other vectors."""
        scheme = f"even windows of {self.window} tokens, {self.pooling} pooling"
        rest = (self.text_prefix, self.lowercase, self.dimensions)
        return f"{scheme}, {rest!a}" if any(rest) else scheme


class HubRevision(NamedTuple):
    repository: str
    commit: str


class HubRepository(NamedTuple):
    """A repository whose files are not known until they are first downloaded."""

    repository: str
    commit: str | None = None


class Endpoint(NamedTuple):
    url: str
    model: str
    records: Path
    """The folder that remembers how long each endpoint's vectors are."""


class ModelChoice(NamedTuple):
    name: str
    source: Path | HubRevision | HubRepository | Endpoint
    files: Files | None = None
    """Known for a folder and for a revision."""
    recipe: Recipe = Recipe()
    unrelated: float = 0.2
    """The cosine that the nearest of about ten unrelated texts reaches.

    `benchmarks/languages.py` measures it.
    """
    english_only: bool = False

    @property
    def identity(self) -> str:
        """Equal for two models when their vectors may be mixed, wherever they are kept."""
        if isinstance(self.source, Endpoint):
            parts = [self.source.url, self.source.model]
        elif isinstance(self.source, HubRepository):
            parts = [self.source.repository, self.source.commit or ""]
        else:
            parts = [file.sha256 for file in self.files.present()] if self.files else []
        return hashlib.sha256("\n".join([*parts, self.recipe.scheme]).encode()).hexdigest()[:16]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


GEMMA = ModelChoice(
    "embeddinggemma",
    HubRepository("onnx-community/embeddinggemma-300m-ONNX"),
    recipe=Recipe(
        "graph",
        query_prefix="task: search result | query: ",
        text_prefix="title: none | text: ",
        dimensions=384,
    ),
)


def _safetensors(*, tokenizer: str, weights: str, config: str) -> Files:
    return Files(
        ModelFile("tokenizer.json", tokenizer),
        ModelFile("model.safetensors", weights),
        ModelFile("config.json", config),
    )


NAMED_MODELS = (
    ModelChoice(
        DEFAULT_MODEL,
        HubRevision("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"),
        Files(
            ModelFile(
                "tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"
            ),
            ModelFile(
                "onnx/model_quantized.onnx",
                "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
            ),
        ),
        english_only=True,
    ),
    ModelChoice(
        MULTILINGUAL_MODEL,
        HubRevision(
            f"sentence-transformers/{MULTILINGUAL_MODEL}",
            "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        ),
        _safetensors(
            tokenizer="2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
            weights="eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
            config="6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
        ),
        Recipe(window=128),
        unrelated=0.2,
    ),
    ModelChoice(
        "e5-small-v2",
        HubRevision("intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52"),
        _safetensors(
            tokenizer="d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
            weights="45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
            config="5dfb0363cd0243be179c03bcaafd1542d0fbb95e8cbcf575fff3e229342adc2f",
        ),
        Recipe(query_prefix="query: ", text_prefix="passage: "),
        unrelated=0.75,
        english_only=True,
    ),
    GEMMA,
)
