import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from palacelog._errors import SettingsError
from palacelog.hooks._install.json_text import JsonText
from palacelog.hooks._install.protocol import ProtocolBlock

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
    file = JsonText(text, comments=True)
    file.put(["x"], new)
    file.append(["y"], new)
    file.remove(["y", 0])
    assert JsonText(file.text, comments=True).get([]) == {"x": new, "y": [1, new]}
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
