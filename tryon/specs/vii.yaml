# Type vii: layout and flow are predicted together, then the picture is synthesised.
version: 1
type: vii
weights: vii
representation: [compact]

parser: {name: pyramid, resnet_stages: 3, context: [192], widths: [32, 64, 96, 128]}
masker: {name: pyramid, resnet_stages: 2, context: [96, 96], widths: [24, 40, 64, 64]}
warper: {name: dual-path, widths: [32, 48, 96, 128], attention_layers: 2}
generator: {name: layered-unet, widths: [32, 48, 96, 128, 128]}

training:
  parser:
    steps: 16000
    batch_size: 12
    learning_rate: 0.002
    pretrained: true
    losses: {labels: 1.0, keypoints: 0.25, owners: 3.0}
  warper:
    steps: 12000
    batch_size: 8
    learning_rate: 0.0015
    augment: [view, disguise, recolour]
    losses: {cross_entropy: 2.7, neckline: 15.0, colour: 2.0, outline: 1.0, bending: 1.0, distortion: 0.5, choice: 0.002}
  generator:
    steps: 10000
    batch_size: 6
    learning_rate: 0.0015
    augment: [view, disguise, relight, plain-tops]
    critic: {name: folds, kind: plain}
    losses: {layers: 5.0, slopes: 5.0, tone: 1.0, rims: 0.25, adversarial: 0.04}
  masker:  # after the warper, which labels its collars and landmarks
    steps: 11000
    batch_size: 8
    learning_rate: 0.003
    pretrained: true
    losses: {mask: 1.0, collar: 1.5, landmarks: 0.015}
