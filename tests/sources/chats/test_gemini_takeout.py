import pytest

from tests.sources.chats.chat_samples import TIME, takeout_activity, texts

LINK = "https://gemini.google.com/app/8f60459e"
ANSWER = "<p>Cone <b>six</b> &amp; up.</p><ul><li>a_b</li></ul><pre><code>if a:\n  b</code></pre>"
AS_TEXT = "Cone six & up.\n\n- a_b\n\n```\nif a:\n  b\n```"


def page(*bodies, product="Gemini Apps"):
    cards = (
        f'<div class="outer-cell"><p class="mdl-typography--title">{product}<br></p>'
        f'<div class="content-cell a">{body}<br></div><div class="content-cell b"></div>'
        f'<div class="content-cell c"><b>Details:</b><br><a href="{LINK}">{LINK}</a></div></div>'
        for body in bodies
    )
    return f"<html><head><style>{'p{}' * 50_000}</style></head><body>{''.join(cards)}</body></html>"


def test_exchanges_are_grouped_by_link_or_else_by_day_oldest_first(read):
    linked = {"details": [{"url": LINK}]}
    chats = read(
        [
            takeout_activity(
                "Prompted And then?", "2026-03-04T09:00:00Z", "<p>Cool.</p>", **linked
            ),
            takeout_activity("Created Gemini Canvas titled Plan", TIME, "<p>Plan</p>"),
            takeout_activity("Searched for Gemini", header="Search"),
            takeout_activity("Prompted Alone", TIME),
            takeout_activity("Prompted Which cone?", TIME, ANSWER, **linked),
        ]
    )
    assert {chat.session: texts(chat) for chat in chats} == {
        "8f60459e": ["Which cone?", AS_TEXT, "And then?", "Cool."],
        "gemini-2026-03-02": ["Alone"],
    }
    assert sum(chat.ignored.total() for chat in chats) == 2


@pytest.mark.parametrize(
    ("title", "prompt"),
    [("送信したメッセージ: 窯は?", "窯は?"), ("Zapytano Co to?", "Zapytano Co to?")],
)
def test_a_verb_is_taken_off_only_when_it_is_known(read, title, prompt):
    assert texts(*read([takeout_activity(title, TIME, "<p>A.</p>")])) == [prompt, "A."]


@pytest.mark.parametrize(
    "stamp",
    [
        "Mar 2, 2026, 10:00:00\u202fAM CET",
        "2 Mar 2026, 09:00:00 GMT",
        "2026年3月2日 17:00:00 GMT+08:00",
    ],
)
def test_the_html_export_gives_the_same_messages_as_the_json(read, stamp):
    attached = 'Attached 1 file.<br>-  <a href="a.png">a.png</a>'
    [chat] = read(page(f"Prompted\xa0Is 1 &lt; 2?<br>Say.<br>{attached}<br>{stamp}<br>{ANSWER}"))
    title, time = "Prompted Is 1 < 2?\nSay.", "2026-03-02T09:00:00Z"
    assert [chat] == read([takeout_activity(title, time, ANSWER, details=[{"url": LINK}])])


@pytest.mark.parametrize(
    "stamp", ["02.03.2026, 10:00:00 MEZ", "2 mars 2026, 10:00:00 CET", "later"]
)
def test_html_with_dates_that_cannot_be_read_asks_for_json(read, stamp):
    [skipped] = read(page(f"Prompted Hi<br>{stamp}<br><p>Hello.</p>"))
    assert skipped.failed and skipped.reason.endswith("as JSON")


def test_the_page_of_another_product_is_no_chat(read):
    [skipped] = read(page("Searched for Gemini<br>2 Mar 2026, 09:00:00 GMT", product="Search"))
    assert (skipped.reason, skipped.failed) == ("text, but not a chat", False)


def test_an_answer_of_any_depth_keeps_its_words(read):
    assert (
        texts(*read([takeout_activity("Prompted Hi", TIME, "<div>" * 2000 + "Deep")]))[1] == "Deep"
    )
