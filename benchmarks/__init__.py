"""Speed and memory beside other tools; see harness.py."""

import os

# So that one call warms a job up. Only startup.py times what stands in for compiled code.
os.environ["PGM_WIDGETS_COMPILE_FIRST"] = "1"
