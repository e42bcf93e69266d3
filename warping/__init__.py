"""Moving a garment into the frame of a body."""
