"""The `tryon` command's arguments."""

import argparse
import re
import sys
from collections.abc import Sequence
from typing import Any

from tryon import actions
from tryon.errors import TryOnError
from tryon.text import printable


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    try:
        return options.pop("command")(**options) or 0
    except TryOnError as error:
        print(f"tryon: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tryon", description="Dress the person of one photo in the top of another.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    hardware = argparse.ArgumentParser(add_help=False)
    hardware.add_argument("--device", default="auto", help="cpu, cuda, mps, ... (default: the best there is)")
    hardware.add_argument("--precision", default="auto", help="float32, bfloat16 or float16 (default: by the device)")
    method = argparse.ArgumentParser(add_help=False, parents=[hardware])
    method.add_argument("--spec", default="vii", help="a name, a YAML file or a trained folder (default: vii)")

    finding = argparse.ArgumentParser(add_help=False)
    finding.add_argument("--poser", help="a ViTPose model's hub id or folder, in place of our keypoints")
    finding.add_argument("--scheme", help="what the ids of your parse maps or your model mean (default: cihp)")
    labelling = argparse.ArgumentParser(add_help=False, parents=[finding])
    labelling.add_argument("--labeller", help="pdrnet, cdgnet, or a model's hub id or folder, in place of our labels")
    choosing = argparse.ArgumentParser(add_help=False)
    choosing.add_argument("--person-index", type=int, default=0, help="who (default: 0, the most prominent)")
    annotated = argparse.ArgumentParser(add_help=False, parents=[choosing])
    annotated.add_argument("--parse", help="your own parse map of the person photo")
    annotated.add_argument("--keypoints", help="your own keypoints of it, as JSON")
    annotated.add_argument("--densepose", help="your own DensePose of it")
    testing = argparse.ArgumentParser(add_help=False, parents=[hardware, finding])
    testing.add_argument("--flip", action="store_true", help="average with the mirrored picture's answer")
    testing.add_argument("--scales", type=float, nargs="+", default=[1.0], help="average over these sizes")
    models = "pdrnet, cdgnet, vii (the quick one), a spec, or a model's hub id or folder"

    wearing = _wearing()

    run = commands.add_parser(
        "run", parents=[method, wearing, annotated, labelling], help="dress a person in a garment"
    )
    run.add_argument("person", help="a photo that shows the face and shoulders from the front")
    run.add_argument("garment", help="a photo of a top on its own")
    run.add_argument("-o", "--out", required=True, help="the picture to write")
    run.add_argument("--mask", help="a picture of the person photo's size, white where it is to be repainted")
    run.add_argument("--garment-mask", help="your own mask of the garment photo, white on the garment")
    run.set_defaults(command=actions.run)

    batch = commands.add_parser(
        "batch",
        parents=[method, wearing, choosing],
        help="dress every person in every garment; run it again to resume",
        epilog="The exit status is 3 if a file or a line of the list was skipped.",
    )
    batch.add_argument("people", nargs="?", help="a folder of photos, or one photo")
    batch.add_argument("garments", nargs="?", help="the same")
    batch.add_argument("-o", "--out", required=True, help="the folder for the pictures and manifest.csv")
    batch.add_argument("--pairs", metavar="LIST", help="only these; their names are in those folders, or beside it")
    batch.add_argument("--format", default="jpg", help="jpg (default), png, webp or avif")
    batch.set_defaults(command=actions.batch)

    serve = commands.add_parser("serve", parents=[hardware], help="open a fitting room in the browser, with an API")
    serve.add_argument("--spec", nargs="+", action="extend", dest="specs", help="to offer (default: vii, and i to vi)")
    serve.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, which only this machine reaches")
    serve.add_argument("--port", type=int, default=7860)
    serve.set_defaults(command=actions.serve)

    bench = commands.add_parser("bench", parents=[hardware], help="time each type, stage by stage, beside a yardstick")
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    bench.add_argument("--spec", **several, dest="specs", metavar="SPEC", help="to time (default: i to vii)")
    bench.add_argument("--size", **several, type=_size, dest="sizes", metavar="WxH", help="beside 192x256 and 768x1024")
    bench.add_argument("--people", metavar="DIR", help="your own photos (default: drawn figures)")
    bench.add_argument("--garments", metavar="DIR", help="the same")
    bench.add_argument("--count", type=int, default=10, help="timed calls for each figure (default: 10)")
    bench.add_argument("--json", dest="out", metavar="OUT", help="also write the figures to this file")
    bench.add_argument("--markdown", action="store_true", help="print the table as Markdown")
    bench.set_defaults(command=actions.bench)

    commands.add_parser("list", help="show the specs, the parts and their weights").set_defaults(command=actions.show)

    parse = commands.add_parser(
        "parse", parents=[testing, annotated], help="write a person's parse map or a view of her"
    )
    parse.add_argument("photo")
    parse.add_argument("-o", "--out", required=True, help="the picture to write")
    parse.add_argument("--model", default="pdrnet", help=f"{models} (default: pdrnet)")
    parse.add_argument("--to", metavar="SCHEME", help="the parse map's scheme, such as lip (default: the model's)")
    parse.add_argument("--show", metavar="NAME", help="in place of the map: p1 to p13, mask (the agnostic one), or all")
    parse.add_argument("--category", default="upper", help="what --show takes off: upper (default), lower or dress")
    parse.add_argument("--garment", help="a product photo, whose mask and landmarks --show all adds")
    parse.add_argument("--keypoints-out", metavar="JSON", help="also write her keypoints, as OpenPose does")
    parse.set_defaults(command=actions.parse)

    prepare = commands.add_parser("prepare", parents=[method, labelling], help="turn plain photos into a VITON-HD tree")
    prepare.add_argument("folder", help="holds people/ and garments/; photos of one name are a true pair")
    prepare.add_argument("-o", "--out", help="a new folder (default: FOLDER/prepared)")
    prepare.add_argument("--split", help="train or test (default: true pairs to train, the rest to test)")
    prepare.set_defaults(command=actions.prepare)

    _add_scoring(commands, hardware)

    score = commands.add_parser("evaluate-parser", parents=[testing], help="score a parser on a labelled data set")
    score.add_argument("model", help=models)
    score.add_argument("--data", required=True, help="a set in the layout of LIP, CIHP, ATR, Pascal-Person-Part or CCP")
    score.add_argument("--split", default="val")
    score.add_argument("--merge", metavar="TSV", help="each id's coarser class, or 'ignore'")
    score.add_argument("--ids", metavar="LIST", help="score only these photos")
    score.add_argument("--cropped", action="store_true", help="each photo is already one person's box, as in LIP")
    score.set_defaults(command=actions.evaluate_parser)

    demo = commands.add_parser("demo", parents=[method], help="dress a drawn figure and show the stages")
    demo.add_argument("-o", "--out", default="demo.png", help="the picture to write (default: demo.png)")
    demo.set_defaults(command=actions.demo)

    train = commands.add_parser("train", parents=[hardware], help="train a spec's parts; run it again to resume")
    train.add_argument("spec", help="a name, a YAML file or a trained folder")
    train.add_argument("--data", required=True, help="a try-on data set's root, or a parsing set for a parser")
    train.add_argument("--out", required=True, help="the folder for weights, checkpoints, pictures and logs")
    train.add_argument("--steps", type=int, help="steps for each stage (default: the spec's)")
    train.add_argument("--stages", nargs="+", metavar="STAGE", help="train only these stages")
    train.add_argument("--scratch", action="store_true", help="start afresh, not from the spec's weights")
    train.add_argument("--street", help="street photos in CCP's layout, for the parser and the masker")
    train.add_argument("--drawn", help="a set made by tryon draw, for the parser and the masker")
    train.add_argument("--hold-out", metavar="LIST", help="ids to keep out of training and to validate on")
    train.add_argument("--cache", help="for computed annotations and features (default: in the output folder)")
    train.add_argument("--licence", help="recorded in the weights (default: that of the starting weights)")
    train.add_argument("--model", help="for diffusion: the folder or hub id of the model to fine-tune")
    train.add_argument("--lora", type=int, metavar="RANK", help="for diffusion: also train a LoRA of that rank")
    train.add_argument("--seed", type=int, default=0)
    train.add_argument("--workers", type=int, help="threads that make batches (default: 1 on a CPU, 8 on a GPU)")
    train.set_defaults(command=actions.train)

    recipe = commands.add_parser(
        "reproduce", parents=[hardware], help="train a method, dress the test set and score it"
    )
    recipe.add_argument("spec", help="a name or a YAML file")
    recipe.add_argument("--data", required=True, help="a try-on data set's root")
    recipe.add_argument("--out", required=True, help="the folder for the run, its pictures and scores.json")
    recipe.add_argument("--small", action="store_true", help="the named spec's small setting, for a CPU")
    recipe.add_argument("--steps", type=int, help="steps for each stage (default: the spec's)")
    recipe.set_defaults(command=actions.reproduce)

    draw = commands.add_parser("draw", help="write a data set of drawn figures in VITON-HD's layout")
    draw.add_argument("root", metavar="folder")
    draw.add_argument("--pairs", type=int, default=200, help="training pairs (default: 200)")
    draw.add_argument("--seed", type=int, default=0)
    draw.set_defaults(command=actions.draw)
    return parser


def _wearing() -> argparse.ArgumentParser:
    wearing = argparse.ArgumentParser(add_help=False)
    wearing.add_argument("--category", default="upper", help="upper (default), lower or dress, if the spec knows them")
    diffusion = wearing.add_argument_group("diffusion", "Those not given are the spec's.")
    diffusion.add_argument("--model", help="the published model's folder or hub id")
    diffusion.add_argument("--seed", type=int, default=0)
    diffusion.add_argument("--steps", type=int)
    diffusion.add_argument("--guidance", type=float)
    diffusion.add_argument("--scheduler", help="dpm, dpm-sde, unipc, ddim, ddpm, pndm, euler or euler-ancestral")
    diffusion.add_argument("--strength", type=float, help="the share of the steps that is run from the warped garment")
    tailoring = wearing.add_argument_group("tailoring", "The first three are from -1 to 1; 0 changes nothing.")
    tailoring.add_argument("--length", type=float, help="shorter or longer")
    tailoring.add_argument("--sleeves", type=float, help="shorter or longer")
    tailoring.add_argument("--looseness", type=float, help="tighter or looser")
    flag: dict[str, Any] = {"action": "store_const", "const": True}
    tailoring.add_argument("--keep-hem", **flag, help="end even a crop top or a tunic where the old top did")
    tailoring.add_argument("--worn", **flag, help="the garment photo is of someone who wears it")
    tailoring.add_argument("--colour", "--color", help="in place of its main one, such as navy or '#aa3344'")
    tailoring.add_argument("--logo", metavar="PICTURE", help="to put on it")
    tailoring.add_argument("--logo-at", type=float, nargs=2, metavar=("X", "Y"), help="from 0 to 1 (default: 0.5 0.25)")
    tailoring.add_argument("--logo-size", type=float, help="its share of the chest's width (default: 0.45)")
    return wearing


def _add_scoring(commands: Any, hardware: argparse.ArgumentParser) -> None:
    named = argparse.ArgumentParser(add_help=False)
    named.add_argument("--names", type=lambda text: text.split(","), help="the methods' names, between commas")

    score = commands.add_parser(
        "evaluate",
        parents=[hardware, named],
        help="score folders of results, or pipelines",
        epilog="The exit status is 3 if a metric is unavailable or a picture could not be used.",
    )
    score.add_argument("results", nargs="*", help="folders of pictures, perhaps in paired/ and unpaired/")
    score.add_argument("--spec", nargs="+", action="extend", default=[], help="pipelines to dress the test set with")
    score.add_argument("--truth", metavar="DIR", help="the people's photos")
    score.add_argument("--data", metavar="DIR", help="or a data set's root, whose test split is used")
    how = score.add_argument_group("what is measured")
    how.add_argument("--protocol", default="default", help="default, survey, hr-viton or catvton")
    how.add_argument("--metrics", help="such as fid,kid,semantic, or all (default: the protocol's; ssim,lpips)")
    how.add_argument("--regions", help="of all,person,clothing (default: the protocol's; all)")
    how.add_argument("--size", type=_size, metavar="WxH", help="default: the protocol's; the pictures' own")
    how.add_argument("--parser", default="vii", help="finds the regions: vii (default), pdrnet, or another model")
    how.add_argument("--network", action="append", default=[], metavar="NAME=FILE", help="a judge's weights")
    which = score.add_argument_group("on which pictures")
    for condition in "paired", "unpaired":
        told = f"the results are {condition}, whatever their folder is called"
        which.add_argument(f"--{condition}", action="store_const", const=condition, dest="condition", help=told)
    which.add_argument("--garments", metavar="DIR", help="the product photos that go with --truth")
    which.add_argument("--pairs", metavar="LIST", help="who wears what, unpaired (default: the data set's list)")
    which.add_argument("--category", help="upper, lower or dress")
    which.add_argument(
        "--leave-out", action="append", default=[], metavar="IDS", help="a list, or a spec's training ids"
    )
    which.add_argument("--keep-trained", action="store_true", help="score a --spec even on what it was trained on")
    which.add_argument("--limit", type=int, metavar="N", help="only the first N people")
    output = score.add_argument_group("output, beside the table")
    for form in actions.FORMS:
        output.add_argument(f"--{form}", metavar="OUT")
    output.add_argument("--reference", action="store_true", help="add the survey's tables, of another test set")
    output.add_argument("--pictures", metavar="DIR", help="a new folder for what each --spec makes")
    score.set_defaults(command=actions.evaluate)

    sheet = commands.add_parser("rating-sheet", parents=[named], help="write a blind sheet for people to grade results")
    sheet.add_argument("results", nargs="+", help="a folder of pictures for each method")
    sheet.add_argument("-o", "--out", required=True, help="the page to write; its key goes beside it")
    sheet.add_argument("--samples", type=int, default=2, help="pictures of each method (default: 2)")
    sheet.add_argument("--seed", type=int, default=0)
    sheet.set_defaults(command=actions.rating_sheet)

    tally = commands.add_parser("tally", help="count the answers to a rating sheet")
    tally.add_argument("key", help="the sheet's .key.json")
    tally.add_argument("answers", nargs="+", help="the files that the raters saved, or their folder")
    tally.add_argument("--json", dest="out", metavar="OUT")
    tally.set_defaults(command=actions.tally)


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d+)\s*[xX,]\s*(\d+)", text)):
        raise argparse.ArgumentTypeError("give a width and a height, such as 384x512")
    return int(sides[1]), int(sides[2])
