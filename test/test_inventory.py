"""Each sign once: where the Inventory looks, what it reads, and what it joins."""

import itertools

import cv2
import numpy as np
import pytest
from boards import SIZE, TEXTS, Counted, colour, detect, draw, read, wall

from ctx_priming_ros import Detections, Inventory, PrimingError
from ctx_priming_ros.demo.street import Street
from ctx_priming_ros.geometry.lens import Lens
from ctx_priming_ros.reading import catalogue, route, texts
from ctx_priming_ros.reading.crops import cut_out
from ctx_priming_ros.reading.texts import Reading

SHOP = draw(draw(wall(), "BAKERY", 100, 80), "BOOKS", 400, 200)


def play(inventory, frames, start=0.0, **options):
    return [
        item for i, frame in enumerate(frames) for item in inventory.add(frame, start + i / 10, **options)
    ]


def names(items):
    return sorted(item.text for item in items)


def pan(scene, lefts):
    return [scene[:, left : left + SIZE[0]] for left in lefts]


@pytest.mark.parametrize("rules", ["logo", "live"])
def test_a_still_view_is_shown_and_read_once(rules):
    detector, reader, rng = Counted(detect), Counted(read), np.random.default_rng(0)
    inventory = Inventory(detector, reader, rules)
    noises = [rng.integers(0, 4, SHOP.shape, np.uint8) for _ in range(7)]
    given = play(inventory, (cv2.add(SHOP, noises[index % 7]) for index in range(200)))
    assert names(given) == names(inventory.finish()) == ["BAKERY", "BOOKS"]
    assert len(detector.shapes) == 1 and len(reader.shapes) == 2
    assert given[0].box_xyxy.tolist() == [100, 80, 172, 104] and given[0].stamp == 0
    assert np.array_equal(given[0].image, cv2.add(SHOP, noises[0])[80:104, 100:172])
    assert np.isnan(given[0].position).all()


def test_the_prior_leads_and_the_sweep_finds_what_it_misses(scene):
    image, board = scene[0], scene[1][0].astype(int)
    later = draw(image.copy(), "BAKERY", board[0], board[1])
    later[680:700, 600:640] = colour("BOOKS")  # a blank patch on the road
    inventory = Inventory(detect, read)
    play(inventory, [image] * 10 + [later] * 150)
    stamps = {item.text: item.stamp for item in inventory.finish()}
    assert stamps["BAKERY"] < 3 < stamps["BOOKS"]
    assert inventory.shown < 0.01


@pytest.mark.parametrize("canvas", [None, (256, 256)])
def test_a_pan_there_and_back_gives_each_sign_whole_and_once(canvas):
    scene, detector = wall((2000, 360)), Counted(detect, canvas)
    for index, text in enumerate(["BAKERY", "BOOKS", "CYCLES", "HOTEL", "SHOES"]):
        draw(scene, text, 150 + 370 * index, 40 + 60 * index, 150)
    inventory = Inventory(detector, read, "live")
    play(inventory, pan(scene, [*range(0, 1360, 20), *range(1360, 0, -20)]))
    assert names(inventory.finish()) == ["BAKERY", "BOOKS", "CYCLES", "HOTEL", "SHOES"]
    assert all(item.image.shape == pytest.approx((24, 150, 3), abs=2) for item in inventory.items)
    assert not canvas or set(detector.shapes) == {(256, 256, 3)}


def test_only_better_views_are_read_and_they_outvote_a_misreading():
    sharp = draw(wall(), "BAKERY", 284, 168)
    zooms = np.geomspace(1, 3, 60)
    frames = [
        cv2.warpAffine(sharp, cv2.getRotationMatrix2D((320, 180), 0, z), SIZE, flags=cv2.INTER_NEAREST)
        for z in zooms
    ]
    reader = Counted(
        lambda image: ("BAKFRY" if image.shape[1] > 170 and len(reader.shapes) > 3 else "BAKERY", 0.99)
    )
    inventory = Inventory(detect, reader, "live")
    play(inventory, frames + frames[::-1])
    (item,) = inventory.finish()
    widths = [shape[1] for shape in reader.shapes]
    assert item.text == "BAKERY" and item.image.shape[1] == max(widths) > 150
    assert 3 <= len(widths) <= 6 and widths == sorted(widths)


