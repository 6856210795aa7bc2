"""Follows an H.265 stream's headers (ITU-T H.265, 7.3), to tell whether a reference picture is missing."""

from ctx_priming_ros.io.streams.syntax import Bits, Picture

RASL, KEY, IDR = (8, 9), range(16, 22), (19, 20)
VPS, SPS, PPS = 32, 33, 34

# The pictures to keep: how far each is from the current one, and whether that is predicted from it.
References = list[tuple[int, bool]]


def _skip_profiles(bits: Bits, sub_layers: int) -> None:
    bits.read(96)
    lengths = [88 * bits.read() + 8 * bits.read() for _ in range(sub_layers)]
    bits.read(sum(lengths) + (2 * (8 - sub_layers) if sub_layers else 0))


def _skip_scaling_lists(bits: Bits) -> None:
    for numbers in [16] * 6 + [64] * 6 + [65] * 8:
        bits.skip_numbers(numbers if bits.read() else 1)


def _read_references(bits: Bits, earlier: list[References], in_slice: bool) -> References:
    """A short-term reference picture set, which may be stated as a shift of an earlier one."""
    found = []
    if earlier and bits.read():
        base = earlier[-1 - (bits.number(len(earlier) - 1) if in_slice else 0)]
        shift = (-1 if bits.read() else 1) * (bits.number() + 1)
        for distance in [*(distance for distance, _ in base), 0]:
            used = bool(bits.read())
            if (used or bits.read()) and distance + shift:
                found.append((distance + shift, used))
    else:
        for sign, count in [(-1, bits.number(16)), (1, bits.number(16))]:
            distance = 0
            for _ in range(count):
                distance += sign * (bits.number() + 1)
                found.append((distance, bool(bits.read())))
    return sorted(found, key=lambda each: (each[0] > 0, abs(each[0])))


class H265:
    """Each picture lists those that it is predicted from, by their picture order count."""

    def __init__(self) -> None:
        self.parameter_sets: dict[tuple[int, int], bytes] = {}  # by their type and id
        self._plane_bits = self._count_bits = 0
        self._extra_bits: dict[int, tuple[int, int]] = {}  # by PPS: before and after a slice's type
        self._sets: list[References] = []
        self._held: set[int] = set()

    def _read_sps(self, bits: Bits) -> int:
        _, sub_layers, _ = bits.read(4), bits.read(3), bits.read()
        _skip_profiles(bits, sub_layers)
        number = bits.number(15)
        self._plane_bits = 2 * (bits.number() == 3 and bits.read())
        bits.skip_numbers(2)  # the size
        bits.skip_numbers(4 * bits.read() + 2)  # the crop, and bit depths
        self._count_bits = bits.number(12) + 4
        bits.skip_numbers(3 * (1 + sub_layers * bits.read()) + 6)  # buffering, and block sizes
        if bits.read() and bits.read():
            _skip_scaling_lists(bits)
        if bits.read(3) % 2:  # the third flag enables PCM
            bits.read(8)
            bits.skip_numbers(2)
            bits.read()
        self._sets = []
        for _ in range(bits.number(64)):
            self._sets.append(_read_references(bits, self._sets, in_slice=False))
        return number

    def _read_pps(self, bits: Bits) -> int:
        number, _, _, has_output_flag = bits.number(63), bits.number(), bits.read(), bits.read()
        self._extra_bits[number] = bits.read(3), has_output_flag
        return number

    def _read_slice(self, bits: Bits, kind: int) -> Picture | None:
        bits.read(kind in KEY)
        if not self._count_bits or not (extra := self._extra_bits.get(bits.number())):
            return None
        bits.read(extra[0])
        bits.number()
        bits.read(extra[1] + self._plane_bits)
        count, modulus, references = 0, 1 << self._count_bits, []
        if kind not in IDR:
            count = bits.read(self._count_bits)
            if bits.read():
                references = self._sets[bits.read((len(self._sets) - 1).bit_length())]
            else:
                references = _read_references(bits, self._sets, in_slice=True)
        needed = {(count + distance) % modulus for distance, used in references if used}
        whole = kind in KEY or (needed <= self._held and count not in self._held)
        kept = self._held & {(count + distance) % modulus for distance, _ in references}
        self._held = kept | {count} if whole else kept if kind in RASL else set()
        return Picture(kind in KEY, whole, kind in RASL, count, modulus)

    @staticmethod
    def is_slice(unit: bytes) -> bool:
        return unit[0] // 2 < KEY.stop

    def read(self, unit: bytes) -> Picture | None:
        """The picture that this NAL unit begins, if any."""
        bits = Bits(unit)
        kind, layer, _ = bits.read(7), bits.read(6), bits.read(3)
        if layer:
            return None
        if kind == VPS:
            self.parameter_sets[kind, bits.read(4)] = unit
        elif kind in (SPS, PPS):
            self.parameter_sets[kind, self._read_sps(bits) if kind == SPS else self._read_pps(bits)] = unit
        return self._read_slice(bits, kind) if kind < KEY.stop and bits.read() else None
