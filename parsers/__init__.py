"""What is in a photo: labels, keypoints, garment masks and the cloth-agnostic person."""
