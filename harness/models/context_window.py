"""Notices a server that cuts a long prompt and answers all the same, as Ollama does."""

from collections.abc import Awaitable, Callable

# A count below this is a placeholder: no model's window is that small.
_SMALLEST_WINDOW = 128
_SLACK = 16
PADDING = "x " * 4 * _SLACK


class ContextWindow:
    """The only sign is the count of prompt tokens in the reply. It stays put when a cut prompt is made longer."""

    def __init__(self) -> None:
        self._cut_at: set[int] = set()
        self._largest_count = 0
        self._characters_per_token = 4.7

    async def was_cut(self, prompt: str, count: int | None, recount: Callable[[], Awaitable[int | None]]) -> bool:
        """`recount` sends the prompt again with PADDING. It is called only when the count leaves a doubt."""
        if count is None or count < _SMALLEST_WINDOW:
            return False
        if count < 0.8 * len(prompt.split()):  # a word takes at least a token
            return True
        if count in self._cut_at:
            return True
        too_few = len(prompt) / count > 1.15 * self._characters_per_token
        round_size = min(count % 1024, -count % 1024) <= _SLACK and count + _SLACK >= self._largest_count
        self._largest_count = max(self._largest_count, count)
        if not too_few and not round_size:
            return False
        padded = await recount()
        if padded is not None and padded <= count:
            self._cut_at.add(count)
            return True
        self._largest_count = max(self._largest_count, padded or 0)
        self._characters_per_token = max(self._characters_per_token, len(prompt) / count)
        return False
