import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import image
from synthetic import toy_photos, write_bag
from vision_msgs.msg import Detection2DArray

from ctx_priming_ros.adapters import messages
from ctx_priming_ros.learning.calibration import kept


def test_the_tutorials_commands_lead_from_a_bag_to_a_running_node(ros, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bag(tmp_path / "my_bag", toy_photos(36))
    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
    commands = [
        shlex.split(line)
        for block in re.findall(r"```bash\n(.*?)```", page, re.S)
        for line in block.splitlines()
    ]
    for words in commands:
        if words[0] == "python3":
            subprocess.run([sys.executable, *words[1:]], check=True)
        else:  # the launch file's plan, as `ros2 launch` is not to be had without a ROS install
            ros.launch(**dict(word.split(":=") for word in words[4:]))
    assert "Worth using" in Path("report.html").read_text()
    assert len(list(Path("primed").glob("*_overlay.png"))) == 36
    assert list(Path("frames").glob("*.jpg"))

    pixels, boxes = toy_photos(1, seed=5)[0]
    camera, regions = (
        (ros.publisher("/camera/image_raw"), image(pixels)),
        ros.listen("regions", Detection2DArray),
    )

    def shows_the_valves_closely(message):
        """The canvas is smaller than the frame, so a tile that is no larger has the camera's resolution."""
        tiles = messages.read(message).boxes_xyxy
        close = tiles[(tiles[:, 2:] - tiles[:, :2]).prod(1) < 0.7 * pixels[..., 0].size]
        return kept(np.array(boxes["valve"]), close).all()

    # A region is shown only when it is due, so not in every frame.
    ros.until(lambda: any(map(shows_the_valves_closely, regions)), lambda: ros.send(camera))
    assert {item.results[0].hypothesis.class_id for message in regions for item in message.detections} == {
        "valve"
    }
