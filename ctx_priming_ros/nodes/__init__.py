"""The only ROS imports. A node converts messages, calls the core, and publishes."""
