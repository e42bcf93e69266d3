"""Dressing many people in many garments, from files to files."""
