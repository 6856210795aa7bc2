"""16-bit cameras, through a real node."""

import numpy as np
from harness import image, levels


def test_a_hot_pixel_changes_no_later_map(ros, scene):
    ros.start("likelihood", rules="logo_texture")
    camera, maps = ros.publisher("image"), ros.listen("likelihood/window")
    clean, hot = (image(scene[0][::4, ::4], "mono16", bits=10) for _ in range(2))
    hot.data[0] = hot.data[1] = 255
    before, _, after = (levels(ros.answer(maps, (camera, frame))) for frame in (clean, hot, clean))
    assert before.std() > 0 and np.array_equal(before, after)


def test_a_depth_topic_is_named_as_one(ros, scene):
    node = ros.start("likelihood", {"image": "camera/depth/image_raw"}, rules="logo_texture")
    camera, frame = ros.publisher("camera/depth/image_raw"), image(scene[0][::4, ::4], "16UC1")
    maps = ros.listen("likelihood/window")
    ros.until(lambda: "this is a depth image" in node.log, lambda: ros.send((camera, frame)))
    assert not maps
