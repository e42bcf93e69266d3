"""The `tryon` command."""

import argparse
import ctypes
import os
import platform
import sys
from collections.abc import Sequence
from typing import Any

import tryon
from tryon.errors import TryOnError


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    try:
        options.pop("command")(**options)
    except TryOnError as error:
        print(f"tryon: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tryon", description="Dress the person of one photo in the top of another.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    hardware = argparse.ArgumentParser(add_help=False)
    hardware.add_argument("--device", default="auto", help="cpu, cuda, mps, ... (default: the best there is)")
    hardware.add_argument("--precision", default="auto", help="float32, bfloat16 or float16 (default: by the device)")
    method = argparse.ArgumentParser(add_help=False, parents=[hardware])
    method.add_argument("--spec", default="vii", help="a name, a YAML file or a trained folder (default: vii)")

    run = commands.add_parser("run", parents=[method], help="dress a person in a garment")
    run.add_argument("person", help="a photo that shows the face and shoulders from the front")
    run.add_argument("garment", help="a photo of a top on its own")
    run.add_argument("-o", "--out", required=True, help="the picture to write")
    run.add_argument("--person-index", type=int, default=0, help="whom to dress (default: 0, the most prominent)")
    run.add_argument("--mask", help="a picture of the person photo's size, white where it is to be repainted")
    run.set_defaults(command=_run)

    demo = commands.add_parser("demo", parents=[method], help="dress a drawn figure and show the stages")
    demo.add_argument("-o", "--out", default="demo.png", help="the picture to write (default: demo.png)")
    demo.set_defaults(command=_demo)

    train = commands.add_parser("train", parents=[hardware], help="train a spec's parts; run it again to resume")
    train.add_argument("spec", help="a name, a YAML file or a trained folder")
    train.add_argument("--data", required=True, help="a data set in VITON-HD's layout")
    train.add_argument("--out", required=True, help="the folder for weights, checkpoints, pictures and logs")
    train.add_argument("--steps", type=int, help="steps for each stage (default: the spec's)")
    train.add_argument("--stages", nargs="+", metavar="PART", help="train only these parts")
    train.add_argument("--scratch", action="store_true", help="start afresh, not from the spec's weights")
    train.add_argument("--street", help="street photos in CCP's layout, for the parser and the masker")
    train.add_argument("--drawn", help="a set made by tryon draw, for the parser and the masker")
    train.add_argument("--licence", help="recorded in the weights (default: that of the starting weights)")
    train.add_argument("--seed", type=int, default=0)
    train.set_defaults(command=_train)

    draw = commands.add_parser("draw", help="write a data set of drawn figures in VITON-HD's layout")
    draw.add_argument("root", metavar="folder")
    draw.add_argument("--pairs", type=int, default=200, help="training pairs (default: 200)")
    draw.add_argument("--seed", type=int, default=0)
    draw.set_defaults(command=_draw)
    return parser


def _run(person: str, garment: str, out: str, person_index: int, mask: str | None, **method: str) -> None:
    for source in filter(None, (person, garment, mask)):
        if os.path.exists(out) and os.path.exists(source) and os.path.samefile(source, out):
            raise TryOnError(f"The output {out} is one of the inputs. Choose another path.")
    _pipeline(**method)(person, garment, person_index=person_index, mask=mask).save(out)


def _demo(out: str, **method: str) -> None:
    pipeline = _pipeline(**method)
    from tryon.demo import demo_sheet
    from tryon.images import save_image

    save_image(demo_sheet(pipeline), out)
    print(f"Saved {out}")


def _pipeline(spec: str, device: str, precision: str) -> "tryon.Pipeline":
    return tryon.Pipeline.from_spec(spec, device=device, precision=precision)


def _train(**options: Any) -> None:
    _keep_freed_memory()
    tryon.train(**options)


def _draw(**options: Any) -> None:
    tryon.write_drawn(**options)


def _keep_freed_memory() -> None:
    """By default glibc hands large tensors back to the system, and every training step faults their pages in again."""
    if platform.libc_ver()[0] == "glibc":
        mmap_max, trim_threshold = -4, -1
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)
