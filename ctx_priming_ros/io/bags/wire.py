"""From a recorded message's bytes to its fields, in whichever form its ROS release gave it."""

from functools import cache
from typing import Any, NamedTuple

from ctx_priming_ros.adapters import messages
from ctx_priming_ros.io import streams

# Many bags store no definitions. These give the bytes of earlier vision_msgs today's field names.
DETECTION = "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\n"
WITH_IMAGE = f"{DETECTION}sensor_msgs/Image source_img\n"
NUMBERED = {"ObjectHypothesis": "int64 class_id\nfloat64 score"}
FORMS: dict[str, dict[str, str]] = {
    "since Galactic": {},
    "Foxy": {"Detection2D": f"{WITH_IMAGE}bool is_tracking\nstring id"},
    "ROS 1": {"Detection2D": WITH_IMAGE, **NUMBERED},
}
TF = {"tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms"}


class Topic(NamedTuple):
    kind: str
    messages: int


class Record(NamedTuple):
    topic: str
    time: int  # nanoseconds, when it was recorded
    data: bytes | memoryview
    ros1: bool = False  # how it is serialised


@cache
def typestore(form: str = "since Galactic", ros1: bool = False) -> Any:
    from rosbags import typesys

    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.ROS2_JAZZY)
    earlier = {f"vision_msgs/msg/{name}": text for name, text in FORMS[form].items()}
    for name, text in (messages.DEFINITIONS | streams.DEFINITIONS | TF | earlier).items():
        store.register(typesys.get_types_from_msg(text, name))
    return store


class Unpacker:
    """Reads one bag's messages. A wrong form leaves bytes over or runs out of them, so each is tried."""

    def __init__(self) -> None:
        self._forms = list(FORMS)

    def unpack(self, record: Record, kind: str) -> Any:
        """Raises ValueError for bytes that are no such message."""
        data, ros1 = record.data, record.ros1
        forms = ["ROS 1" if ros1 else "since Galactic"]
        if kind.startswith("vision_msgs/"):
            forms = sorted(self._forms, key=lambda form: (form == "ROS 1") != ros1)
        for form in forms:
            store = typestore(form, ros1)
            try:
                message = (store.deserialize_ros1 if ros1 else store.deserialize_cdr)(data, kind)
            except Exception:  # each version of rosbags raises others
                continue
            if form != forms[0]:
                self._forms.insert(0, self._forms.pop(self._forms.index(form)))
            if form == "ROS 1":  # which has no track ids
                for item in getattr(message, "detections", ()):
                    item.id = ""
            return message
        raise ValueError(f"it is damaged, or of a version of {kind.partition('/')[0]} that is not known")
