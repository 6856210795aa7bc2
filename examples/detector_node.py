"""An ordinary detector node, which knows nothing of priors: `image` in, `detections` out.

ros2 launch ctx_priming_ros priming.launch.py demo:=true detector:=focus
python3 examples/detector_node.py --ros-args -p model:=yolo.onnx \
    -r image:=focus/image -r detections:=focus/detections
"""

import contextlib

import rclpy
from cv_bridge import CvBridge
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from ctx_priming_ros import load_model
from ctx_priming_ros.nodes.support.messages import detections_message


def main() -> None:
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)  # its handler would break a publish
    node, bridge = rclpy.create_node("detector"), CvBridge()
    detector = load_model(node.declare_parameter("model", "yolo.onnx").value)
    publisher = node.create_publisher(Detection2DArray, "detections", 10)

    def detect(message: Image) -> None:
        found = detector(bridge.imgmsg_to_cv2(message, "bgr8"))
        publisher.publish(detections_message(found, message.header))

    node.create_subscription(Image, "image", detect, 1)
    with contextlib.suppress(KeyboardInterrupt):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
