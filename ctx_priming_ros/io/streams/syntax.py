"""What H.264 and H.265 share: NAL units, their bit fields, and what a picture's header tells."""

from typing import NamedTuple

START_CODE = b"\0\0\1"
HEADER_BYTES = 4096  # of a NAL unit; every field that is read lies within these


class Picture(NamedTuple):
    """A picture's place in its stream."""

    key: bool  # decoding can begin here
    whole: bool = True  # every picture that it is predicted from has been seen
    leading: bool = False  # it is shown before its keyframe, and nothing later is predicted from it
    counter: int = 0  # the header's counter, which starts again at each IDR picture
    modulus: int = 1  # where that counter wraps
    recovery: bytes = b""  # a NAL unit which says that decoding can begin here, though it is no keyframe


def unescaped(unit: bytes) -> bytes:
    """The start of a NAL unit, less the bytes that keep start codes out of it."""
    return unit[:HEADER_BYTES].replace(b"\0\0\3", b"\0\0")


class Bits:
    """The fields of a NAL unit, in order. Raises ValueError past its end."""

    def __init__(self, unit: bytes) -> None:
        self._data, self._at = unescaped(unit), 0

    def read(self, count: int = 1) -> int:
        start, self._at = self._at // 8, self._at + count
        if self._at > 8 * len(self._data):
            raise ValueError("a header ends too early")
        return (int.from_bytes(self._data[start : (self._at + 7) // 8]) >> -self._at % 8) % (1 << count)

    def number(self, most: int = 2**32) -> int:
        """An unsigned Exp-Golomb code."""
        zeros = 0
        while not self.read():
            zeros += 1
        if (value := (1 << zeros) - 1 + self.read(zeros)) > most:
            raise ValueError("a header's field is out of range")
        return value

    def skip_numbers(self, count: int) -> None:
        for _ in range(count):
            self.number()
