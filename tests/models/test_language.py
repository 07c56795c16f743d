import pytest

from palacelog.models.choice import is_mostly_not_english

ENGLISH = "We chose the café in Kraków because it is close to the office."
POLISH = "Nie wdrażamy w piątek, bo to jest ryzykowne."


@pytest.mark.parametrize(
    "text",
    [
        POLISH,
        "Les sauvegardes ont lieu dans la nuit.",
        "我们选了 Postgres，因为需要事务。",
        "Мы выбрали Postgres из-за транзакций.",
        "Yarın sabah büyük toplantı yapılacak.",
    ],
)
def test_other_languages_are_told_by_stop_words_script_or_accents(text):
    assert is_mostly_not_english([text] * 3 + [ENGLISH] * 2)


@pytest.mark.parametrize("text", [ENGLISH, "y = w * z + u - o", "12 34", "", "My son is ten"])
def test_english_code_and_numbers_outweigh_a_few_foreign_texts(text):
    assert not is_mostly_not_english([text] * 10 + [POLISH] * 3)
