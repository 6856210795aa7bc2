"""Several cameras on one canvas."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from world import Blobs, Thing, World, hits, scattered

from ctx_priming_ros import Focuser, PrimingError, Rig
from ctx_priming_ros.core.boxes import areas, intersections


def run(rig, worlds, seconds, start=0.0):
    """Each camera's pixels on the canvas, and its last output."""
    pixels = dict.fromkeys(worlds, 0)
    for time in start + np.arange(round(10 * seconds)) / 10:
        view = rig.plan({name: world.film(time)[0] for name, world in worlds.items()}, time)
        found = rig.resolve(view, Blobs()(view.image))
        for name, layout in view.layouts.items():
            pixels[name] += areas(layout.tiles).sum()
    return pixels, found


def test_each_camera_gets_its_own_objects_with_ids_of_their_own():
    worlds = {
        "front": World(scattered(5, 1, (36, 60)), seed=1),
        "rear": World(scattered(4, 2, (36, 60), (640, 480)), (640, 480), seed=2),
        "side": World(seed=3),
    }
    rig = Rig(canvas=480, first_id=100)
    _, found = run(rig, worlds, 3)
    for name, world in worlds.items():
        assert hits(found[name], *world.film(0)[1:], 0.7).sum() == len(found[name]) == len(world.things)
        assert len(rig.cameras[name].confirmed) == len(world.things)
    ids = np.concatenate([each.ids for each in found.values()])
    assert len(set(ids)) == 9 and ids.min() >= 100
    assert rig.cameras["front"].audit.recall > 0.9 and rig.cameras["side"].audit.recall is None


def test_a_focuser_is_a_rig_of_one():
    world, rig, focuser = World(scattered(8), pan=40), Rig(canvas=256), Focuser(canvas=256)
    for index in range(15):
        frame = world.film(index / 10)[0]
        one, other = (
            rig.detect(Blobs(), {"only": frame}, index / 10)["only"],
            focuser.detect(Blobs(), frame, index / 10),
        )
        assert len(one) and np.array_equal(one.boxes_xyxy, other.boxes_xyxy)


def test_a_busy_camera_gets_the_pixels_that_a_quiet_one_does_not_need_and_none_starves():
    busy = World(scattered(60, sides=(20, 30), size=(1900, 540), cell=70), pan=150)
    rig, quiet = Rig(canvas=480), World([Thing((400, 200, 90, 90), during=(4, 99))], seed=1)
    pixels, found = run(rig, {"busy": busy, "quiet": quiet}, 4.5)
    assert pixels["busy"] > 2 * pixels["quiet"]
    assert len(found["quiet"]) == 1


def test_a_camera_with_few_objects_is_served_beside_crowded_ones():
    crowd = World(scattered(100, sides=(20, 30), size=(1900, 540), cell=70), pan=150)
    visitors = [Thing((60 + 130 * (n * 3 % 7), 200, 44, 44), during=(n, n + 1)) for n in range(7)]
    worlds = {"quiet": World(visitors, seed=1)} | dict.fromkeys("abcde", crowd)
    rig, found = Rig(canvas=480), []
    for index in range(70):
        outputs = rig.detect(Blobs(), {name: w.film(index / 10)[0] for name, w in worlds.items()}, index / 10)
        found.extend(hits(outputs["quiet"], *worlds["quiet"].film(index / 10)[1:]))
    assert np.mean(found[10:]) > 0.8


def test_a_weight_gives_a_camera_more():
    world, rig = World(scattered(60, sides=(20, 30), size=(1900, 540), cell=70), pan=150), Rig(canvas=480)
    rig.add("rear")
    rig.add("front", weight=5)
    pixels, _ = run(rig, {"rear": world, "front": world}, 3)
    assert pixels["front"] > 1.5 * pixels["rear"]


