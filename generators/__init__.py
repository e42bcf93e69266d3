"""Turning a layout and a warped garment into a picture."""
