"""What the launch file starts, and with which parameters. Nothing here imports ROS."""
