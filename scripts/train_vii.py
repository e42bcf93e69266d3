"""The recipe of the shipped `vii` weights. Run it again to resume."""

import argparse
from pathlib import Path

from tryon import Pipeline, train, write_drawn

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", required=True, help="VITON-HD pairs")
parser.add_argument("--sharpened", required=True, help="the same, as sharpen_labels.py writes them")
parser.add_argument("--street", required=True, help="Clothing Co-Parsing")
parser.add_argument("--out", required=True, type=Path, help="the run's folder")
parser.add_argument("--ship", type=Path, help="where to copy the weights and their ids, such as tryon/pretrained/vii")
options = parser.parse_args()

drawn = options.out / "drawn"
if not drawn.exists():
    write_drawn(drawn)
spec: dict = {"base": "vii", "weights": None}
sources = {"street": options.street, "drawn": drawn, "hold_out": Path(__file__).with_name("held_out.txt")}
train(spec, options.data, options.out, scratch=True, licence="CC-BY-NC-4.0", **sources)

# Then each goes on with sharper labels. Now that there is a masker, the warper learns to read its collars.
further = {
    "parser": {"steps": 3000, "learning_rate": 0.0006},
    "masker": {"steps": 2000, "learning_rate": 0.001},
    "warper": {"steps": 2800, "learning_rate": 0.0006},
    "generator": {
        "steps": 3000,
        "learning_rate": 0.0008,
        "critic": {"learning_rate": 0.001},
        "losses": {"layers": 3, "slopes": 3, "likeness": 10, "adversarial": 0.08},
    },
}
finished, features = options.out / "sharper", {"backbone": "resnet18.a1_in1k", "stages": 3}
spec = {"base": "vii", "weights": str(options.out), "perceptual": features, "training": further}
train(spec, options.sharpened, finished, stages=list(further), **sources)

if options.ship:
    pipeline = Pipeline.from_pretrained(finished)
    pipeline.save_pretrained(options.ship)
    (options.ship / "spec.yaml").unlink()  # the package has the spec under its name
    sets = (one for part in pipeline.parts.values() for one in part.history.trained_on.items())
    lines = sorted({f"{name}\t{id_}\n" for name, ids in sets for id_ in ids})
    (options.ship / "trained_on.tsv").write_text("".join(lines))
