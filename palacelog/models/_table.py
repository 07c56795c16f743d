"""The models that are known by name. `benchmarks/languages.py` measures `unrelated`."""

from palacelog._settings import DEFAULT_MODEL
from palacelog.models._description import (
    Files,
    HubRepository,
    HubRevision,
    ModelChoice,
    ModelFile,
    Recipe,
)

MULTILINGUAL_MODEL = "paraphrase-multilingual-MiniLM-L12-v2"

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
GEMMA_DIMENSIONS = (128, 256, 384, 512, 768)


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
