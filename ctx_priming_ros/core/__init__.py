"""What every other part stands on: errors, sizes, frames, boxes, class names and matching."""

from ctx_priming_ros.core import libraries

libraries.load("cv2")
