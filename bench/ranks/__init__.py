"""These benchmarks import the modules of examples/llama."""

import sys

from figures import EXAMPLES

sys.path.insert(0, str(EXAMPLES / "llama"))