def test_a_sharp_view_replaces_a_blurred_one():
    inventory = Inventory(detect, read, "live")
    play(inventory, [cv2.blur(SHOP, (7, 7))] * 10 + [SHOP] * 40)
    assert [item.stamp >= 1 for item in inventory.finish()] == [True, True]


def test_two_signs_with_one_text_in_one_view_are_two_items():
    inventory = Inventory(detect, read, "live")
    first = draw(wall(), "PHARMACY", 100, 80)
    play(inventory, [first] * 200 + [draw(first.copy(), "PHARMACY", 400, 200)] * 40)
    assert names(inventory.finish()) == ["PHARMACY"] * 2


def test_a_row_of_numbered_signs_that_look_alike_loses_none():
    scene, order = wall((2400, 360)), TEXTS[:7]
    for index, text in enumerate(order):
        scene[100:140, 320 * index + 5 : 320 * index + 125] = colour(text)

    def numbered(image):
        return (f"Shelf {order.index(read(image)[0])}", 0.99) if image.shape[1] > 110 else ("", 0)

    inventory = Inventory(detect, numbered, "live")
    play(inventory, pan(scene, range(0, 1760, 8)))
    assert names(inventory.finish()) == [f"Shelf {index}" for index in range(7)]


def test_a_sign_that_changes_is_a_new_item():
    inventory = Inventory(detect, read, "live")
    play(inventory, [draw(wall(), text, 100, 80, 160, 40) for text in ["BAKERY"] * 20 + ["HOTEL"] * 40])
    assert names(inventory.finish()) == ["BAKERY", "HOTEL"]


def test_fragments_join_their_sign_and_it_names_them():
    whole = draw(wall(), "BAKERY", 100, 80, 300, 30)
    hidden = cv2.rectangle(whole.copy(), (230, 0), (290, 360), (90, 90, 90), -1)
    parts = {130: "CENTRAL", 109: "STATION", 300: "CENTRAL STATION"}
    inventory = Inventory(detect, lambda image: (parts[image.shape[1]], 0.99), "live")
    given = play(inventory, [hidden] * 20 + [whole] * 50)
    assert [item.text for item in given] == ["CENTRAL", "STATION", "CENTRAL STATION"]
    assert inventory.finish() == given[-1:] and {given[-1].id, *given[-1].joined} == {1, 2}


def test_each_of_a_row_of_unrelated_photos_is_read():
    inventory, wanted = Inventory(detect, read), ["BAKERY", "BOOKS", "CYCLES", "HOTEL"]
    for index, text in enumerate(wanted):
        inventory.add(draw(wall(seed=index), text, 90 * index + 20, 300), index / 30, source=f"photo {index}")
    assert [(item.text, item.source) for item in inventory.finish()] == [
        (t, f"photo {i}") for i, t in enumerate(wanted)
    ]


def test_with_no_reader_each_moving_object_is_its_best_picture():
    def named(image):
        return *(found := detect(image)), ["box"] * len(found[1])

    inventory = Inventory(named, rules="live", first_id=7)
    frames = [
        draw(draw(wall(), "BAKERY", 6 * step - 80, 60, 80, 90), "HOTEL", 300, 250) for step in range(110)
    ]
    play(inventory, frames)
    assert [(i.id, i.text, i.label, i.score) for i in inventory.finish()] == [
        (7, "", "box", 0.9),
        (8, "", "box", 0.9),
    ]
    assert inventory.items[1].image.shape[:2] == pytest.approx((90, 80), abs=3)


