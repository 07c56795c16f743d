"""What is known about an embedding model before it is loaded."""

import hashlib
from pathlib import Path
from typing import Literal, NamedTuple

WINDOW_TOKENS = 256
SHORTEST_WINDOW = 32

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
    """The cosine that the nearest of about ten unrelated texts reaches."""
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