def test_cameras_differ_in_rate_and_clock_and_come_and_go():
    worlds = {
        name: World(scattered(3, seed, (50, 70)), seed=seed)
        for seed, name in enumerate(("fast", "slow", "late"))
    }
    rig, ids = Rig(canvas=480), {name: set() for name in worlds}
    for index in range(60):
        stamps = {"fast": index / 10}
        if index % 10 == 0:
            stamps["slow"] = 1.8e9 + index / 10
        if 20 <= index < 30 or index >= 50:
            stamps["late"] = index / 10 - 2
        found = rig.detect(Blobs(), {name: worlds[name].film(0)[0] for name in stamps}, stamps)
        for name in stamps:
            ids[name] |= set(found[name].ids)
    assert [len(each) for each in ids.values()] == [3, 3, 3]
    rig.track({"slow": worlds["slow"].film(0)[0]}, 1.8e9 + 6)
    assert [len(camera.confirmed) for camera in rig.cameras.values()] == [3, 3, 3]
    view = rig.plan(
        {name: world.film(0)[0] for name, world in worlds.items()}, {"fast": 6, "slow": 1.8e9 + 6, "late": 4}
    )
    rig.remove("late")
    assert len(rig.resolve(view, Blobs()(view.image))["fast"]) == 3 and list(rig.cameras) == ["fast", "slow"]


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(1, 700), st.integers(1, 500)), min_size=1, max_size=20),
    st.sampled_from([None, 32, 320, (640, 200)]),
)
def test_tiles_lie_apart_on_the_canvas_and_every_camera_is_soon_seen_whole(sizes, canvas):
    rig = Rig(canvas=canvas)
    frames = {str(name): np.zeros((height, width, 3), np.uint8) for name, (width, height) in enumerate(sizes)}
    for index in range(4):
        view = rig.plan(frames, index / 10)
        tiles = np.vstack([layout.tiles for layout in view.layouts.values()])
        assert not np.triu(areas(intersections(tiles, tiles)), 1).any()
        assert np.array_equal(tiles, tiles.clip(0, view.image.shape[1::-1] * 2))
        for (name, layout), size in zip(view.layouts.items(), sizes, strict=True):
            assert np.array_equal(layout.regions, layout.regions.clip(0, size * 2))
            corners = view.to_camera(layout.tiles.reshape(-1, 2, 2), name)
            assert corners == pytest.approx(layout.regions.reshape(-1, 2, 2))
        rig.resolve(view, None)
    assert all(camera.confirmed is not None for camera in rig.cameras.values())


def test_other_rules_keep_the_tracks_and_the_album():
    rig, worlds = Rig(canvas=480), {"front": World(scattered(4, sides=(40, 60)))}
    before, pages = run(rig, worlds, 1)[1]["front"].ids, len(rig.album.pages)
    rig.use_rules("logo_texture")
    assert sorted(run(rig, worlds, 0.5, 1)[1]["front"].ids) == sorted(before)
    assert len(rig.album.pages) >= pages > 0 and list(rig.rules.targets) == ["logo"]


FRAME = np.zeros((9, 9), np.uint8)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda rig: rig.track({}, 0), "one or more frames"),
        (lambda rig: rig.track(FRAME, 0), "by camera"),
        (lambda rig: rig.track({"a": FRAME, "b": FRAME}, {"a": 0}), "no stamp for the camera 'b'"),
        (lambda rig: rig.track(dict.fromkeys(map(str, range(33)), FRAME), 0), "at most 32"),
        (lambda rig: rig.track({"a": FRAME}, 0, {"b": np.eye(4)}), "poses by camera"),
        (lambda rig: rig.track({"a": FRAME}, 0, {"a": np.eye(4)}), "calibration"),
        (lambda rig: [rig.add("a"), rig.add("a")], "already"),
        (lambda rig: rig.add("a", weight=0), "weight"),
        (lambda rig: rig.remove("a"), "no camera"),
        (lambda rig: rig.plan({"a": FRAME, "b": FRAME}, 0).layout, "several cameras"),
    ],
)
def test_misuse_is_explained(call, cause):
    with pytest.raises(PrimingError, match=cause):
        call(Rig())
