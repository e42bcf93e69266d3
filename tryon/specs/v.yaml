# Type v: a layout, a warp that is guided by it, then synthesis.
version: 1
type: v
weights: {parser: vii, masker: vii, indicator: iii, warper: v, generator: vii}

indicator: {name: parallel-unet, widths: [32, 48, 96, 128], attention_layers: 2}
warper: {name: part-flow, widths: [32, 48, 96, 128], attention_layers: 2}
generator: {name: layered-unet, widths: [32, 48, 96, 128, 128]}

training:
  indicator:
    steps: 800
    batch_size: 8
    learning_rate: 0.001
    start: {indicator: i/generator}
    augment: [view, disguise, recolour]
    losses: {cross_entropy: 2.7, neckline: 15.0}
  warper:
    steps: 600
    batch_size: 8
    learning_rate: 0.0004
    start: {warper: vii/warper}
    true_layout: true
    augment: [view, disguise, recolour]
    losses: {colour: 2.0, outline: 1.0, bending: 1.0, distortion: 0.5, choice: 0.002}
  generator:
    steps: 10000
    batch_size: 6
    learning_rate: 0.0015
    augment: [view, disguise, relight, plain-tops]
    critic: {name: folds, kind: plain}
    losses: {layers: 5.0, slopes: 5.0, tone: 1.0, rims: 0.25, adversarial: 0.04}
