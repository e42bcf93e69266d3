# Type vii: layout and flow are predicted together, then the picture is synthesised.
version: 1
type: vii
weights: vii

parser: {name: pyramid, resnet_stages: 3, context: [192], widths: [32, 64, 96, 128]}
masker: {name: pyramid, resnet_stages: 1, context: [64, 96, 96], widths: [16, 32, 48, 64]}

training:
  parser:
    steps: 7000
    batch_size: 12
    learning_rate: 0.002
    backbone: resnet18.a1_in1k
    losses: {labels: 1.0, keypoints: 0.25}
  masker:
    steps: 1500
    batch_size: 8
    learning_rate: 0.003
    backbone: resnet18.a1_in1k
    losses: {mask: 1.0}
