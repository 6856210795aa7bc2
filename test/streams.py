"""A camera's H.264 and H.265 packets, in each message that carries them."""

from fractions import Fraction
from functools import cache
from types import SimpleNamespace

import av
import cv2
import numpy as np

FORMS = {
    "ffmpeg": "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "foxglove": "foxglove_msgs/msg/CompressedVideo",
    "image": "sensor_msgs/msg/CompressedImage",
}


@cache
def panning(count, width=96, height=64):
    """Frames that all differ, so that one predicted from the wrong picture is wrong."""
    noise = np.random.default_rng(0).integers(0, 256, (height // 8, (width + count) // 4, 3), np.uint8)
    wall = cv2.resize(noise, (2 * (width + count), height))
    return [np.ascontiguousarray(wall[:, 2 * n : 2 * n + width]) for n in range(count)]


def packets(images, codec="h264", group=10, b_frames=0, settings=""):
    """(frame number, is a keyframe, bytes), in the order in which they are sent."""
    encoder = av.CodecContext.create({"h264": "libx264", "h265": "libx265"}[codec], "w")
    encoder.height, encoder.width = images[0].shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", Fraction(1, 10), 1
    own = f"keyint={group}:min-keyint={group}:scenecut=0:bframes={b_frames}:b-adapt=0"
    own += ":log-level=none:pools=none:frame-threads=1" * (codec == "h265") + f":{settings}" * bool(settings)
    encoder.options = {"preset": "veryfast", "crf": "18", f"x{codec[1:]}-params": own}
    made = []
    for number, image in enumerate(images):
        picture = av.VideoFrame.from_ndarray(image, format="bgr24").reformat(format="yuv420p")
        picture.pts = number
        made += encoder.encode(picture)
    return [(packet.pts, packet.is_keyframe, bytes(packet)) for packet in made + encoder.encode(None)]


def fields(form, codec, number, key, data):
    """Those of the message, but for its stamp and frame_id."""
    if form == "ffmpeg":
        return {"encoding": f"{codec};yuv420p;bgr8;bgr8", "pts": number, "flags": int(key), "data": data}
    return {"format": codec, "data": data}


def message(form, codec, number, key, data, seconds=None):
    """At 10 Hz, unless its time is given. It keeps its frame's `number`, for the test."""
    sec, nanosec = divmod(round(1e9 * (100 + (number / 10 if seconds is None else seconds))), 10**9)
    stamp = SimpleNamespace(sec=sec, nanosec=nanosec)
    head = {"header": SimpleNamespace(stamp=stamp, frame_id="camera")}
    head = {"timestamp": stamp, "frame_id": "camera"} if form == "foxglove" else head
    return SimpleNamespace(**head, **fields(form, codec, number, key, data), number=number)
