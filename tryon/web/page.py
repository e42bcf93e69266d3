"""The page's controls, and what each does."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
from PIL import Image, ImageOps

from tryon.errors import TryOnError
from tryon.images import read_photo
from tryon.tailoring.restyling import LOGO_AT, LOGO_SIZE
from tryon.web.room import MOST_PICTURES, Room, preview

_MARK = (255, 0, 160)
_OPACITY = 140
STYLE = """
.grid-container { grid-template-rows: none !important; grid-auto-rows: auto !important }
.thumbnail-lg { aspect-ratio: 3 / 4 !important }
.grid-wrap { min-height: 0 !important; max-height: none !important }
"""
_gallery = partial(gr.Gallery, show_label=False, object_fit="contain", interactive=False, buttons=["fullscreen"])


def add_page(room: Room) -> None:
    gr.Markdown("# tryon\nDrop in a person and one or more tops.")
    with gr.Row():
        with gr.Column(scale=2, min_width=340):
            controls = _photos()
            thumbnails = _gallery(columns=5, allow_preview=False, visible=False, elem_id="thumbnails")
            controls |= _settings(room) | {"brushed": gr.State()}
            go = gr.Button("Try on", variant="primary")
        with gr.Column(scale=3, min_width=340):
            views = _views()
    editor, use_mask, made = views.pop("editor"), views.pop("use_mask"), gr.State([])
    quiet: dict[str, Any] = {"api_visibility": "private", "concurrency_id": "networks"}

    def show_first(pictures: list[dict[str, Any]]) -> tuple[Any, ...]:
        return ((pictures[0]["before"], pictures[0]["after"]), pictures[0]["stages"]) if pictures else (None, None)

    def show_chosen(pictures: list[dict[str, Any]], chosen: gr.SelectData) -> tuple[Any, ...]:
        return show_first(pictures[chosen.index :])

    def dress(given: dict[Any, Any], asked: bool = False) -> tuple[Any, ...]:
        try:
            pictures = _dress_all(room, asked=asked, **{name: given[one] for name, one in controls.items()})
        except TryOnError as error:  # the last person's pictures must not stay
            pictures = []
            gr.Warning(room.message(error), title="Cannot try that on")
        gallery = gr.update(value=[(one["after"], one["caption"]) for one in pictures], columns=2 + (len(pictures) > 2))
        return pictures, gallery, [one["file"] for one in pictures] or None, *show_first(pictures)

    again = {"inputs": set(controls.values()), "outputs": [made, *views.values()], **quiet}
    who, photos = [controls["person"], controls["person_index"]], [controls["person"], controls["garments"]]
    gr.on([one.change for one in photos], partial(_thumbnails, room), photos, thumbnails, **quiet)
    gr.on([one.change for one in who], partial(_old_top, room), who, [editor, controls["brushed"]], **quiet).then(
        dress, **again
    )
    use_mask.click(partial(_brushed, room), editor, controls["brushed"], **quiet).then(dress, **again)
    changes = [one.release for one in controls.values() if isinstance(one, gr.Slider)]
    changes += [controls[name].change for name in ("garments", "specs", "keep_hem", "worn", "recolour", "logo")]
    gr.on([*changes, controls["colour"].blur], dress, trigger_mode="always_last", **again)
    go.click(partial(dress, asked=True), **again)
    views["results"].select(show_chosen, made, [views["slider"], views["stages"]], api_visibility="private")


def _photos() -> dict[str, Any]:
    """Files, since a picture control would decode them itself, and not as we do."""
    return {
        "person": gr.File(label="Person", height=120, elem_id="person"),
        "garments": gr.File(label="Garments", file_count="multiple", height=120, elem_id="garments"),
    }


def _settings(room: Room) -> dict[str, Any]:
    made: dict[str, Any] = {}
    made["specs"] = gr.CheckboxGroup(list(room.specs), value=[room.default], label="Types, side by side")
    for name in "length", "sleeves", "looseness":
        made[name] = gr.Slider(-1, 1, 0, step=0.05, label=name.title(), elem_id=name)
    with gr.Accordion("Colour and logo", open=False):
        with gr.Row():
            made["recolour"], made["colour"] = gr.Checkbox(label="Recolour"), gr.ColorPicker("#1f3a68", label="Colour")
        made["logo"] = gr.File(label="Logo", height=110, elem_id="logo")
        for name, label, value in ("x", "across", LOGO_AT[0]), ("y", "down", LOGO_AT[1]), ("size", "size", LOGO_SIZE):
            made[f"logo_{name}"] = gr.Slider(0.05, 1, value, step=0.05, label=f"Logo {label}")
    with gr.Accordion("More", open=False):
        made["worn"] = gr.Checkbox(label="Someone wears the garment in its photo")
        made["keep_hem"] = gr.Checkbox(label="End the new top where the old one did")
        made["person_index"] = gr.Number(0, label="Whom to dress, from 0 for the largest face", precision=0, minimum=0)
    return made


def _views() -> dict[str, Any]:
    with gr.Tabs():
        with gr.Tab("Results"):
            results = _gallery(columns=2, elem_id="results")
        with gr.Tab("Before and after"):
            slider = gr.ImageSlider(show_label=False, max_height=620, interactive=False, buttons=[], elem_id="slider")
        with gr.Tab("Stages"):
            stages = _gallery(columns=4, elem_id="stages")
        with gr.Tab("Mask", render_children=True):
            gr.Markdown("Pink is her old top. Brush what we missed, and erase what is not the top.")
            editor = gr.ImageEditor(
                show_label=False,
                height=580,
                sources=[],
                transforms=[],
                layers=False,
                buttons=[],
                type="filepath",
                format="png",
                interactive=True,
                brush=gr.Brush(colors=[("#{:02x}{:02x}{:02x}".format(*_MARK), _OPACITY / 255)], color_mode="fixed"),
                elem_id="mask",
            )
            use_mask = gr.Button("Use this mask")
    files = gr.File(label="Download, at full size", file_count="multiple", interactive=False, elem_id="download")
    return {
        "results": results,
        "files": files,
        "slider": slider,
        "stages": stages,
        "editor": editor,
        "use_mask": use_mask,
    }


def _thumbnails(room: Room, person: str | None, garments: list[str] | None) -> dict[str, Any]:
    """A file that cannot be read is reported by the try-on."""
    shown = []
    for path in filter(None, [person, *(garments or [])[:MOST_PICTURES]]):
        with suppress(TryOnError):
            shown.append(room.keep(ImageOps.contain(preview(path), (240, 320)), "thumbnail.jpg"))
    return gr.update(value=shown, visible=bool(shown))


def _old_top(room: Room, photo: str | None, index: int | None) -> tuple[dict[str, Any] | None, None]:
    """For the brush, in place of the last person's."""
    with suppress(TryOnError):
        if photo:
            person = room.person(room.default, photo, index or 0)
            background = room.keep(shown := preview(person.pixels), "person.jpg")
            marked = np.asarray(Image.fromarray(person.old_top).resize(shown.size))
            layer = marked[..., None] * np.array([*_MARK, _OPACITY], np.uint8)
            return {"background": background, "layers": [layer], "composite": None}, None
    return None, None


