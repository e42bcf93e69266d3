"""Image-based virtual try-on."""
