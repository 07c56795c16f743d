"""A real model folder that needs no download: each token has a fixed random vector.

A text's vector is the mean of its tokens' vectors, so texts that share words are near and
others are not. Any word is spelt in pieces of up to three letters; stop words count for little.
"""

import json
import string
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

DIMENSIONS = 64

_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")
_STOP_WORDS = (
    "a an and are at be did do for how i in is it of on or the to was we what when who why you"
)
_FAINT = 0.05


def build(folder: Path, seed: int = 0) -> Path:
    """Write the model into `folder`. Each seed gives a model with an identity of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_bytes(_tokenizer())
    (folder / "model.onnx").write_bytes(_graph(seed))
    return folder


@cache
def _vocabulary() -> dict[str, int]:
    pieces = [
        "".join(letters)
        for length in (1, 2, 3)
        for letters in product(string.ascii_lowercase, repeat=length)
    ]
    pieces += ["".join(digits) for n in (1, 2) for digits in product(string.digits, repeat=n)]
    tokens = [*_SPECIAL, *_STOP_WORDS.split(), *string.punctuation, *pieces]
    tokens += [f"##{piece}" for piece in pieces]
    return {token: number for number, token in enumerate(dict.fromkeys(tokens))}


@cache
def _tokenizer() -> bytes:
    vocabulary = _vocabulary()
    description = {
        "version": "1.0",
        # As in the default model's file. The embedder has to override both.
        "truncation": {
            "direction": "Right",
            "max_length": 128,
            "strategy": "LongestFirst",
            "stride": 0,
        },
        "padding": {
            "strategy": {"Fixed": 128},
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "[PAD]",
        },
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "BertProcessing",
            "cls": ["[CLS]", vocabulary["[CLS]"]],
            "sep": ["[SEP]", vocabulary["[SEP]"]],
        },
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": vocabulary,
        },
    }
    return json.dumps(description).encode()


@cache
def _graph(seed: int) -> bytes:
    vocabulary = _vocabulary()
    table = np.random.default_rng(seed).standard_normal((len(vocabulary), DIMENSIONS))
    # Tokens that unrelated texts share: stop words, punctuation, and a word's last letter.
    endings = [f"##{letter}" for letter in string.ascii_lowercase]
    common = [*_SPECIAL, *_STOP_WORDS.split(), *string.punctuation, *endings]
    table[[vocabulary[token] for token in common]] *= _FAINT
    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["table", "input_ids"], ["rows"]),
            helper.make_node("Cast", ["rows"], ["last_hidden_state"], to=TensorProto.FLOAT),
        ],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "tokens"])],
        [
            helper.make_tensor_value_info(
                "last_hidden_state", TensorProto.FLOAT, ["batch", "tokens", DIMENSIONS]
            )
        ],
        [numpy_helper.from_array((table * 24).clip(-127, 127).round().astype(np.int8), "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()
