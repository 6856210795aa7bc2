"""Others can read what we publish: the fixtures are the released types, and cv_bridge decodes our images."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from ament_index_python import get_package_share_directory
from harness import header, image
from stage import VISION, pixels_of

from ctx_priming_ros.adapters import messages
from ctx_priming_ros.nodes.support.messages import image_message

RELEASED = {  # the RIHS01 hashes of the makers' definitions
    "vision_msgs/msg/Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "vision_msgs/msg/Detection3DArray": "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
    "yolo_msgs/msg/DetectionArray": "719290b4e201b2b6f9aa59f01215bc15b774e7b822f7f6d931d68e5ba6354a6a",
    "tf2_msgs/msg/TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
    "foxglove_msgs/msg/CompressedVideo": "32039eafc3770e589c86c4dabff9c392ce9955ebffd43f5f60763011d43d8d1d",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (
        "648d84e0d33cbf76daf54b094d8f06154b8a24800a19c14371754df799fbaf79"
    ),
}


@pytest.fixture
def bridge():
    return pytest.importorskip("cv_bridge", reason="cv_bridge comes only with a distro's OpenCV").CvBridge()


@pytest.mark.parametrize("name", RELEASED)
def test_the_wire_type_is_the_released_one(name):
    package, path = name.split("/", 1)
    pytest.importorskip(f"{package}.msg")
    entries = json.loads(Path(get_package_share_directory(package), f"{path}.json").read_text())[
        "type_hashes"
    ]
    assert {entry["type_name"]: entry["hash_string"] for entry in entries}[name] == f"RIHS01_{RELEASED[name]}"


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-2, 1::3], np.s_[:1, :1], np.s_[..., 0]], ids=str)
@pytest.mark.parametrize("colours", ["bgr8", "rgb8"])
def test_cv_bridge_gives_back_the_pixels_of_any_array(bridge, view, colours):
    pixels = np.random.default_rng(0).integers(0, 256, (9, 13, 3), np.uint8)[view]
    message = image_message(pixels, header(0), colours)
    assert np.array_equal(bridge.imgmsg_to_cv2(message, colours if pixels.ndim == 3 else "mono8"), pixels)


def test_cv_bridge_decodes_each_image_topic_of_the_graph(bridge, ros):
    ros.launch(without=(), demo="true", detector="focus", parameters={"focus": {"encoding": "rgb8"}})
    received = {}

    def listen():
        for topic, kinds in ros.node.get_topic_names_and_types():
            if kinds == ["sensor_msgs/msg/Image"] and topic not in received:
                received[topic] = ros.listen(topic)

    known = {"/image", "/likelihood/signboard", "/logo_prior", "/focus/image", "/overlay"}
    ros.until(lambda: known <= {*received} and all(received.values()), listen)
    for first, *_ in received.values():
        assert np.array_equal(bridge.imgmsg_to_cv2(first, "bgr8"), pixels_of(first))


def test_the_example_detector_node_answers_under_the_images_header(bridge, ros, tmp_path):
    onnx_detectors = pytest.importorskip("onnx_detectors")
    model = onnx_detectors.detector(tmp_path / "model.onnx")
    pixels, boxes = onnx_detectors.picture((320, 192), [("red", 32, 64)])
    example = Path(__file__).parents[2] / "examples/detector_node.py"
    ros.run([sys.executable, str(example), "--ros-args", "-p", f"model:={model}"])
    answer = ros.answer(ros.listen("detections", VISION), (ros.publisher("image"), image(pixels, "rgb8")))
    found = messages.read(answer)
    assert list(found.classes) == ["red"] and found.boxes_xyxy == pytest.approx(np.array(boxes), abs=1)
