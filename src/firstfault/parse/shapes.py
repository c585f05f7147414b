"""Texts that differ only in their digits are laid out alike, and most lines of a log do."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from firstfault.knowledge.patterns import SAME_DIGIT

MOST_SHAPES = 5000

Answer = TypeVar("Answer")


def by_shape(ask: Callable[[str], Answer], most: int = MOST_SHAPES) -> Callable[[str], Answer]:
    """Remembers the answers of a function that cannot tell one digit from another."""
    answers: dict[bytes, Answer] = {}

    def remembered(text: str) -> Answer:
        shape = text.encode("utf-8", "replace").translate(SAME_DIGIT)
        try:
            return answers[shape]
        except KeyError:
            if len(answers) >= most:
                answers.clear()
            answer = answers[shape] = ask(text)
            return answer

    return remembered
