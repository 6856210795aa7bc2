import pytest

from ctx_priming_ros.bringup import dds


def test_the_profiles_variable_follows_the_distro():
    assert dds.dds_environment("source", {}) == {"FASTRTPS_DEFAULT_PROFILES_FILE": str(dds.CAMERA_PROFILE)}
    assert list(dds.dds_environment("source", {"ROS_DISTRO": "kilted"})) == ["FASTDDS_DEFAULT_PROFILES_FILE"]


@pytest.mark.parametrize(
    ("name", "value", "left_alone"),
    [
        ("FASTDDS_DEFAULT_PROFILES_FILE", "mine.xml", True),
        ("FASTDDS_BUILTIN_TRANSPORTS", "LARGE_DATA", True),
        ("FASTDDS_ENVIRONMENT_FILE", "servers.json", True),
        ("ROS2_EASY_MODE", "127.0.0.1", True),
        ("ROS_LOCALHOST_ONLY", "1", True),
        ("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp", True),
        ("RMW_IMPLEMENTATION", "rmw_fastrtps_cpp", False),
        ("ROS_DISCOVERY_SERVER", "TCPv4:[127.0.0.1]:42100", True),
        ("ROS_DISCOVERY_SERVER", "[::1]:11811", True),
        ("ROS_DISCOVERY_SERVER", "::1", True),
        ("ROS_DISCOVERY_SERVER", ";127.0.0.1:11811;localhost", False),
        ("ROS_STATIC_PEERS", "127.0.0.1", False),
    ],
)
def test_a_transport_that_the_user_set_up_is_left_alone(name, value, left_alone):
    assert (dds.dds_environment("prior", {name: value}) == {}) == left_alone


def test_so_is_a_profile_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert dds.dds_environment("prior", {}) == {}


@pytest.mark.parametrize(("limit", "profile"), [(212992, dds.CAMERA_PROFILE), (4194304, dds.NODE_PROFILE)])
def test_nodes_receive_over_udp_only_where_the_kernel_can_buffer_a_frame(
    tmp_path, monkeypatch, limit, profile
):
    monkeypatch.setattr(dds, "RMEM_MAX", tmp_path / "rmem_max")
    dds.RMEM_MAX.write_text(f"{limit}\n")
    assert list(dds.dds_environment("likelihood", {}).values()) == [str(profile)]


def test_advice_names_the_middleware_in_use():
    assert "rmw_zenohd" in dds.discovery_advice("rmw_zenoh_cpp")
    assert "rmw_zenohd" in dds.lost_frames_advice("rmw_zenoh_cpp")
    assert "Fast DDS" not in dds.lost_frames_advice("rmw_zenoh_cpp") + dds.lost_frames_advice(
        "rmw_cyclonedds_cpp"
    )
    assert "Fast DDS" in dds.lost_frames_advice("rmw_fastrtps_cpp") and not dds.discovery_advice(
        "rmw_fastrtps_cpp"
    )
