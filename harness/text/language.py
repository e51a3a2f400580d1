"""Whether a text is in English, which is all that the local judge's models read."""

import re

from harness.text.words import FUNCTION_WORDS

_WORD = re.compile(r"[^\W\d_]+")
# English function words that are common in other languages too.
_SHARED = frozenset("a i s t d m me no in an so was is of we do on to as am by my her die will also re ve".split())
_ENGLISH = FUNCTION_WORDS - _SHARED
# Log-odds by which another language must beat English: names and jargon make short English texts look foreign.
_MARGIN = 15.0


def is_foreign(text: str) -> bool:
    """True when `text` is clearly not English. Names, numbers and other very short texts never are."""
    found = _WORD.findall(text[:2000])
    letters = "".join(found)
    if sum(letter > "\u024f" and not "\u1e00" <= letter <= "\u1eff" for letter in letters) > 0.4 * len(letters) > 1:
        return True
    common = [word for word in found if word.islower()]
    if len(common) < 2 or len(found) < 4 or sum(word.lower() in _ENGLISH for word in found) > 0.08 * len(found):
        return False
    import py3langid

    # A sentence is read whole, since German capitalises its nouns; a fragment without its names.
    sentence = re.search(r"[.!?]\s*$", text) and len(common) >= 0.4 * len(found)
    ranking = py3langid.rank(" ".join(found if sentence else common))
    return bool(ranking[0][1] - dict(ranking)["en"] > _MARGIN)
