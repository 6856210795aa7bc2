"""When `source` publishes its frames, and what comes with the drawn street's."""

from fractions import Fraction

import av
import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo
from tf2_msgs.msg import TFMessage

from ctx_priming_ros.demo.street import Street
from ctx_priming_ros.geometry.pose import pose_from
from ctx_priming_ros.io.encodings import FrameDecoder
from ctx_priming_ros.nodes.support.messages import stamp_of


def test_the_streets_calibration_and_transform_are_those_of_the_frame(ros):
    frames, infos = ros.listen("/front/raw"), ros.listen("/front/camera_info", CameraInfo)
    trees = ros.listen("/tf", TFMessage)
    ros.start("source", {"image": "/front/raw"}, frame_id="optical")

    def complete():
        lists = frames, infos, [tree.transforms[0] for tree in trees]
        stamped = [{stamp_of(message.header): message for message in received} for received in lists]
        shared = set.intersection(*map(set, stamped))
        return shared and [by_stamp[max(shared)] for by_stamp in stamped]

    frame, info, link = ros.until(complete)
    street, turn, shift = Street(), link.transform.rotation, link.transform.translation
    pose = pose_from([shift.x, shift.y, shift.z], [turn.x, turn.y, turn.z, turn.w])
    assert (link.header.frame_id, link.child_frame_id, info.header) == ("odom", "optical", frame.header)
    assert (info.width, info.height) == street.size and info.k == pytest.approx(street.camera_matrix.ravel())
    assert (
        np.abs(FrameDecoder().decode(frame).bgr(street.size).astype(int) - street.render(pose)).mean() < 0.01
    )


def test_a_video_is_played_at_its_frames_own_times(ros, tmp_path):
    with av.open(str(tmp_path / "stall.mkv"), "w") as container:
        stream = container.add_stream("mpeg4", rate=10, width=64, height=48)
        for tenths in (*range(5), 20, 21):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 10 * tenths, np.uint8), "bgr24")
            frame.pts, frame.time_base = tenths, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    frames = ros.listen("image")
    ros.start("source", source=str(tmp_path / "stall.mkv"), loop=False)

    def seconds():
        return {round(np.mean(frame.data) / 10): stamp_of(frame.header) / 1e9 for frame in frames}

    ros.until(lambda: 21 in seconds())
    assert seconds()[20] - seconds()[4] > 1.2 and seconds()[21] - seconds()[20] < 1
