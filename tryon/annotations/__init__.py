"""The files in which other tools describe a photo: parse maps, keypoints and DensePose."""
