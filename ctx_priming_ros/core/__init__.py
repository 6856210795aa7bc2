"""Arrays in, arrays out. Nothing here reads a file, prints or knows of ROS."""
