"""Which topics a node's cameras are on, and where each camera's outputs go."""

import math
import re
from dataclasses import dataclass

from ctx_priming_ros.bringup.options import TRANSPORTS, split_names
from ctx_priming_ros.core.errors import PrimingError

MOST_CAMERAS = 32
_NAME = r"[A-Za-z_]\w*"
PATH = rf"{_NAME}(/{_NAME})*"


def base_topic(topic: str) -> str:
    """The image topic behind one of image_transport's, such as /front/image_raw/compressed."""
    base, _, last = topic.rpartition("/")
    return base if base and last in TRANSPORTS[1:] else topic


def transport_topic(topic: str, transport: str) -> str:
    return topic if transport == "raw" else f"{base_topic(topic)}/{transport}"


def namespace_of(topic: str) -> str:
    """With its last slash, so that a sibling's name can be added."""
    return "".join(base_topic(topic).rpartition("/")[:2])


@dataclass(frozen=True)
class CameraTopic:
    topic: str = "image"
    prefix: str = ""  # goes before the name of each of its outputs
    weight: float = 1.0


def _weights(text: str, count: int) -> list[float]:
    try:
        weights = [float(word) for word in split_names(text)] or [1.0] * count
    except ValueError:
        weights = []
    if len(weights) != count or not all(0 < weight < math.inf for weight in weights):
        raise PrimingError(f"weights must be {count} numbers above 0, one for each camera, not {text!r}")
    return weights


def camera_topics(cameras: str, weights: str = "", namespace: str = "/") -> list[CameraTopic]:
    """The cameras that the parameter `cameras` lists; with none, the one on `image`."""
    topics = split_names(cameras)
    if len(topics) > MOST_CAMERAS:
        raise PrimingError(f"cameras lists {len(topics)} topics, past the limit of {MOST_CAMERAS}")
    taken: dict[str, str] = {}
    for topic in topics:
        if not re.fullmatch(f"/?{PATH}", topic, re.ASCII):
            raise PrimingError(f"cameras must list topics such as /front/image_raw, not {topic!r}")
        full = topic if topic.startswith("/") else f"{namespace.rstrip('/')}/{topic}"
        if (other := taken.get(place := namespace_of(full))) == full:
            raise PrimingError(f"cameras names {full} twice")
        if other:
            raise PrimingError(
                f"the cameras {other} and {full} share a namespace, so both would publish {place}tracks; "
                "give each camera a namespace of its own"
            )
        taken[place] = full
    shares = _weights(weights, len(topics) or 1)
    listed = [CameraTopic(t, namespace_of(t), share) for t, share in zip(topics, shares, strict=False)]
    return listed or [CameraTopic()]
