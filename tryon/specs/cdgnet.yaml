# CDGNet: features guided by each class's distribution along both axes, with edge supervision.
version: 1
type: parsing
weights: cdgnet

segmenter:
  name: cdgnet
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
    losses: {labels: 1.0, overlap: 1.0, distribution: 5.0, edges: 0.5}
