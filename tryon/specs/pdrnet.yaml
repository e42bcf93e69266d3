# PDRNet: each part's centre, and a mask cut by a kernel made there.
version: 1
type: parsing
weights: pdrnet

segmenter:
  name: pdrnet
  backbone: vit_small_patch14_dinov2.lvd142m
  layers: [5, 8, 11]
  frozen: true
  scheme: street
  size: [280, 560]
  width: 128
  grid: 16
  convolutions: 2
  sampling: top1
  fusion: quality
  alpha: 0.75

training:
  segmenter:
    steps: 1500
    batch_size: 8
    learning_rate: 0.004
    pretrained: true
    views: 5
    losses: {labels: 1.0, overlap: 1.0, centres: 0.5, masks: 1.0, quality: 0.5}
