"""A mailbox of one item, so that a slow reader skips ahead and lag never builds up."""

import threading
from collections.abc import Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Newest(Generic[Item]):
    """Iterating waits for each next item, gives None after a silence, and ends once closed."""

    def __init__(self, silence_sec: float) -> None:
        self._silence_sec = silence_sec
        self._changed = threading.Condition()
        self._items: list[Item] = []
        self._closed = False

    def put(self, item: Item) -> bool:
        """Replace whatever has not been taken yet, and tell whether there was any."""
        with self._changed:
            replaced, self._items = bool(self._items), [item]
            self._changed.notify()
        return replaced

    def close(self) -> None:
        """End the reader's loop."""
        with self._changed:
            self._closed = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Item | None]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._closed, self._silence_sec)
                if self._closed:
                    return
                item = self._items.pop() if self._items else None
            yield item
