"""What each of the command's verbs does. Torch is imported only once one runs."""

import ctypes
import json
import os
import platform
import sys
from dataclasses import asdict
from typing import Any

import tryon
from tryon.data.listing import PICTURES
from tryon.errors import TryOnError
from tryon.files import require_writable, write_text
from tryon.shadowing import require_packages
from tryon.text import printable

_ANNOTATIONS = ("parse", "keypoints", "densepose")
_SAMPLING = ("seed", "steps", "guidance", "scheduler", "strength")
_WISHES = (
    "category",
    "length",
    "sleeves",
    "looseness",
    "keep_hem",
    "colour",
    "logo",
    "logo_at",
    "logo_size",
    *_SAMPLING,
)
FORMS = ("json", "csv", "markdown", "latex", "html")
INCOMPLETE = 3  # the exit status of scores or a batch with a gap in them


def run(
    person: str, garment: str, out: str, person_index: int, mask: str | None, garment_mask: str | None, **options: Any
) -> None:
    own = {name: options.pop(name) for name in _ANNOTATIONS}
    _protect([person, garment, mask, garment_mask, options["logo"], *own.values()], [out])
    require_writable(out)
    wishes, worn = _given(options, *_WISHES), _given(options, "worn")
    spec = _with_generator(options.pop("spec"), _given(options, "model"))
    from tryon.images import format_of

    format_of(out)
    pipeline = tryon.Pipeline.from_spec(spec, **options)
    wearer = pipeline.prepare_person(person, person_index, scheme=options["scheme"] or "cihp", **own)
    pipeline(wearer, pipeline.prepare_garment(garment, mask=garment_mask, **worn), mask=mask, **wishes).save(out)


def batch(people: str | None, garments: str | None, out: str, **options: Any) -> int:
    wishes = _given(options, *_WISHES, "worn", "person_index")
    spec = _with_generator(options.pop("spec"), _given(options, "model"))
    report = tryon.batch(people, garments, out, spec=spec, **options, **wishes)
    if passed := report.passed_over:
        names = printable(", ".join(map(str, passed[:10]))) + (", ..." if passed[10:] else "")
        print(f"tryon: passed over {len(passed)} subfolder(s) or other file(s): {names}", file=sys.stderr)
    for error in report.errors:
        print(f"tryon: skipped: {printable(error)}", file=sys.stderr)
    _say(f"Made {report.made} picture(s), kept {report.kept} and skipped {report.failed}. See {report.manifest}")
    return INCOMPLETE if report.errors else 0


def bench(specs: list[str], sizes: list[tuple[int, int]], out: str | None, markdown: bool, **options: Any) -> None:
    _require_reports([*specs], [out] if out else [])
    require_packages("parsers", "warping", "generators")
    from tryon.benchmarking.timing import SIZES, TYPES

    found = tryon.bench(specs or TYPES, sizes=[*SIZES, *sizes], **options)
    for reason in found.skipped:
        print(f"tryon: skipped: {printable(reason)}", file=sys.stderr)
    _say(found.markdown() if markdown else found.text())
    if out:
        write_text(out, found.json())


def serve(**options: Any) -> None:
    require_packages("parsers", "warping", "generators")
    from tryon.web.serving import serve

    serve(**options)


def show() -> None:
    require_packages("parsers", "warping", "generators")
    from tryon.inventory import inventory

    _say(inventory())


def parse(
    photo: str,
    out: str,
    person_index: int,
    to: str | None,
    show: str | None,
    category: str,
    garment: str | None,
    keypoints_out: str | None,
    **options: Any,
) -> None:
    own = {name: options.pop(name) for name in _ANNOTATIONS}
    _protect([photo, garment, *own.values()], [out, keypoints_out])
    found = tryon.Parser.from_spec(**options).person(photo, person_index, scheme=options["scheme"] or "cihp", **own)
    from tryon.images import save_image

    if show == "all":
        save_image(found.sheet(category, tryon.Pipeline.from_spec().prepare_garment(garment) if garment else None), out)
    elif show:
        save_image(found.agnostic_mask(category) if show == "mask" else found.representation(show, category), out)
    else:
        found.save(out, to)
    if keypoints_out:
        found.save_keypoints(keypoints_out)


