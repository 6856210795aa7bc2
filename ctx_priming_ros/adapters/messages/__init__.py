"""Detection messages, whether from rclpy or from a bag. Nothing here imports ROS."""
