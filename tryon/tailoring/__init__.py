"""Changing a garment before it is worn, and how it is worn."""
