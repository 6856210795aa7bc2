"""From a recorded message's bytes to its fields, in whichever form its ROS release gave it."""

from functools import cache
from typing import Any

from ctx_priming_ros.adapters import messages
from ctx_priming_ros.core.errors import DataError

# Many bags store no definitions. These give the bytes of earlier vision_msgs today's field names.
DETECTION = "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\n"
WITH_IMAGE = f"{DETECTION}sensor_msgs/Image source_img\n"
NUMBERED = {"ObjectHypothesis": "int64 class_id\nfloat64 score"}
FORMS: dict[str, dict[str, str]] = {
    "since Galactic": {},
    "Foxy": {"Detection2D": f"{WITH_IMAGE}bool is_tracking\nstring id"},
    "ROS 1": {"Detection2D": WITH_IMAGE, **NUMBERED},
}


@cache
def typestore(form: str = "since Galactic", ros1: bool = False) -> Any:
    try:
        from rosbags import typesys
    except ImportError as error:
        raise DataError('reading bags needs `pip install "rosbags>=0.11"`') from error
    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.ROS2_JAZZY)
    earlier = {f"vision_msgs/msg/{name}": text for name, text in FORMS[form].items()}
    for name, text in (messages.DEFINITIONS | earlier).items():
        store.register(typesys.get_types_from_msg(text, name))
    return store


class Unpacker:
    """Reads one bag's messages. A wrong form leaves bytes over or runs out of them, so each is tried."""

    def __init__(self, ros1: bool) -> None:
        self._ros1 = ros1
        self._forms = sorted(FORMS, key=lambda form: (form == "ROS 1") != ros1)
        typestore(self._forms[0], ros1)

    def unpack(self, data: bytes | memoryview, kind: str) -> Any:
        """Raises ValueError for bytes that are no such message."""
        for form in self._forms if kind.startswith("vision_msgs/") else self._forms[:1]:
            store = typestore(form, self._ros1)
            try:
                message = (store.deserialize_ros1 if self._ros1 else store.deserialize_cdr)(data, kind)
            except Exception:  # each version of rosbags raises others
                continue
            self._forms.insert(0, self._forms.pop(self._forms.index(form)))
            if form == "ROS 1":  # which has no track ids
                for item in getattr(message, "detections", ()):
                    item.id = ""
            return message
        raise ValueError(f"it is damaged, or of a version of {kind.partition('/')[0]} that is not known")
