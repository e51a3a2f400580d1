"""A reasoning model's thoughts, which are no part of its answer."""

import re

_THINKING = re.compile(r"(?is)<(think(?:ing)?)>.*?(?:</\1>|$)")


def without_thinking(reply: str) -> str:
    """Some servers leave out the tag that opens them."""
    answer = _THINKING.sub("", reply).rpartition("</think>")[2]
    return reply if len(answer) == len(reply) else answer.strip()