@pytest.mark.parametrize("degrees", [-50, -20, 10, 40])
@pytest.mark.parametrize("first", range(4))
def test_a_rotated_box_is_straightened(degrees, first):
    upright = draw(wall(), "BAKERY", 240, 160, 160, 40)
    matrix = cv2.getRotationMatrix2D((319.5, 179.5), degrees, 1)
    corners = np.array([(240, 160, 1), (240, 200, 1), (400, 200, 1), (400, 160, 1)]) @ matrix.T
    box = np.r_[corners.min(0), corners.max(0)]
    picture = cut_out(cv2.warpAffine(upright, matrix, SIZE), box, np.roll(corners, first, 0))
    assert np.abs(picture.astype(int) - upright[160:200, 240:400])[2:-2, 2:-2].mean() < 10


def test_text_that_runs_upwards_is_read_on_its_side():
    def rotated(image):
        boxes, scores = detect(image)
        return Detections(boxes, scores, corners=boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2))

    inventory = Inventory(
        rotated, lambda image: read(image) if image.shape[1] > image.shape[0] else ("1", 0.3)
    )
    inventory.add(draw(wall(), "HOTEL", 100, 80, 30, 120), 0)
    assert names(inventory.finish()) == ["HOTEL"]


def test_two_laps_with_drifting_odometry_give_each_sign_once_and_in_its_place():
    street = Street(SIZE)
    lens, frames = Lens(street.camera_matrix), []
    for image, _, pose in street.drive(laps=1, rate=5):
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        for sign in street.signs:
            corners = lens.project(sign.corners, pose)
            if (np.abs(corners) < 3000).all():
                cv2.fillConvexPoly(image, ((corners - 0.5) * 16).astype(np.int32), colour(sign.text), shift=4)
        frames.append((image, pose))
    inventory, travelled = Inventory(detect, read, "live", camera_matrix=street.camera_matrix), 0.0
    for index, ((_, last), (image, pose)) in enumerate(itertools.pairwise(frames * 2)):
        travelled += np.linalg.norm(pose[:3, 3] - last[:3, 3])
        believed = pose.copy()
        believed[0, 3] += 0.01 * travelled
        inventory.add(image, index / 5, believed)
    items = inventory.finish()
    assert names(items) == names(street.signs)
    offsets = [[i.position - s.position for s in street.signs if s.text == i.text] for i in items]
    errors = np.array([min(each, key=np.linalg.norm) for each in offsets])
    errors = errors[np.isfinite(errors[:, 0])]
    errors[:, 0] -= errors[:, 0].clip(0, 0.01 * travelled)  # the drift is the odometry's error
    assert len(errors) >= 18 and np.median(np.linalg.norm(errors, axis=1)) < 0.15 and np.abs(errors).max() < 1
    assert len(inventory.route) > 100


@pytest.mark.parametrize(("degrees", "count"), [(0, 1), (90, 2)])
def test_poses_tell_a_sign_seen_again_from_its_namesake(degrees, count):
    inventory = Inventory(detect, read, "live", camera_matrix=[[500, 0, 320], [0, 500, 180], [0, 0, 1]])
    for step, (heading, text) in enumerate([(0, "PHARMACY"), (-100, "HOTEL"), (degrees, "PHARMACY")]):
        pose = np.eye(4)
        pose[:3, :3] = cv2.Rodrigues(np.radians([0.0, heading, 0]))[0]
        play(inventory, [draw(wall(seed=abs(heading)), text, 200, 100)] * 30, start=3 * step, pose=pose)
    assert names(inventory.finish()) == ["HOTEL", *["PHARMACY"] * count]


