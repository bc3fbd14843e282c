"""Figures of the frames that the analyses return. Each is a `plot_` function of the package."""
