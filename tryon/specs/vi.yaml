# Type vi: a warp, a layout that is guided by it, then synthesis.
version: 1
type: vi
weights: {parser: vii, masker: vii, warper: vii, indicator: vi, generator: vii}

warper: {name: part-flow, widths: [32, 48, 96, 128], attention_layers: 2}
indicator: {name: layout-unet, size: [96, 128], width: 24, levels: 4, norm: batch, dropout: 0}
generator: {name: layered-unet, widths: [32, 48, 96, 128, 128]}

training:
  warper:
    steps: 12000
    batch_size: 8
    learning_rate: 0.0015
    augment: [view, disguise, recolour]
    losses: {colour: 2.0, outline: 1.0, bending: 1.0, distortion: 0.5, choice: 0.002}
  indicator:
    steps: 1500
    batch_size: 8
    learning_rate: 0.003
    augment: [view, disguise, recolour]
    losses: {cross_entropy: 2.7, neckline: 15.0}
  generator:
    steps: 10000
    batch_size: 6
    learning_rate: 0.0015
    augment: [view, disguise, relight, plain-tops]
    critic: {name: folds, kind: plain}
    losses: {layers: 5.0, slopes: 5.0, tone: 1.0, rims: 0.25, adversarial: 0.04}
