"""Names a topic by the short phrase of its questions that is common in it and nearest to it in meaning."""

from collections import Counter
from collections.abc import Callable, Sequence

from harness.monitoring.clustering import Vectors
from harness.text import scripts
from harness.text.language import Language

_PHRASES_TRIED = 8
_QUESTIONS_READ = 200
_LONGEST = 60  # characters


def name_of(
    questions: Sequence[str], centre: Vectors, language: Language, embed: Callable[[list[str]], Vectors]
) -> str:
    """`questions` have the most typical first, which is the name where they share no phrase."""
    counts = Counter(phrase for question in questions[:_QUESTIONS_READ] for phrase in _phrases(question, language))
    shared = [phrase for phrase, count in counts.items() if count > 1]
    tried = [
        phrase
        for size in (0, 1, 2)
        for phrase in sorted((text for text in shared if text.count(" ") == size), key=counts.__getitem__)[
            -_PHRASES_TRIED:
        ]
    ]
    if not tried:
        return shortened(questions[0])
    cosines = dict(zip(tried, embed(tried) @ centre, strict=True))
    return max(tried, key=lambda phrase: cosines[phrase] * counts[phrase] ** 0.1)


def shortened(question: str) -> str:
    line = " ".join(question.split())
    return line if len(line) <= _LONGEST else f"{line[: _LONGEST - 1]}…"


def _phrases(question: str, language: Language) -> list[str]:
    """Runs of up to three words that begin and end with a content word."""
    words = scripts.segments(question[:400].casefold(), language.code)
    is_content = [word.isalpha() and word not in language.function_words for word in words]
    runs = (
        words[start : end + 1]
        for start in range(len(words))
        for end in range(start, min(start + 3, len(words)))
        if is_content[start] and is_content[end]
    )
    return list(dict.fromkeys(map(" ".join, runs)))
