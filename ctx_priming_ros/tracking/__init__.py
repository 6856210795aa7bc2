"""The objects that a camera has seen, followed between the detector's looks at them."""
