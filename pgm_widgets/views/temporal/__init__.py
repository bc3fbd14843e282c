"""Pictures of models over time, and of what is inferred about them."""
