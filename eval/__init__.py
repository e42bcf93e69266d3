"""Turning pictures, labels and keypoints into numbers."""
