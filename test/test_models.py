"""load_model reads each exporter's form with either runtime, and refuses the rest by name."""

import pickle
import subprocess
import sys
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from onnx_detectors import ANGLE, NAMES, POINTS, Builder, detector, onnx, picture, plain_yolox, text_detector

from ctx_priming_ros import PrimingError, load_model

SQUARES = [("red", 32, 0), ("green", 256, 64), ("blue", 96, 128)]
OPENCV_5 = cv2.getVersionMajor() >= 5  # OpenCV 4 loads few detectors
RUNTIMES = ["onnxruntime"] * bool(find_spec("onnxruntime")) + ["opencv"] * OPENCV_5
both_runtimes = pytest.mark.parametrize("backend", RUNTIMES)


def by_class(found):
    return found[np.argsort(found.data["class_id"])]


@both_runtimes
@pytest.mark.parametrize("size", [(320, 192), None])
@pytest.mark.parametrize("form", ["v5", "v8", "nms", "end2end", "yolox", "yolox_decoded"])
def test_every_form_gives_the_drawn_boxes(tmp_path, form, size, backend):
    names = NAMES if form.startswith("yolox") else None
    model = load_model(detector(tmp_path / "x.onnx", form, size), names, backend=backend)
    image, boxes = picture((300, 170), SQUARES)
    found = by_class(model(image))
    assert (model.canvas, model.names) == (size, NAMES)
    assert found.classes.tolist() == list(NAMES)
    assert found.boxes_xyxy == pytest.approx(boxes, abs=0.01)
    assert found.scores == pytest.approx([0.9] * 3, abs=0.01)
    assert len(model(np.zeros((1, 1), np.uint8))) == 0


def test_a_large_image_shrinks_to_a_fixed_input_and_its_boxes_grow_back(tmp_path):
    image, boxes = picture((320, 160), SQUARES)
    found = by_class(load_model(detector(tmp_path / "x.onnx"))(image.repeat(3, 0).repeat(3, 1)))
    assert found.boxes_xyxy == pytest.approx(3 * boxes, abs=0.01)


@both_runtimes
@pytest.mark.parametrize("form", ["v8", "nms"])
def test_masks_keypoints_and_rotated_boxes_come_in_the_images_pixels(tmp_path, form, backend):
    image = picture((320, 192), [("green", 64, 32)])[0].repeat(2, 0).repeat(2, 1)
    masked, posed, turned = (
        load_model(detector(tmp_path / f"{task}.onnx", form, task=task), backend=backend)(image)
        for task in ("segment", "pose", "obb")
    )
    assert [found.classes.tolist() for found in (masked, posed, turned)] == [["green"]] * 3
    left_half = np.zeros((384, 640), bool)
    left_half[64:128, 128:160] = True
    assert (masked.masks[0] != left_half).sum() < 0.05 * left_half.sum()
    assert posed.keypoints[0] == pytest.approx(POINTS * (2, 2, 1) + (160, 96, 0), abs=0.01)
    corners = turned.corners[0]
    assert corners.mean(0) == pytest.approx([160, 96], abs=0.01)
    assert corners[0] - corners[3] == pytest.approx(64 * np.array([np.cos(ANGLE), np.sin(ANGLE)]), abs=0.01)


@both_runtimes
def test_a_words_core_grows_to_its_box(tmp_path, backend):
    image = np.full((90, 200, 3), 255, np.uint8)
    image[40:50, 50:140] = 0
    found = load_model(text_detector(tmp_path / "x.onnx"), backend=backend)(image)
    growth = 1.6 * 900 / 200
    assert found.classes.tolist() == ["text"]
    assert found.boxes_xyxy[0] == pytest.approx([50 - growth, 40 - growth, 140 + growth, 50 + growth])


def test_a_model_can_go_to_another_process(tmp_path):
    copy = pickle.loads(pickle.dumps(load_model(detector(tmp_path / "x.onnx"), classes="blue")))
    assert copy(picture((320, 192), SQUARES)[0]).classes.tolist() == ["blue"]


def test_one_class_is_not_taken_for_the_rows_left_by_nms(tmp_path):
    image, boxes = picture((320, 192), SQUARES)
    for form in ("v5", "yolox"):
        found = load_model(detector(tmp_path / "x.onnx", form, classes=1, names=None))(image)
        assert (found.classes.tolist(), found.boxes_xyxy.round().tolist()) == (["0"], boxes[:1].tolist())


def test_eighty_unnamed_classes_are_cocos(tmp_path):
    placeholders = [f"class{number}" for number in range(80)]
    for form, names in [("yolox", None), ("v8", placeholders)]:
        model = load_model(detector(tmp_path / "x.onnx", form, classes=80, names=names))
        assert (len(model.names), model.names[9], model.names[79]) == (80, "traffic light", "toothbrush")


