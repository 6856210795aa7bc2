"""Other libraries' results become Detections. Ultralytics (AGPL) and transformers have stand-ins here."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from synthetic import red_boxes

from ctx_priming_ros import Detections, Focuser, PrimingError
from ctx_priming_ros.adapters.results import ask, canvas_of

BOXES = np.array([[20.0, 10, 60, 50], [100, 40, 180, 80]])


def result(**parts):
    """As ultralytics.engine.results.Results of a 200x100 image."""
    boxes = SimpleNamespace(xyxy=BOXES, conf=np.array([0.9, 0.6]), cls=np.array([1.0, 0.0]), id=None)
    names = {0: "person", 1: "traffic light"}
    fields = {"boxes": boxes, "masks": None, "keypoints": None, "obb": None, **parts}
    return SimpleNamespace(orig_shape=(100, 200), names=names, **fields)


class Model:
    __module__ = "ultralytics.engine.model"
    model = SimpleNamespace(stride=[8, 16, 32])

    def predict(self, image, **options):
        return image.shape, options

    def track(self, image, **options):
        return [result()]

    __call__ = predict


@pytest.mark.parametrize("detector", [Model().track, partial(Model().track, persist=True)])
def test_ultralytics_own_tracker_is_refused(detector):
    with pytest.raises(PrimingError, match="pass the model itself"):
        ask(detector, np.zeros((64, 64, 3), np.uint8))


def test_ultralytics_results_give_names_and_numbers():
    for answer in (result(), [result()]):
        found = Detections.of(answer)
        assert found.classes.tolist() == ["traffic light", "person"]
        assert (found.boxes_xyxy.tolist(), found.data["class_id"].tolist()) == (BOXES.tolist(), [1, 0])
    with pytest.raises(PrimingError, match="for one image, got 2"):
        Detections.of([result(), result()])
    with pytest.raises(PrimingError, match="classifier"):
        Detections.of([result(boxes=None)])


def test_ultralytics_masks_leave_their_letterbox():
    masks = np.zeros((2, 400, 400))  # twice the size, with 100 rows of padding above
    masks[0, 120:200, 40:80] = masks[1, 180:220, 200:360] = 1
    expected = np.zeros((2, 100, 200), bool)
    expected[0, 10:50, 20:40] = expected[1, 40:60, 100:180] = True
    assert (Detections.of(result(masks=SimpleNamespace(data=masks))).masks == expected).all()


def test_ultralytics_keypoints_and_rotated_boxes_are_kept():
    points = np.array([[[30, 20, 0.9], [0, 0, 0.1]], [[120, 50, 0.8], [0, 60, 0.7]]])
    found = Detections.of(result(keypoints=SimpleNamespace(data=points)))
    assert np.isnan(found.keypoints[0][1, :2]).all()
    assert found.keypoints[1].tolist() == points[1].tolist()
    corners = BOXES[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    rotated = SimpleNamespace(**vars(result().boxes), xyxyxyxy=corners)
    assert Detections.of(result(boxes=None, obb=rotated)).corners[1].tolist() == corners[1].tolist()


def test_an_ultralytics_model_is_asked_quietly_at_the_images_size():
    image, model = np.zeros((100, 192, 3), np.uint8), Model()
    expected = ((128, 192, 3), {"imgsz": (128, 192), "verbose": False})
    assert ask(model, image) == ask(model.predict, image) == expected
    assert ask(partial(model, imgsz=64, conf=0.4), image)[1] == {"imgsz": 64, "verbose": False, "conf": 0.4}
    assert ask(lambda shown: model(shown), image) == ((100, 192, 3), {})
    with pytest.raises(PrimingError, match="load_model"):
        ask("yolo.onnx", image)


def test_an_ultralytics_model_gives_hints_and_gets_enough_cells_to_pick_from():
    shape, options = ask(Model(), np.zeros((32, 64, 3), np.uint8), 0.1)
    assert (shape, options["conf"]) == ((256, 64, 3), 0.1)
    assert ask(partial(Model(), conf=0.4), np.zeros((32, 64, 3), np.uint8), 0.1)[1]["conf"] == 0.4


def test_an_exported_ultralytics_file_is_asked_at_its_fixed_size():
    model = Model()
    model.model, model.predictor = "x.engine", SimpleNamespace(model=SimpleNamespace(imgsz=[192, 320]))
    assert canvas_of(model) == (320, 192)
    assert ask(model, np.zeros((50, 50, 3), np.uint8))[1]["imgsz"] == (192, 320)


def test_a_dynamic_export_gets_enough_cells_to_pick_1000_boxes():
    model = Model()
    model.model, model.predictor = "x.onnx", SimpleNamespace(model=SimpleNamespace(dynamic=True))
    height, width = ask(model, np.zeros((96, 128, 3), np.uint8))[1]["imgsz"]
    assert sum(height // stride * (width // stride) for stride in (8, 16, 32)) >= 1000


class Pipeline:
    """As transformers' own. Its label tells how it was called."""

    __module__ = "transformers.pipelines.base"

    def __init__(self, size, **options):
        self.image_processor, self._postprocess_params = SimpleNamespace(size=size, do_resize=True), options

    def __call__(self, image, **options):
        corners = f"{image.getpixel((0, 0))} {image.getpixel((0, -1))}"
        label = f"{image.size} {corners} {self.image_processor.do_resize} {options}"
        return [{"score": 0.5, "label": label, "box": {"ymin": 2, "xmin": 1, "ymax": 4, "xmax": 3}}] * 2


