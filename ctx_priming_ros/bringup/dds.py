"""When a node is given one of the package's Fast DDS profiles, so that large frames arrive."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ctx_priming_ros.io.rules_file import SHIPPED

CAMERA_PROFILE = SHIPPED / "fastdds_large_images.xml"
NODE_PROFILE = SHIPPED / "fastdds_nodes.xml"
RMEM_MAX, NODE_SOCKET_BYTES = Path("/proc/sys/net/core/rmem_max"), 4_194_304
# With any of these the user has set up the transport, and a profile of ours would change it.
DDS_VARIABLES = (
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_ENVIRONMENT_FILE",
    "ROS2_EASY_MODE",
)
DDS_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")  # in the working folder
UDP4_SERVER = re.compile(r"((localhost|[\d.]+)(:\d+)?)?")  # any other may need TCP or IPv6


def profile_variable(environment: Mapping[str, str] = os.environ) -> str:
    """Kilted renamed it. It warns of the old name, and with both it loads the file twice."""
    if environment.get("ROS_DISTRO", "") >= "kilted":
        return "FASTDDS_DEFAULT_PROFILES_FILE"
    return "FASTRTPS_DEFAULT_PROFILES_FILE"


def _is_the_users_own(environment: Mapping[str, str]) -> bool:
    return (
        not (environment.get("RMW_IMPLEMENTATION") or "rmw_fastrtps").startswith("rmw_fastrtps")
        or any(environment.get(name) for name in DDS_VARIABLES)
        or any(Path(name).exists() for name in DDS_FILES)
        or environment.get("ROS_LOCALHOST_ONLY") == "1"
        or not all(map(UDP4_SERVER.fullmatch, environment.get("ROS_DISCOVERY_SERVER", "").split(";")))
    )


def dds_environment(executable: str, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """What to add to a node's environment."""
    if _is_the_users_own(environment):
        return {}
    roomy = RMEM_MAX.exists() and int(RMEM_MAX.read_text()) >= NODE_SOCKET_BYTES
    profile = NODE_PROFILE if executable != "source" and roomy else CAMERA_PROFILE
    return {profile_variable(environment): str(profile)}


def discovery_advice(middleware: str) -> str:
    """What to add where a topic is silent under this RMW implementation."""
    if not middleware.startswith("rmw_zenoh"):
        return ""
    return ". With Zenoh, nodes meet only through a router: ros2 run rmw_zenoh_cpp rmw_zenohd"


def lost_frames_advice(middleware: str) -> str:
    """The same, for a best-effort camera."""
    if not middleware.startswith("rmw_fastrtps"):
        return f". It is best effort, which may lose large frames{discovery_advice(middleware)}"
    return (
        ". It is best effort, and Fast DDS loses large frames: make it reliable, "
        f"or start it with {profile_variable()}={CAMERA_PROFILE}"
    )