def test_cameras_have_their_own_clocks_and_share_their_items():
    inventory, rear = (
        Inventory(detect, read),
        draw(draw(wall((480, 480), 1), "BOOKS", 50, 50), "HOTEL", 50, 300),
    )
    for step in range(15):
        inventory.add(SHOP, step / 10, camera="front")
        inventory.add(rear, 5000 + step / 7, camera="rear")
    assert [(i.text, i.camera) for i in inventory.finish()][::2] == [("BAKERY", "front"), ("HOTEL", "rear")]
    assert len(inventory.items) == 3


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 500), (500, 7, 4), (90, 160, 3)])
def test_frames_of_any_shape_are_taken(shape):
    inventory, rng = Inventory(detect, read), np.random.default_rng(0)
    play(inventory, [rng.integers(0, 200, shape, np.uint8)] * 6 + [SHOP] * 30)
    assert names(inventory.finish()) == ["BAKERY", "BOOKS"]


def test_a_detector_and_a_reader_may_write_on_their_input():
    def scribbling(function):
        return lambda image: (function(image), image.fill(0))[0]

    frame, inventory = SHOP.copy(), Inventory(scribbling(detect), scribbling(read))
    inventory.add(frame, 0)
    assert np.array_equal(frame, SHOP) and inventory.finish()[0].image.any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Inventory(detect, "rec.onnx"), "load_reader"),
        (lambda: Inventory(detect, min_score=50), "min_score"),
        (lambda: Inventory(detect, lambda image: "BAKERY").add(SHOP, 0), "a text and a score"),
        (lambda: Inventory(detect, lambda image: ("BAKERY", 97)).add(SHOP, 0), "from 0 to 1"),
        (lambda: Inventory(detect).add(None, 0), "imread"),
        (lambda: Inventory(detect).add(SHOP, 1.8e18), "nanoseconds"),
        (lambda: Inventory(detect).add(SHOP, 0, np.eye(3)), "4x4"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(PrimingError, match=cause):
        call()


@pytest.mark.parametrize("fragile", ["detector", "reader"])
def test_a_look_that_fails_is_taken_again(fragile):
    failures = [RuntimeError("busy")]

    def once(function):
        def call(image):
            if failures:
                raise failures.pop()
            return function(image)

        return call

    inventory = Inventory(*((once(detect), read) if fragile == "detector" else (detect, once(read))))
    with pytest.raises(RuntimeError):
        inventory.add(SHOP, 0)
    play(inventory, [SHOP] * 5, start=0.1)
    assert names(inventory.finish()) == ["BAKERY", "BOOKS"]


def test_past_the_limit_no_item_is_lost(monkeypatch):
    monkeypatch.setattr(catalogue, "MOST_ITEMS", 1)
    inventory = Inventory(detect, read)
    with pytest.raises(PrimingError, match="at most 1 items"):
        inventory.add(SHOP, 0)
    assert names(inventory.finish()) == ["BAKERY"]


def test_a_long_route_keeps_its_shape_in_few_points():
    way = route.Route()
    for metres in range(20000):
        way.add("", np.array([metres, 0.0, 0]))
    assert len(way.points) <= route.MOST_POINTS and way.points[0, 0] == 0
    assert way.travelled == pytest.approx(20000, rel=0.01) == way.points[-1, 0]


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Cafe Luna", "CAFE LUNA!", True),
        ("PHARMACY", "PHARNACY", True),
        ("BAKERY", "BARBER", False),
        ("ROOM 101", "ROOM 102", False),
        ("Aisle A", "Aisle B", False),
        ("PARKING EAST", "PARKING WEST", False),
        ("I ST SE", "FIRST SHORE PLAZA", False),
        ("Room 1", "Room 12", False),
        ("A1024", "A1025", False),
    ],
)
def test_repeats_allow_a_misread_letter_but_no_other_number(first, second, same):
    pair = Reading(first, 0.99), Reading(second, 0.99)
    assert (texts.may_match(*pair) and (texts.is_repeat(*pair) or texts.is_fragment(*pair))) == same


def test_the_vote_prefers_the_whole_text_to_fragments_and_strays():
    assert texts.vote([Reading("MARU", 0.99, 0.5)] * 3 + [Reading("MARU SUSHI", 0.99)]).text == "MARU SUSHI"
    assert texts.vote([Reading("SALE", 0.99)] * 3 + [Reading("SALEX", 0.99)]).text == "SALE"
