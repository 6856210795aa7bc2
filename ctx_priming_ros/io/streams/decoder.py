"""Decodes one camera's video packets, and gives only the pictures that are whole.

FFmpeg hides a lost packet: it predicts from what it has, and flags nothing. Of the three messages
only FFMPEGPacket can carry a count, and not every driver makes it one. So loss is found in the
stream's own headers. Their counters wrap and start again at keyframes, so a run of just the right
length can be lost unseen there; the pause that it leaves gives it away.
"""

from collections import deque
from contextlib import suppress
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from ctx_priming_ros.core.errors import FrameError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io.streams.forms import codec_of, nanoseconds_of
from ctx_priming_ros.io.streams.h264 import H264
from ctx_priming_ros.io.streams.h265 import H265
from ctx_priming_ros.io.streams.syntax import START_CODE, Picture
from ctx_priming_ros.io.video import DECODER_OPTIONS, frame_of, import_av

HELD_BACK = 32  # pictures; twice what either standard lets a decoder hold
REORDERED = 8  # frames by which the stamps may jump ahead in a stream with B-frames
NEARLY = 0.75  # of a pause's expected length, as stamps jitter
DOUBTFUL = 150_000_000  # nanoseconds; a stream's first step, if longer, may be its period or a loss
KEYFRAME_CURE = "the encoder should send an IDR frame every second or so, with intra refresh off"


class Pauses:
    """Tells a pause long enough to hide a loss that the headers would not show."""

    def __init__(self) -> None:
        self._times: deque[int] = deque(maxlen=16)
        self._since_key = 0
        self._shortest_group: int | None = None  # of pictures, from one keyframe to the next

    def first_step(self, time: int) -> int:
        """How long after the first picture this one comes, if it is the second."""
        return time - self._times[0] if len(self._times) == 1 else 0

    def note(self, time: int, next_time: int, picture: Picture, intact: bool, reordered: bool) -> bool:
        """Whether one came before this picture. `intact` says that none was lost since the last keyframe.

        `next_time` is the next picture's where that is known, and otherwise this one's.
        """
        steps = [later - earlier for earlier, later in pairwise(sorted(self._times)) if later > earlier]
        if self.first_step(time) and next_time != time:
            steps = [abs(next_time - time)]
        missing = (time - max(self._times)) / median(steps) - 1 if steps else 0
        if missing < -HELD_BACK:  # the clock was set back
            self._times.clear()
        self._times.append(time)
        self._since_key += 1
        if picture.key:
            if intact and missing < NEARLY:
                self._shortest_group = min(self._shortest_group or self._since_key, self._since_key)
            self._since_key = 0
            return False
        # The fewest to lose: the rest of this group and the start of the next, or one turn of the counter.
        rest = max((self._shortest_group or 0) - self._since_key, 0)
        hidden = min(rest + min(picture.counter or picture.modulus, self._since_key), picture.modulus)
        return missing >= NEARLY * max(hidden, REORDERED * reordered)


class Packet(NamedTuple):
    message: Any
    picture: Picture
    slices: list[bytes]


