"""A plain RVL encoder, to test the decoder with."""

import struct
from itertools import groupby


def encode_rvl(pixels) -> bytes:
    """Return cols, rows and the stream: what follows a compressedDepth message's header."""
    runs = [list(run) for _, run in groupby(pixels.ravel().tolist(), bool)]
    if runs[0][0]:
        runs.insert(0, [])
    numbers, previous = [], 0
    for zeros, readings in zip(runs[::2], [*runs[1::2], []], strict=False):
        numbers += [len(zeros), len(readings)]
        for reading in readings:
            step, previous = reading - previous, reading
            numbers.append(2 * step if step >= 0 else -2 * step - 1)
    nibbles = []
    for number in numbers:
        *lower, top = (int(digit) for digit in reversed(f"{number:o}"))
        nibbles += [f"{digit + 8:x}" for digit in lower] + [str(top)]
    text = "".join(nibbles)
    words = [int(text[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(text), 8)]
    return struct.pack(f"<{2 + len(words)}I", *pixels.shape[::-1], *words)