def _brushed(room: Room, editor: dict[str, Any] | None) -> str | None:
    with room.explaining():
        if not editor or not editor["layers"]:
            return None
        marked = read_photo(editor["layers"][0], "mask")[..., -1] > _OPACITY / 3
        return room.keep(Image.fromarray(marked), "mask.png") if marked.any() else None


def _dress_all(
    room: Room, person: str | None, garments: list[str] | None, specs: list[str], asked: bool, **wishes: Any
) -> list[dict[str, Any]]:
    """A garment that cannot be used is skipped with a warning, if there are others."""
    index, brushed, colour = wishes.pop("person_index") or 0, wishes.pop("brushed"), wishes.pop("colour")
    wishes |= {"colour": wishes.pop("recolour") and colour, "logo_at": (wishes.pop("logo_x"), wishes.pop("logo_y"))}
    first = room.person(room.default, person, index) if person else None
    if not (person and first and garments and specs):
        if asked:
            raise TryOnError("Give a person and a garment, and tick a type.")
        return []
    if len(garments) * len(specs) > MOST_PICTURES:
        raise TryOnError(f"That makes over {MOST_PICTURES} pictures. Give fewer garments or types.")
    before, pictures = room.keep(preview(first.pixels), "before.jpg"), []
    people = {spec: room.person(spec, person, index) for spec in specs}
    people = people if brushed is None else {spec: one.corrected(brushed) for spec, one in people.items()}
    for garment in garments:
        try:
            for spec, wearer in people.items():
                result, name = room.dress(spec, wearer, garment, **wishes), Path(garment).stem
                picture = {
                    "caption": f"{name}, {spec}",
                    "file": room.keep(result.image, f"{name[:40]}+{spec}.png"),
                    "before": before,
                    "after": room.keep(preview(result.image), "after.jpg"),
                    "stages": [(room.keep(stage, "stage.png"), title) for title, stage in result.stages.items()],
                }
                pictures.append(picture)
        except TryOnError as error:
            if len(garments) == 1:
                raise
            gr.Warning(room.message(error))
    return pictures
