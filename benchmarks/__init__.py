"""Speed and memory beside other tools; see harness.py."""
