"""Columns whose text is made only when it is asked for."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any


class LazyCells(Sequence[str]):
    """A column that reads like a list of text. Most of a wide table's columns are never used."""

    @abstractmethod
    def make_texts(self) -> list[str]: ...

    @abstractmethod
    def take(self, rows: Sequence[int]) -> "LazyCells": ...

    @cached_property
    def texts(self) -> list[str]:
        return self.make_texts()

    def __getitem__(self, index: Any) -> Any:
        return self.texts[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)
