import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palacelog.errors import SettingsError
from palacelog.hooks.install.files import ProtocolBlock
from palacelog.hooks.install.json_editor import JsonText

WORDS = st.text('ab/*"\\,:{} é', max_size=4)
VALUES = st.recursive(
    st.integers(0, 9) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(WORDS, VALUES, max_size=4)
GAPS = ["", " ", "\n  ", "\r\n\t", ' // #, "}\n', " /* #, ] */ ", "/* #\n */", "//#\r\n"]


def scattered(value, chance):
    """JSON with any gap, comments among them, between any two tokens. Each comment has one #."""

    def tokens(value):
        if not isinstance(value, dict | list):
            return [json.dumps(value)]
        is_object = isinstance(value, dict)
        items = [[json.dumps(k), ":", *tokens(value[k])] if is_object else tokens(k) for k in value]
        inner = [token for item in items for token in [",", *item]][1:]
        return ["{", *inner, "}"] if is_object else ["[", *inner, "]"]

    return "".join(chance.choice(GAPS) + token for token in [*tokens(value), ""])


@given(OBJECTS, OBJECTS, st.randoms(use_true_random=False))
def test_any_value_can_become_any_other_and_no_comment_is_lost(old, new, chance):
    text = scattered({"x": old, "y": [old, 1]}, chance)
    file = JsonText(text, "jsonc")
    file.put(["x"], new)
    file.append(["y"], new)
    file.remove(["y", 0])
    assert JsonText(file.text, "jsonc").get([]) == {"x": new, "y": [1, new]}
    assert file.text.count("#") == text.count("#")


@given(OBJECTS, VALUES, st.sampled_from([None, 2, 4, "\t"]), st.sampled_from(["\n", "\r\n"]))
def test_adding_keeps_the_layout_and_removing_gives_every_byte_back(old, value, indent, newline):
    def saved(values):
        return (json.dumps(values, indent=indent, ensure_ascii=False) + "\n").replace("\n", newline)

    old = {"first": 1, **old}
    file = JsonText(saved(old))
    file.put(["ours", "entry"], value)
    assert file.text == saved({**old, "ours": {"entry": value}})
    file.remove(["ours", "entry"])
    file.prune(["ours"])
    assert file.text == saved(old)


def loosened(value, chance):
    """JSON5, with bare keys, single quotes and trailing commas here and there."""
    if isinstance(value, str) and chance.random() < 0.5:
        return f"'{json.dumps(value)[1:-1]}'"
    if not isinstance(value, dict | list):
        return json.dumps(value)
    if isinstance(value, dict):
        keys = {key: key if key.isalpha() else loosened(key, chance) for key in value}
        items = [
            f"{keys[key]}{chance.choice(GAPS)}:{loosened(value[key], chance)}" for key in value
        ]
    else:
        items = [loosened(one, chance) for one in value]
    inner = ",".join(chance.choice(GAPS) + item + chance.choice(GAPS) for item in items)
    inner += chance.choice(["", ","] if items else [""]) + chance.choice(GAPS)
    return f"{{{inner}}}" if isinstance(value, dict) else f"[{inner}]"


@given(OBJECTS, OBJECTS, st.randoms(use_true_random=False))
def test_the_same_holds_in_json5(old, new, chance):
    text = loosened({"x": old, "y": [old, 1]}, chance)
    file = JsonText(text, "json5")
    assert file.get(["x"]) == old
    file.put(["x"], new)
    file.append(["y"], new)
    file.remove(["y", 0])
    assert JsonText(file.text, "json5").get([]) == {"x": new, "y": [1, new]}
    assert file.text.count("#") == text.count("#")


def test_the_numbers_and_escapes_of_json5_are_read():
    text = "{$a_1: [0xFF, +1, .5, 5., -1e2, Infinity], null: 'it\\'s \\x41\\\n\"//b'}"
    numbers = [255, 1, 0.5, 5, -100, float("inf")]
    assert JsonText(text, "json5").get([]) == {"$a_1": numbers, "null": "it's A\"//b"}


@pytest.mark.parametrize("text", ["{a: b}", "{a: [,]}", "{a: 1,,}", "{a: 'open}", "{a b: 1}"])
def test_what_is_not_json5_is_refused(text):
    with pytest.raises(SettingsError, match="line 1"):
        JsonText(text, "json5")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1,}', "trailing comma"),
        ('{"a": 1} // no', "JSON has no comments"),
        ("[]", "its top level is not a JSON object"),
        ('{"hooks": []}', "hooks is not a JSON object"),
        ('{"hooks": {}, "hooks": {}}', "'hooks' twice"),
        ("{\0}\0", "not in UTF-8"),
        ("[" * 100_000, "too deep"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_kept_whole_is_refused(text, cause):
    with pytest.raises(SettingsError, match=cause):
        JsonText(text).append(["hooks", "Stop"], 1)


@pytest.mark.parametrize("text", ["", "Mine", "Mine\n", "Mine\n\n", "A\r\nB\r\n", "A\r\nB", "\n"])
def test_the_protocol_block_comes_and_goes_without_a_trace(text, tmp_path):
    block = ProtocolBlock(tmp_path)
    added = block.added(text)
    assert added.startswith(text) and "get_observations" in added
    assert block.added(added) == added
    assert block.removed(added) == text


def test_the_protocol_block_is_rewritten_in_its_place(tmp_path):
    block = ProtocolBlock(tmp_path)
    old = "Above\n<!-- palacelog begins -->\nOutdated\n<!-- palacelog ends -->\nBelow\n"
    assert block.added(old) == f"Above\n{block.added('')}Below\n"
    assert block.removed(old) == "Above\nBelow\n"
    with pytest.raises(SettingsError, match="not one pair"):
        block.removed(old.replace("<!-- palacelog ends -->", ""))