def test_classes_can_be_renamed_and_chosen(tmp_path):
    path, image = detector(tmp_path / "x.onnx"), picture((320, 192), SQUARES)[0]
    (tmp_path / "names.txt").write_bytes(b"\xef\xbb\xbfstop sign\r\nb\r\nc\r\n\r\n")

    def found(**options):
        return by_class(load_model(path, **options)(image)).classes.tolist()

    assert found(classes="Blue, red") == found(classes=[0, 2]) == ["red", "blue"]
    assert found(names="a, b,c") == found(names=["a", "b", "c"]) == ["a", "b", "c"]
    assert found(names="blue=red", classes="red") == found(names={2: "red"}, classes="red") == ["red", "red"]
    assert found(names=str(tmp_path / "names.txt"), classes="stop_sign") == ["stop sign"]
    assert found(min_score=0.95) == []
    with pytest.raises(PrimingError, match=r"x.onnx: it has no class 'pink'. Its classes: red, green, blue"):
        found(classes="pink")
    with pytest.raises(PrimingError, match="it has 3 classes, but 2 names"):
        found(names="a,b")


@both_runtimes
def test_other_networks_are_refused_with_their_shapes(tmp_path, backend):
    def refusal(shape, graph):
        op = Builder()
        with pytest.raises(PrimingError, match=r"other\.onnx") as caught:
            load_model(op.save(tmp_path / "other.onnx", shape, [graph(op)]), backend=backend)
        return str(caught.value)

    assert "gives (1, 3)" in refusal(
        [1, 3, 64, 64], lambda op: op("ReduceMax", "images", axes=[2, 3], keepdims=0)
    )
    assert "images (1, 64, 64, 3)" in refusal([1, 64, 64, 3], lambda op: op("Relu", "images"))
    assert "one image at a time" in refusal([4, 3, 64, 64], lambda op: op("Relu", "images"))


@both_runtimes
def test_a_damaged_file_is_refused_by_name(tmp_path, backend):
    whole, rng = text_detector(tmp_path / "x.onnx").read_bytes(), np.random.default_rng(0)
    for data in [
        b"",
        b"version https://git-lfs",
        b"PK\x03\x04",
        whole[:-9],
        *(rng.bytes(99) for _ in range(50)),
    ]:
        (tmp_path / "bad.onnx").write_bytes(data)
        with pytest.raises(PrimingError, match=r"bad\.onnx: it is not a whole ONNX file"):
            load_model(tmp_path / "bad.onnx", backend=backend)
    with pytest.raises(PrimingError, match="yolo export"):
        load_model((tmp_path / "bad.onnx").rename(tmp_path / "best.pt"))
    with pytest.raises(PrimingError, match=r"gone\.onnx: there is no such file"):
        load_model(tmp_path / "gone.onnx")


def refusal_in_a_process(path):
    """So that a crash fails one test, and does not end them all."""
    code = "import sys, ctx_priming_ros as c; c.load_model(sys.argv[1], backend='opencv')"
    run = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, check=False)
    assert run.returncode == 1
    return run.stderr.splitlines()[-1]


def test_a_graph_that_would_crash_opencv_never_reaches_it(tmp_path):
    file = onnx.load(path := plain_yolox(tmp_path / "x.onnx"))
    next(each for each in file.graph.node[0].attribute if each.name == "strides").ints[:] = [0, 0]
    onnx.save(file, path)
    assert "not a whole ONNX file" in refusal_in_a_process(path)


def test_a_size_of_minus_one_is_free(tmp_path):
    op = Builder()
    file = onnx.load(
        path := op.save(tmp_path / "x.onnx", [1, 3, "h", 64], [op("Slice", "images", [0], [1], [2])])
    )
    file.graph.input[0].type.tensor_type.shape.dim[2].dim_value = -1
    onnx.save(file, path)
    assert "PrimingError" in refusal_in_a_process(path)


@pytest.mark.parametrize("missing", ["onnxruntime", "onnx"])
def test_opencv_runs_a_file_that_either_library_describes(tmp_path, monkeypatch, missing):
    pytest.importorskip("onnxruntime" if missing == "onnx" else "onnx")
    path = plain_yolox(tmp_path / "x.onnx")
    monkeypatch.setitem(sys.modules, missing, None)
    model = load_model(path, backend="opencv" if missing == "onnx" else "auto")
    assert "(YOLOX, 256x128) on OpenCV" in repr(model)
    image, boxes = picture((256, 128), SQUARES[:1])
    assert model(image).boxes_xyxy == pytest.approx(boxes, abs=0.01)


def test_without_a_runtime_for_a_file_one_line_gives_the_cure(tmp_path, monkeypatch):
    op = Builder()
    odd = op.save(tmp_path / "odd.onnx", [1, 3, 64, 64], [op("Multinomial", op("Flatten", "images"))])
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    cure = rf"\A.*`pip install onnxruntime numpy=={np.__version__}.*\Z"
    with pytest.raises(PrimingError, match=cure):
        load_model(odd)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(PrimingError, match=cure):
        load_model(detector(tmp_path / "x.onnx"))


@pytest.mark.skipif(OPENCV_5, reason="OpenCV 5 runs it rightly")
def test_opencv_4_is_not_trusted_with_pp_ocr(tmp_path):
    with pytest.raises(PrimingError, match="pip install onnxruntime"):
        load_model(text_detector(tmp_path / "x.onnx"), backend="opencv")
