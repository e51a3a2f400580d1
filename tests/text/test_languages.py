import pytest

from harness.goldens.similar import Questions
from harness.retrieval.keywords import Keywords
from harness.text import detection, scripts
from harness.text.language import code_of, named
from harness.text.phrases import bare_label, has_phrase, stands_whole

YEAR = named("en").quantities("1 year")[0].value


@pytest.mark.parametrize(
    ("code", "texts"),
    [
        ("de", ["Wie lange hält der Akku?", "Zwei Tage."]),
        ("es", ["Sí, hay plazas.", "No hay plazas."]),
        ("fi", ["Mikä on toimitusaika?", "Kaksi viikkoa."]),
        ("ja", ["送料は？", "500円"]),
        ("zh", ["如何设置 requests.Session 的 timeout？", "用 timeout=5"]),
        ("ru", ["Сколько стоит?", "49 евро"]),
        ("am", ["ዋጋው ስንት ነው?", "ሁለት ብር"]),
        ("en", ["Who wrote Faust?", "Johann Wolfgang von Goethe"]),
        ("en", ["who sang la vida es un carnaval", "Celia Cruz"]),
        ("en", ["Install?", "pip install foo-bar --upgrade"]),
    ],
)
def test_a_cases_language_is_found_from_all_of_its_text(code, texts):
    assert detection.of_case(texts, ()).code == code


@pytest.mark.parametrize(
    ("code", "text", "value", "kind"),
    [
        ("de", "49,99 €", 49.99, "euro"),
        ("de", "1.299 Euro", 1299, "euro"),
        ("de", "49.99", 49.99, ""),
        ("de", "3 Millionen Dollar", 3e6, "dollar"),
        ("de", "nach 24 Monaten", 2 * YEAR, "[time]"),
        ("fr", "1 299,50 €", 1299.5, "euro"),
        ("fr", "deux ans", 2 * YEAR, "[time]"),
        ("hi", "१,२५,०००", 125_000, ""),
        ("hi", "2 लाख", 200_000, ""),
        ("zh", "保修两年", 2 * YEAR, "[time]"),
        ("zh", "3万", 30_000, ""),
        ("ar", "٤٩٫٩٩", 49.99, ""),
    ],
)
def test_a_figure_is_one_value(code, text, value, kind):
    assert [(found.value, found.kind) for found in named(code).quantities(text)] == [(pytest.approx(value), kind)]


@pytest.mark.parametrize(
    ("code", "query", "texts"),
    [
        ("de", "Kosten der Lieferungen", ["Die Rechnung kommt per Post.", "Die Lieferung kostet nichts."]),
        ("zh", "退货需要什么", ["商店每天九点开门。", "退货时请出示收据。"]),
        ("hi", "किताबों की कीमत", ["कितना कातिब कुतुब", "यह किताब सस्ती है"]),
        ("th", "ร้านเปิดกี่โมง", ["สินค้ารับประกันสองปี", "ร้านเปิดเก้าโมงเช้า"]),
    ],
)
def test_keywords_find_the_second_text_alone(code, query, texts):
    assert [position for position, score in Keywords(texts, named(code)).search(query, 2).items() if score] == [1]


def test_sentences_end_as_the_language_ends_them():
    assert len(named("de").sentences("Das gilt z. B. ab dem 3. Oktober. Danach nicht.")) == 2
    assert named("zh").sentences("可以退货。请带收据！") == ["可以退货。", "请带收据！"]
    assert len(named("hi").sentences("दुकान खुली है। कल बंद रहेगी।")) == 2
    assert stands_whole("可以退货。请带收据。", "请带收据。") and not stands_whole("不可以退货。", "可以退货。")


def test_phrases_match_whole_words_and_numbers():
    assert has_phrase("Es kostet 49,99 €.", "49,99") and not has_phrase("Es kostet 49,99 €.", "49")
    assert not has_phrase("1.000 Stück", "1") and has_phrase("कीमत १२ रुपये", "12")
    assert not has_phrase("किताब", "ताब") and bare_label("退款。") == "退款"
    assert scripts.length("退货时请出示收据") == 4 and scripts.opening("退货时请出示收据", 2) == "退货时请"


def test_duplicates_keep_negations_and_vowel_signs():
    known = Questions()
    for question in ("Kann ich die Ware ohne Beleg zurückgeben?", "क्या यह दिन में मिलता है?", "可以退货吗？"):
        known.add(question, None, question)
    assert known.find("kann ich die ware ohne beleg zurückgeben") and known.find("可以退货吗?")
    for other in ("Kann ich die Ware mit Beleg zurückgeben?", "क्या यह दान में मिलता है?", "不可以退货吗？"):
        assert known.find(other) is None


def test_an_answer_in_another_language_is_seen_and_a_name_is_not():
    asked = "Wie lange gilt die Garantie?"
    assert [item.code for item in detection.mismatch(asked, "The warranty lasts for two years.")] == ["de", "en"]
    assert not detection.mismatch(asked, "Die Garantie gilt zwei Jahre ab Kauf.")
    assert not detection.mismatch("Wie heißt das Buch?", "Gone with the Wind")


def test_a_language_is_named_by_code_or_by_name():
    assert [code_of(given) for given in ("pt-BR", "German", "nb")] == ["pt", "de", "no"]
    with pytest.raises(ValueError, match="ISO 639"):
        code_of("Deutschland")
