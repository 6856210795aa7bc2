"""A detector of red things that takes its time, and loses every third frame that it does take."""

import itertools
import time

import rclpy
from sensor_msgs.msg import Image
from synthetic import red_boxes
from vision_msgs.msg import Detection2DArray

from ctx_priming_ros.io.encodings import FrameDecoder
from ctx_priming_ros.nodes.messages import boxes_message

rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
node, numbers = rclpy.create_node("slow_detector"), itertools.count()
publisher = node.create_publisher(Detection2DArray, "focus/detections", 10)


def detect(message):
    time.sleep(0.2)
    frame = FrameDecoder().decode(message)
    if next(numbers) % 3:
        publisher.publish(boxes_message(*red_boxes(frame.bgr(frame.size)), "logo", message.header))


node.create_subscription(Image, "focus/image", detect, 1)
rclpy.spin(node)
