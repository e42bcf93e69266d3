# The baseline for PDRNet and CDGNet: their trunk with a plain segmentation head. It ships no weights.
version: 1
type: parsing
weights: null

segmenter:
  name: plain
  backbone: vit_small_patch14_dinov2.lvd142m
  layers: [5, 8, 11]
  frozen: true
  scheme: street
  size: [280, 560]
  width: 128

training:
  segmenter:
    steps: 1500
    batch_size: 8
    learning_rate: 0.004
    pretrained: true
    views: 5
    losses: {labels: 1.0, overlap: 1.0}
