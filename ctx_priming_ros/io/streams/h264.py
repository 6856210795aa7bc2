"""Follows an H.264 stream's headers (ITU-T H.264, 7.3), to tell whether a reference picture is missing."""

import re

from ctx_priming_ros.io.streams.syntax import Bits, Picture, unescaped

SLICE, IDR, SEI, SPS, PPS = 1, 5, 6, 7, 8
RECOVERY_POINT = 6  # a type of SEI message
SEI_HEAD = re.compile(rb"(\xff*+.)(\xff*+.)", re.S)  # a message's type and size, each the sum of its bytes
HIGH_PROFILES = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}


def _skip_scaling_list(bits: Bits, size: int) -> None:
    scale = 8
    for _ in range(size):
        code = bits.number()
        if not (scale := (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256):
            return


def _recovery_point(unit: bytes) -> bytes:
    """That message of an SEI unit, as a unit by itself. Open groups and intra refresh begin with one."""
    data, start = unescaped(unit), 1
    while head := SEI_HEAD.match(data, start):
        start = head.end() + sum(head[2])
        if sum(head[1]) == RECOVERY_POINT:
            return bytes([SEI]) + data[head.start() : start] + b"\x80"
    return b""


class H264:
    """`frame_num` rises by one after each reference picture, so any other step is a loss."""

    def __init__(self) -> None:
        self.parameter_sets: dict[tuple[int, int], bytes] = {}  # by their type and id
        self._plane_bits = self._count_bits = self._expected = 0
        self._recovery = b""  # for the next picture

    def _read_sps(self, bits: Bits) -> int:
        profile, _, number = bits.read(8), bits.read(16), bits.number(31)
        self._plane_bits = 0
        if profile in HIGH_PROFILES:
            full_chroma = bits.number() == 3
            self._plane_bits = 2 * (full_chroma and bits.read())
            bits.skip_numbers(2)  # bit depths
            bits.read()
            for index in range((12 if full_chroma else 8) * bits.read()):
                if bits.read():
                    _skip_scaling_list(bits, 16 if index < 6 else 64)
        self._count_bits = bits.number(12) + 4
        return number

    @staticmethod
    def is_slice(unit: bytes) -> bool:
        return unit[0] % 32 in (SLICE, IDR)

    def read(self, unit: bytes) -> Picture | None:
        """The picture that this NAL unit begins, if any."""
        bits = Bits(unit)
        is_reference, kind = bits.read(3) > 0, bits.read(5)
        if kind == SEI:
            self._recovery = _recovery_point(unit) or self._recovery
        if kind in (SPS, PPS):
            self.parameter_sets[kind, self._read_sps(bits) if kind == SPS else bits.number(255)] = unit
        if kind not in (SLICE, IDR) or not self._count_bits or bits.number():  # the slice's first macroblock
            return None
        bits.skip_numbers(2)  # the slice's type and its PPS
        bits.read(self._plane_bits)
        count, modulus = bits.read(self._count_bits), 1 << self._count_bits
        whole, self._expected = kind == IDR or count == self._expected, (count + is_reference) % modulus
        recovery, self._recovery = self._recovery * (kind != IDR), b""
        return Picture(kind == IDR, whole, False, count, modulus, recovery)
