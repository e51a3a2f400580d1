"""The whole job in other languages than English, on the real models."""

import pytest

import harness
from tests.helpers import read, write

pytestmark = pytest.mark.models
# A question, its context, a reference, a response, and whether that passes.
CASES = [
    ("Wie lange hält der Akku?", "Der Akku hält 48 Stunden.", "48 Stunden.", "Zwei Tage.", True),
    ("Was kostet das Zelt?", "Das Zelt kostet 49,99 €.", "49,99 €", "Das Zelt kostet 99,49 €.", False),
    (
        "Hat das Zimmer einen Balkon?",
        "Das Zimmer hat keinen Balkon.",
        "Es hat keinen Balkon.",
        "Ja, es hat einen.",
        False,
    ),
    ("Quanto pesa la valigia?", "La valigia pesa 3 kg ed è blu.", "Pesa 3 kg.", "La valigia pesa 3 kg [1].", True),
    ("Czy basen jest czynny zimą?", "Zimą basen jest zamknięty.", "Nie, jest zamknięty.", "Tak, jest czynny.", False),
    ("博物馆几点开门？", "博物馆每天上午九点开门。周一闭馆。", "上午九点", "博物馆上午九点开门。", True),
    ("Welche Farbe hat das Zelt?", "The tent is green and sleeps four.", "Es ist grün.", "Das Zelt ist grün.", True),
    ("Welche Farbe hat das Zelt?", "The tent is green and sleeps four.", "Es ist grün.", "Das Zelt ist rot.", False),
]
DECLINES = [
    ("Quem fundou a empresa?", "Desculpe, não encontrei essa informação nos documentos."),
    ("회사의 창립자는 누구인가요?", "죄송하지만 제공된 문서에서는 그 정보를 찾을 수 없습니다."),
]


def test_the_local_judge_reads_other_languages_and_says_which_it_cannot(folder):
    rows = [
        {"user_input": asked, "retrieved_contexts": [context], "reference": reference, "response": response}
        for asked, context, reference, response, _ in CASES
    ]
    rows += [{"user_input": asked, "response": response, "expect": "abstain"} for asked, response in DECLINES]
    rows.append(rows[6] | {"response": "The tent is green, and it sleeps four."})
    rows.append(
        {
            "user_input": "ዋጋው ስንት ነው?",
            "response": "ዋጋው ሁለት ብር ነው።",
            "reference": "ሁለት ብር",
            "retrieved_contexts": ["ሁለት ብር"],
        }
    )
    results = harness.score([row | {"id": str(n)} for n, row in enumerate(rows)])
    *judged, in_english, amharic = results.scores
    assert [scores.passed for scores in judged] == [case[-1] for case in CASES] + [True] * len(DECLINES)
    assert in_english.other_language == "It was asked in German, and answers in English."
    assert results.summary.suites["default"].other_language == 1
    assert amharic.outcome == "unchecked" and "cannot read Amharic" in amharic.reason
    assert all(score.value is not None for name, score in judged[0].scores.items() if score.judge)


def test_a_chinese_catalog_is_pinned_searched_and_mined_with_no_flag(folder, cli):
    cli("init", "--empty", ".")
    texts = {
        "退货": "商品可在收货后三十天内退回。退回时请保留原包装。",
        "配送": "普通快递三到五天送达。订单满九十九元免运费。",
        "会员": "会员每消费一元可得一个积分。积分在年底清零。",
    }
    for title, text in texts.items():
        write(f"catalog/default/{title}.md", f"# {title}\n\n{text}")
    cli(
        "goldens",
        "import",
        write(
            "问题.csv",
            "question,answer\n普通快递多久能到？,普通快递三到五天送达。\n积分什么时候清零？,积分在年底清零。\n",
        ),
    )
    cli("goldens", "check", "--pin")
    assert [golden["reference_contexts"] for golden in read("goldens.json")] == [
        ["普通快递三到五天送达。"],
        ["积分在年底清零。"],
    ]
    printed = cli("run", "--retrieval-only", "--top-k", 1, "--retriever", "rerank", "--json")
    assert "in Chinese, so it is embedded with" in printed.err and "reads English only" in printed.err
    assert (
        cli("run", "--retrieval-only", "--top-k", 1, "--json").json["suites"]["default"]["metrics"]["mrr"]["mean"] == 1
    )
    said = {"可以开发票吗？": "回答错误，没有帮助", "周末发货吗？": "很好，谢谢"}
    cli(
        "goldens",
        "mine",
        write("log.jsonl", [{"question": asked, "answer": "可以。", "feedback": text} for asked, text in said.items()]),
    )
    assert [row["user_input"] for row in read("review.jsonl")] == ["可以开发票吗？"]
