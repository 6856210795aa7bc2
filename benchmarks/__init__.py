"""The measurements behind docs/results/. Run each as `python -m benchmarks.NAME --help`."""

import sys
from pathlib import Path

# The node benchmarks drive the graph with the tests' harness.
sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("test", "test/nodes")]