def prepare(folder: str, out: str | None, split: str | None, **options: Any) -> int:
    pipeline = tryon.Pipeline.from_spec(**options)
    report = tryon.prepare(folder, out, split=split, scheme=options["scheme"] or "cihp", pipeline=pipeline)
    for reason in report.skipped:
        print(f"tryon: skipped: {reason}", file=sys.stderr)
    print(
        f"Wrote {report.people} people and {report.garments} garments, of which {report.pairs} pairs, to {report.out}"
    )
    return bool(report.skipped)


def evaluate(network: list[str], reference: bool, **options: Any) -> int:
    outputs = _given(options, *FORMS)
    _require_reports([options["pairs"], *options["spec"], *options["leave_out"]], list(outputs.values()))
    if unnamed := [one for one in network if "=" not in one]:
        raise TryOnError(f"--network {unnamed[0]} names no network. Write it as NAME=FILE, such as alexnet=a.pth.")
    _keep_freed_memory()
    scores = tryon.evaluate(networks=dict(one.split("=", 1) for one in network), **options)
    _say(scores.text(reference=reference))
    for form, path in outputs.items():
        scores.save(path, form, reference=reference)
    return 0 if scores.complete else INCOMPLETE


def rating_sheet(**options: Any) -> None:
    key = tryon.write_rating_sheet(**options)
    print(f"Hand out {options['out']}. Keep {key} to yourself, for tryon tally.")


def tally(key: str, answers: list[str], out: str | None) -> None:
    _protect([key, *answers], [out, out and (os.path.dirname(out) or ".")])  # nor among the answers
    _say(str(counted := tryon.tally_ratings(key, answers)))
    if out:
        write_text(out, json.dumps(asdict(counted), indent=1))


def evaluate_parser(data: str, split: str, merge: str | None, ids: str | None, cropped: bool, **options: Any) -> None:
    parser = tryon.Parser.from_spec(**options)
    print(json.dumps(tryon.evaluate_parser(parser, data, split=split, merge=merge, ids=ids, cropped=cropped), indent=2))


def demo(out: str, **options: Any) -> None:
    pipeline = tryon.Pipeline.from_spec(**options)
    from tryon.demo import demo_sheet
    from tryon.images import save_image

    save_image(demo_sheet(pipeline), out)
    print(f"Saved {out}")


def train(**options: Any) -> None:
    _keep_freed_memory()
    spec = _with_generator(options.pop("spec"), _given(options, "model", "lora"))
    tryon.train(spec, **options)


def reproduce(spec: str, small: bool, **options: Any) -> None:
    _keep_freed_memory()
    if scores := tryon.reproduce(f"{spec}-small" if small else spec, **options):
        _say(str(scores))


def draw(**options: Any) -> None:
    tryon.write_drawn(**options)


def _say(text: str) -> None:
    """A table's arrows must not end a long run where the output is not in UTF-8."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.rstrip().encode(encoding, "replace").decode(encoding))


def _given(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Takes these out of the options, and gives those that were set."""
    return {name: value for name in names if (value := options.pop(name)) is not None}


def _with_generator(spec: str, changes: dict[str, Any]) -> Any:
    require_packages("parsers", "warping", "generators")
    from tryon.spec import load_spec

    return load_spec(spec, generator=changes) if changes else spec


def _protect(inputs: list[str | None], outputs: list[str | None]) -> None:
    for out in filter(None, outputs):
        if os.path.exists(out) and any(os.path.exists(one) and os.path.samefile(one, out) for one in inputs if one):
            raise TryOnError(f"The output {out} is one of the inputs. Choose another path.")


def _require_reports(inputs: list[str | None], outputs: list[str]) -> None:
    """That they can be written, at the end of long work, and over nothing of value."""
    _protect(inputs, [*outputs])
    for path in outputs:
        require_writable(path)
        if os.path.splitext(path)[1].lower() in PICTURES or outputs.count(path) > 1:
            raise TryOnError(f"The output {path} is named like a picture, or is given twice. Choose another path.")


def _keep_freed_memory() -> None:
    """By default glibc hands large tensors back to the system, and every training step faults their pages in again."""
    if platform.libc_ver()[0] == "glibc":
        mmap_max, trim_threshold = -4, -1
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)
