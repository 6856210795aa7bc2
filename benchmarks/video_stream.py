"""A clip as a camera's H.264 messages, decoded again as the nodes and bags do."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import av

from ctx_priming_ros.evaluation.video.clip import RATE, Still
from ctx_priming_ros.io.streams import StreamDecoder

BITS_PER_PIXEL = 0.2  # 1.8 Mbit/s at 720p and 10 Hz
GROUP = 10  # frames from one keyframe to the next


def through_h264(stills: Iterable[Still]) -> Iterator[Still]:
    encoder, decoder = av.CodecContext.create("libx264", "w"), StreamDecoder()
    for number, still in enumerate(stills):
        if not number:
            encoder.width, encoder.height = still.frame.size
            encoder.pix_fmt, encoder.time_base, encoder.gop_size = "yuv420p", 1 / Fraction(RATE), GROUP
            encoder.bit_rate = round(BITS_PER_PIXEL * encoder.width * encoder.height * RATE)
            encoder.options = {"preset": "veryfast", "tune": "zerolatency"}
        picture = av.VideoFrame.from_ndarray(still.frame.bgr(still.frame.size), format="bgr24")
        picture.pts = number
        (packet,) = encoder.encode(picture)
        stamp = SimpleNamespace(sec=0, nanosec=round(still.time * 1e9))
        message = SimpleNamespace(timestamp=stamp, frame_id="", data=bytes(packet), format="h264")
        ((frame, _),) = decoder.decode(message)
        yield replace(still, frame=frame)
