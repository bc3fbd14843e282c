"""The most probable states by minimum cuts."""
