"""Models, results and steps as scenes, figures, SVG and text."""
