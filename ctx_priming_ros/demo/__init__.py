"""The drawn scenes that the demo and the tests show to the nodes."""
