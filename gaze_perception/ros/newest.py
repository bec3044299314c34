"""A mailbox of one item, so that a slow reader skips ahead and lag never builds up."""

import threading
from collections.abc import Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Newest(Generic[Item]):
    """Iterating waits for each next item, and ends once the mailbox is closed."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._items: list[Item] = []
        self._closed = False

    def put(self, item: Item) -> None:
        """Replace whatever has not been taken yet."""
        with self._changed:
            self._items = [item]
            self._changed.notify()

    def close(self) -> None:
        """End the reader's loop."""
        with self._changed:
            self._closed = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Item]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._closed)
                if self._closed:
                    return
                item = self._items.pop()
            yield item