class StreamDecoder:
    """Give it every message of one topic, in order. After a loss it waits for the next keyframe.

    In H.264 a recovery point serves as one too. FFmpeg gives no picture until the refresh is complete.
    """

    def __init__(self) -> None:
        self.losses = 0  # of packets, or of pictures to damage
        self._av = import_av()
        self._codec, self._by_pts, self._by_stamp = "", Pauses(), Pauses()
        self._headers: H264 | H265 = H264()
        self._context: Any = None
        self._sources: dict[int, Any] = {}  # the messages whose pictures are still to come, by number
        self._sent = 0
        self._sets: list[bytes] = []  # the parameter sets that were last sent
        self._second: Packet | None = None  # it waits for the third to tell the stream's period
        self._recovering = False  # it began at a recovery point, and has given no picture yet

    @property
    def waiting(self) -> bool:
        """Whether it needs a keyframe, as it does at first."""
        return self._context is None

    def decode(self, message: Any) -> list[tuple[Frame, Any]]:
        """The frames that are now ready, each with the message that carried it.

        Raises FrameError only for what no keyframe can cure.
        """
        codec, data, ready = codec_of(message), bytes(message.data), []
        before, *parts = data.split(START_CODE)
        units = [part for part in parts if part]
        if second := self._second:
            self._second, ready = None, self._take(second, message)
        if before.strip(b"\0"):
            self._lose()
            raise FrameError("the video's packets lack start codes; set the camera to send Annex B")
        if codec != self._codec:
            ready += self.flush()
            self._codec, self._headers = codec, H264() if codec == "h264" else H265()
        try:
            pictures = [picture for unit in units if (picture := self._headers.read(unit))]
        except (ValueError, IndexError):
            return ready + self._lose()
        if not pictures:  # as when parameter sets come by themselves
            return ready
        # Only the slices are kept, as a camera's faulty SEI would count as damage.
        packet = Packet(message, pictures[0], [*filter(self._headers.is_slice, units)])
        if not packet.picture.key and self._by_stamp.first_step(nanoseconds_of(message)) > DOUBTFUL:
            self._second = packet
            return ready
        return ready + self._take(packet, message)

    def _take(self, packet: Packet, newest: Any) -> list[tuple[Frame, Any]]:
        message, picture, units = packet
        paused = self._paused(message, newest, picture)
        if picture.leading and not picture.whole:
            return []
        ready = self._lose() if paused or not picture.whole else []
        if self.waiting:
            if not (picture.key or picture.recovery):
                return ready
            self._context, self._sets, self._recovering = self._open(), [], not picture.key
            units = units if picture.key else [picture.recovery, *units]
        sets = [unit for _, unit in sorted(self._headers.parameter_sets.items())]
        units, self._sets = sets * (picture.key or sets != self._sets) + units, sets
        return ready + self._send(b"".join(START_CODE + unit for unit in units), message)

    def flush(self) -> list[tuple[Frame, Any]]:
        """The frames that are held back for their order. It then waits for a keyframe."""
        context, self._context, self._second, ready = self._context, None, None, []
        with suppress(self._av.FFmpegError):
            ready = self._paired(context.decode(None)) if context else []
        self._sources.clear()
        return ready

    def _paused(self, message: Any, newest: Any, picture: Picture) -> bool:
        """A driver's pts is a count of packets or a time. Either serves, and where it is 0 the stamp does."""
        pts, next_pts = (int(getattr(each, "pts", 0)) for each in (message, newest))
        intact = not self.waiting
        state = picture, intact, intact and bool(self._context.has_b_frames)
        by_pts = self._by_pts.note(pts, next_pts, *state)
        by_stamp = self._by_stamp.note(nanoseconds_of(message), nanoseconds_of(newest), *state)
        return by_pts if pts else by_stamp

    def _open(self) -> Any:
        context = self._av.CodecContext.create(self._codec, "r")
        context.options, context.thread_count = {**DECODER_OPTIONS, "err_detect": "explode"}, 1
        return context

    def _lose(self) -> list[tuple[Frame, Any]]:
        self.losses += not self.waiting
        return self.flush()

    def _send(self, data: bytes, message: Any) -> list[tuple[Frame, Any]]:
        packet, self._sent = self._av.Packet(data), self._sent + 1
        packet.pts, self._sources[self._sent] = self._sent, message
        self._sources.pop(self._sent - HELD_BACK, None)
        try:
            pictures = self._context.decode(packet)
            if not any(picture.is_corrupt for picture in pictures):
                self._recovering &= not pictures
                return self._paired(pictures)
        except self._av.FFmpegError:
            if self._recovering and self._context.has_b_frames and len(self._sources) > 1:
                return []  # it names pictures from before the recovery point, and FFmpeg lacks them
        self._sources.clear()  # what is held back may be damaged too
        return self._lose()

    def _paired(self, pictures: list[Any]) -> list[tuple[Frame, Any]]:
        known = [picture for picture in pictures if picture.pts in self._sources and not picture.is_corrupt]
        return [(frame_of(picture), self._sources[picture.pts]) for picture in known]
