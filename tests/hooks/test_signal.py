import json
from collections import Counter

import pytest

from palacelog.hooks.signal import all_text
from palacelog.ledger.privacy.filter import PrivacyFilter
from palacelog.sources.chats.content import tool_output

SECRET = "Maple7road"


@pytest.mark.parametrize("as_text", [all_text, tool_output])
@pytest.mark.parametrize(
    "result",
    [
        {"username": "app", "password": SECRET},
        {"result": {"data": [{"db": {"clientSecret": SECRET}}]}},
        {"password": {"value": SECRET}},
        {"passwords": [SECRET]},
        {"password": f"{SECRET}\n"},
        {"env": [{"name": "DB_PASSWORD", "value": SECRET}]},
        {"Value": SECRET, "Type": "SecureString", "Name": "/prod/db/password"},
        {"Name": "/prod/db/password", "Type": "SecureString", "Value": SECRET},
        {"name": "db_password", "content": SECRET},
        {"body": json.dumps({"inner": json.dumps({"password": SECRET})})},
        {"file": f"machine a\nlogin b\npassword {SECRET}\n"},
        {"пароль": SECRET},
        [{"type": "text", "text": json.dumps({"password": SECRET}, indent=2)}],
    ],
)
def test_a_structured_result_keeps_what_marks_a_secret(result, as_text):
    text = as_text(result)
    assert SECRET in text
    assert SECRET not in PrivacyFilter().clean(text, Counter())


def test_text_has_no_label_and_data_has():
    assert all_text({"stdout": "a", "stderr": "b", "interrupted": False}) == "a\nb"
    assert all_text({"content": [{"type": "text", "text": "a"}]}) == "a"
    assert all_text({"title": "a", "count": 2, "body": "b\nc"}) == 'title: "a"\nbody:\nb\nc'
