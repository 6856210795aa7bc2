"""A camera that pans over red things, and a detector of them, both in the probe node."""

import array
import itertools
import time
from collections import deque
from fractions import Fraction

import cv2
import numpy as np
import pytest
import wall
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from harness import float_map, header, image
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from synthetic import red_boxes

from ctx_priming_ros import boxes_to_likelihood
from ctx_priming_ros.adapters import messages
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.io.encodings import FrameDecoder
from ctx_priming_ros.nodes.support.messages import detections_message, installed_types, message_class
from ctx_priming_ros.nodes.support.status import Status

SIZE, SWING, STEP = (640, 360), 120, 8
THINGS = np.array([[150, 40, 210, 80], [540, 250, 590, 310]])
VISION, YOLO = (message_class(kind) if kind in installed_types() else None for kind in messages.TYPES)
needs_yolo = pytest.mark.skipif(not YOLO, reason="yolo_msgs is not installed")


def pixels_of(message):
    frame = FrameDecoder().decode(message)
    return frame.bgr(frame.size)


def prior_on(boxes):
    return float_map(boxes_to_likelihood(np.reshape(boxes, (-1, 4)), np.ones(len(boxes)), SIZE, (64, 36)))


def find_red(canvas):
    boxes, scores = red_boxes(canvas)
    return Detections(boxes, scores, ["thing"] * len(scores), size=canvas.shape[1::-1])


class Camera:
    """It pans to and fro. A frame's `frame_id` is its number, which holds whatever the stamps do."""

    def __init__(self, ros, stamps=None, priors=None, topic="image", things=THINGS):
        self._stamps, self._things, self.truth = stamps or ros.stamps, things, []
        self._images = topic and ros.publisher(topic)
        self._priors = [(ros.publisher(topic), which) for topic, which in (priors or {}).items()]
        noise = np.random.default_rng(0).integers(60, 160, (45, 95), np.uint8)
        self._world = cv2.cvtColor(cv2.resize(noise, (SIZE[0] + SWING, SIZE[1])), cv2.COLOR_GRAY2BGR)
        for x0, y0, x1, y1 in things:
            self._world[y0:y1, x0:x1] = (0, 0, 255)
        self.priors_flow = True

    def film(self):
        """The next frame's pixels and header."""
        left = abs(len(self.truth) * STEP % (2 * SWING) - SWING)
        self.truth.append(self._things - [left, 0, left, 0])
        return self._world[:, left : left + SIZE[0]], header(next(self._stamps), str(len(self.truth) - 1))

    def shoot(self):
        pixels, stamped = self.film()
        frame = image(pixels)
        frame.header = stamped
        self._images.publish(frame)
        for publisher, which in self._priors if self.priors_flow else []:
            prior = prior_on(self.truth[-1][which])
            prior.header = frame.header
            publisher.publish(prior)

    def error(self, message):
        """How far, at worst, a box of this message is from a thing in its frame."""
        boxes, truth = messages.read(message).boxes_xyxy, self.truth[number_of(message)]
        return np.abs(boxes[:, None] - truth).max(2).min(1).max(initial=0)


class Encoder:
    """Frames as video packets of this message class, with a keyframe in every ten."""

    def __init__(self, size, kind=CompressedImage, codec="h264"):
        import av

        self._size, self._kind, self._codec, self._numbers = size, kind, codec, itertools.count()
        self._frame_of, context = av.VideoFrame.from_ndarray, av.CodecContext.create(f"libx{codec[1:]}", "w")
        context.width, context.height, context.pix_fmt, context.time_base = *size, "yuv420p", Fraction(1, 10)
        context.options = {"tune": "zerolatency", "preset": "ultrafast", "g": "10"}
        context.options |= {"x265-params": "log-level=none:keyint=10"} if codec == "h265" else {}
        self._context = context

    def packet(self, pixels, header):
        frame = self._frame_of(np.ascontiguousarray(pixels), "bgr24")
        frame.pts = next(self._numbers)
        (packet,) = self._context.encode(frame)
        kind, codec, data = self._kind, self._codec, array.array("B", bytes(packet))
        if kind is CompressedImage:
            return kind(header=header, format=codec, data=data)
        if hasattr(kind, "header"):
            return kind(header=header, encoding=codec, width=self._size[0], height=self._size[1], data=data)
        return kind(timestamp=header.stamp, frame_id=header.frame_id, format=codec, data=data)


def wall_calibration():
    width, height = wall.SIZE
    k = [wall.FOCAL, 0.0, width / 2, 0.0, wall.FOCAL, height / 2, 0.0, 0.0, 1.0]
    return CameraInfo(width=width, height=height, k=k, distortion_model="plumb_bob", d=[0.0] * 5)


def transforms(stamp, parent, child, x=0.0, facing_the_wall=False):
    link = TransformStamped(header=header(stamp, parent), child_frame_id=child)
    link.transform.translation.x = float(x)
    if facing_the_wall:  # z along the parent's y, and y down
        link.transform.rotation.x, link.transform.rotation.w = -(0.5**0.5), 0.5**0.5
    return message_class("tf2_msgs/msg/TFMessage")(transforms=[link])


def number_of(message):
    return int(message.header.frame_id)


class Detector:
    """It takes `seconds` over each canvas, one after another, and may lose every third."""

    def __init__(self, ros, kind=VISION, find=find_red, seconds=0.0, lossy=False, edit=lambda message: None):
        self._node, self._kind, self.find, self._edit = ros.node, kind, find, edit
        self.seconds, self._fates = seconds, itertools.cycle([True, True, not lossy])
        self.canvases, self.answered, self._work, self._free = [], [], deque(), 0.0
        self.publisher = ros.publisher("focus/detections", kind)
        self._subscription = ros.node.create_subscription(Image, "focus/image", self._take, 100)
        self._timer = ros.node.create_timer(0.01, self._answer)

    def _take(self, canvas):
        self.canvases.append(canvas)
        self._free = max(self._free, time.monotonic()) + self.seconds
        if next(self._fates):
            self._work.append((self._free, canvas))

    def _answer(self):
        while self._work and self._work[0][0] <= time.monotonic():
            canvas = self._work.popleft()[1]
            message = detections_message(self.find(pixels_of(canvas)), canvas.header, self._kind)
            self._edit(message)
            self.publisher.publish(message)
            self.answered.append(number_of(canvas))

    def stop(self):
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._subscription)
        self._node.destroy_publisher(self.publisher)


def statuses(ros):
    """`focus/status` by the frame's number."""
    seen = {}
    ros.node.create_subscription(
        DiagnosticArray, "focus/status", lambda m: seen.update({number_of(m): Status.of(m)}), 100
    )
    return seen


def complete(received):
    """The messages that hold as many objects as there are things."""
    return [message for message in received if len(message.detections) == len(THINGS)]
