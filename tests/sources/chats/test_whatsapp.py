import pytest

from tests.sources.chats.chat_samples import texts

STAMPS = [
    "6/14/26, 7:05\u202fPM - ",
    "14/06/2026, 19:05 - ",
    "14/6/2026 7:05\xa0p.\xa0m. - ",
    "14.06.26, 7:05 abends - ",
    "14.6.2026 klo 19.05 - ",
    "14-06-2026 19:05 - ",
    "2026-06-14, 7:05 p.m. - ",
    "2026/6/14 下午7:05 - ",
    "2026. 6. 14. 오후 7:05 - ",
    "١٤\u200f/٦\u200f/٢٠٢٦، ٧:٠٥ م - ",
    "[14/06/2026, 7:05:00 PM] ",
    "[6/14/26, 19:05:00] ",
    "[14.06.26, 19:05:00] ",
]
SPEAKERS = {
    "Mum ❤️": "Mum ❤️",
    "🦊": "🦊",
    "\u202a+1\xa0(555)\xa0010\u20110000\u202c": "+1 (555) 010-0000",
    "~\u202fNoor": "Noor",
    'Tom "T" van der Reed (work)': 'Tom "T" van der Reed (work)',
}


def chat_on(*days):
    return "".join(
        f"{day}, 09:00 - {'Ida' if n % 2 else 'Tom'}: hi\n" for n, day in enumerate(days)
    )


@pytest.mark.parametrize("stamp", STAMPS)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_every_dated_line_is_a_message_of_its_speaker(read, stamp, saved):
    [chat] = read(saved("".join(f"{stamp}{name}: Bring: clay\nKai: too\n" for name in SPEAKERS)))
    assert [(m.speaker, m.text, f"{m.time:%F %R}") for m in chat.messages] == [
        (speaker, "Bring: clay\nKai: too", "2026-06-14 19:05") for speaker in SPEAKERS.values()
    ]


def test_androids_own_lines_are_left_out_and_counted(read):
    lines = ["Calls are encrypted.", "Ida: Hi", 'Tom named the group "Kiln: 2026"', "Ida: Oh"]
    [chat] = read("".join(f"{STAMPS[0]}{line}\n" for line in lines))
    assert (texts(chat), chat.ignored.total()) == (["Hi", "Oh"], 2)


def test_the_notices_of_ios_are_no_persons_words(read):
    stamp = STAMPS[-1]
    [chat] = read(
        f"{stamp}Kiln: \u200eCalls are encrypted.\n\u200e{stamp}Ida: \u200eimage omitted\n"
        f"{stamp}Tom: It said\n{stamp}service started\n{STAMPS[0]}Kai: quoted\n"
    )
    assert [(m.speaker, m.origin, m.text.count("\n")) for m in chat.messages] == [
        ("Kiln", "notice", 0),
        ("Ida", None, 0),
        ("Tom", None, 2),
    ]


@pytest.mark.parametrize(
    ("days", "first"),
    [
        (["3/4/26", "3/13/26"], "2026-03-04"),
        (["3/4/26", "13/4/26"], "2026-04-03"),
        (["9/4/26", "2/5/26"], "2026-04-09"),
        (["4/9/26", "5/2/26"], "2026-04-09"),
        (["03.04.26", "03.04.26"], "2026-04-03"),
        (["5/5/26", "5/5/26"], "2026-05-05"),
        (["26/06/30", "26/07/01"], "2026-06-30"),
    ],
)
def test_the_order_of_day_and_month_comes_from_all_the_dates(read, days, first):
    [chat] = read(chat_on(*days))
    assert f"{chat.messages[0].time:%F}" == first


@pytest.mark.parametrize(
    ("days", "reason"),
    [
        (["4/4/26", "5/4/26"], "line 2: the date '5/4/26' is ambiguous"),
        (["13/4/2026", "4/14/2026"], "some dates have the day first"),
        (["13/4/2026", "31/31/2026"], "line 2: '31/31/2026' is not a date"),
    ],
)
def test_a_date_in_doubt_is_not_guessed(read, days, reason):
    [skipped] = read(chat_on(*days))
    assert skipped.failed and skipped.reason.startswith(reason)


def test_a_word_beside_the_clock_that_is_not_known_is_named(read):
    [skipped] = read("14/06/2026, 7:05 jioni - Ida: Hi\n")
    assert skipped.failed and "jioni" in skipped.reason


def test_names_in_bold_are_still_a_transcripts(read):
    [chat] = read("[2026-06-14 09:00] **Ida:** Hi: all\n[2026-06-14 09:01] **Tom**: Hello\n")
    assert [(m.speaker, m.text) for m in chat.messages] == [("Ida", "Hi: all"), ("Tom", "Hello")]


def test_a_log_is_no_chat(read):
    [skipped] = read("2026-06-14 09:00:01 - INFO: up\n2026-06-14 09:00:02 - ERROR: down\n")
    assert skipped.reason == "text, but not a chat"