def pipeline(kind, size, **options):
    return type(kind, (Pipeline,), {"__module__": "transformers.pipelines"})(size, **options)


def test_a_pipeline_gets_an_rgb_picture_padded_with_black_and_not_enlarged():
    image, size = np.full((60, 96, 3), (1, 2, 3), np.uint8), {"shortest_edge": 800}
    detr = pipeline("ObjectDetectionPipeline", size)
    found = Detections.of(ask(detr, image, 0.1))
    assert found.boxes_xyxy.tolist() == [[1, 2, 3, 4]] * 2
    assert found.classes[0] == "(96, 64) (3, 2, 1) (0, 0, 0) False {'threshold': 0.1}"
    assert (detr.image_processor.do_resize, canvas_of(detr)) == (True, None)
    assert ask(pipeline("ObjectDetectionPipeline", size, threshold=0.7), image, 0.1)[0]["label"].endswith(
        "{}"
    )
    with pytest.raises(PrimingError, match="object-detection"):
        ask(pipeline("ImageClassificationPipeline", size), image)


def test_a_zero_shot_pipeline_needs_words_and_has_a_fixed_input():
    owl = pipeline("ZeroShotObjectDetectionPipeline", {"height": 768, "width": 640})
    image, doors = np.zeros((60, 96, 3), np.uint8), partial(owl, candidate_labels=["door"])
    assert ask(doors, image)[0]["label"] == "(96, 60) (0, 0, 0) (0, 0, 0) True {'candidate_labels': ['door']}"
    assert canvas_of(doors) == (640, 768)
    with pytest.raises(PrimingError, match="candidate_labels"):
        ask(owl, image)


def _as_ultralytics(found):
    boxes = SimpleNamespace(xyxy=found.boxes_xyxy, conf=found.scores, cls=np.ones(len(found)), id=None)
    return [result(boxes=boxes)]


def _as_supervision(found):
    names, numbers = np.full(len(found), "traffic light"), np.ones(len(found), int)
    fields = {"xyxy": found.boxes_xyxy, "confidence": found.scores, "mask": None, "tracker_id": None}
    return SimpleNamespace(**fields, class_id=numbers, data={"class_name": names})


KINDS = {
    "tuple": lambda found: (found.boxes_xyxy, found.scores, ["traffic light"] * len(found)),
    "Detections": lambda found: found.replace(classes=np.full(len(found), "traffic light")),
    "ultralytics": _as_ultralytics,
    "supervision": _as_supervision,
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_focuser_takes_each_kind_of_answer(kind):
    frame = np.random.default_rng(0).integers(60, 120, (360, 640, 1), np.uint8).repeat(3, 2)
    frame[200:260, 400:460] = (0, 0, 255)
    focuser = Focuser(canvas=(256, 160))
    for number in range(15):
        found = focuser.detect(lambda image: KINDS[kind](Detections.of(red_boxes(image))), frame, number / 10)
    assert found.classes.tolist() == ["traffic light"]
    assert found.boxes_xyxy[0] == pytest.approx([400, 200, 460, 260], abs=4)


def test_supervisions_detections_go_both_ways():
    supervision = pytest.importorskip("supervision")
    masks = np.zeros((2, 100, 200), bool)
    masks[0, 10:50, 20:40] = masks[1, 40:60, 100:180] = True
    data = {"class_name": np.array(["cone", "crate"]), "depth": np.array([2.0, 3.0])}
    theirs = supervision.Detections(
        BOXES, masks, np.array([0.9, 0.6]), np.array([4, 7]), np.array([1, 2]), data
    )
    found = Detections.of(theirs)
    assert found.classes.tolist() == ["cone", "crate"]
    assert found.to_supervision() == theirs
    assert len(Detections.of(supervision.Detections.empty()).to_supervision()) == 0

    named = Detections(BOXES, [0.9, 0.6], ["cone", "crate"])
    assert named[1].to_supervision().class_id[0] == named.to_supervision().class_id[1]
    assert (
        supervision.BoxAnnotator().annotate(np.zeros((100, 200, 3), np.uint8), named.to_supervision()).any()
    )
