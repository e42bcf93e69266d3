"""Networks that label one person's pixels in any scheme, on any timm backbone."""
