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
_BRUSHED = (600, 800)  # every photo's size in the editor, whose brush is measured in its pixels
STYLE = """
.grid-container { grid-template-rows: none !important; grid-auto-rows: auto !important }
.thumbnail-lg { aspect-ratio: 3 / 4 !important }
.grid-wrap { min-height: 0 !important; max-height: none !important }
.caption-label { font-size: var(--text-xs) !important; padding: 1px 5px !important; max-width: 100% !important }
.file-preview td { padding-block: 2px !important }
@media (max-width: 760px) { /* in one column, the results come straight after the photos */
  .grid-container { grid-template-columns: repeat(var(--grid-cols), minmax(0, 1fr)) !important }
  [role=tab], .tab-container button { padding-inline: 10px !important }
  #controls { display: contents }
  #controls > * { flex: 0 0 100% }
  #settings { order: 1 }
}
"""
_gallery = partial(gr.Gallery, show_label=False, object_fit="contain", interactive=False, buttons=["fullscreen"])


def add_page(room: Room) -> None:
    gr.Markdown("# tryon\nDrop in a person and one or more tops.")
    with gr.Row():
        with gr.Column(scale=2, min_width=320, elem_id="controls"):
            controls = _photos()
            thumbnails = _gallery(columns=5, allow_preview=False, visible=False, elem_id="thumbnails")
            with gr.Column(elem_id="settings"):
                controls |= _settings(room) | {"brushed": gr.State()}
                go = gr.Button("Try on", variant="primary")
        with gr.Column(scale=3, min_width=320):
            views = _views()
    editor, use_mask, tabs, made = views.pop("editor"), views.pop("use_mask"), views.pop("tabs"), gr.State([])
    # What changes while a picture is being made must get a picture too.
    quiet: dict[str, Any] = {"api_visibility": "private", "concurrency_id": "networks", "trigger_mode": "always_last"}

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
        types = len(given[controls["specs"]])
        columns = min(types, 4) if types > 1 else 2 + (len(pictures) > 2)  # a row for each garment
        gallery = gr.update(value=[(one["after"], one["caption"]) for one in pictures], columns=columns)
        files = gr.update(value=[one["file"] for one in pictures] or None, visible=bool(pictures))
        return pictures, gallery, files, *show_first(pictures)

    again = {"inputs": set(controls.values()), "outputs": [made, *views.values()], **quiet}
    who, photos = [controls["person"], controls["person_index"]], [controls["person"], controls["garments"]]
    gr.on([one.change for one in photos], partial(_thumbnails, room), photos, thumbnails, **quiet)
    gr.on([one.change for one in who], partial(_old_top, room), who, [editor, controls["brushed"]], **quiet).then(
        dress, **again
    )
    use_mask.click(partial(_brushed, room), editor, controls["brushed"], **quiet).then(dress, **again).then(
        lambda: gr.Tabs(selected="results"), None, tabs, **quiet
    )
    gr.on([one.change for one in controls.values() if one not in (*who, controls["brushed"])], dress, **again)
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
        made[name] = _slider(-1, 0, name.title(), name)
    with gr.Accordion("Colour and logo", open=False):
        with gr.Row():
            made["recolour"], made["colour"] = gr.Checkbox(label="Recolour"), gr.ColorPicker("#1f3a68", label="Colour")
        made["logo"] = gr.File(label="Logo", height=110, elem_id="logo")
        for name, label, value in ("x", "across", LOGO_AT[0]), ("y", "down", LOGO_AT[1]), ("size", "size", LOGO_SIZE):
            made[f"logo_{name}"] = _slider(0.05, value, f"Logo {label}", f"logo_{name}")
    with gr.Accordion("More", open=False):
        made["worn"] = gr.Checkbox(label="Someone wears the garment in its photo")
        made["keep_hem"] = gr.Checkbox(label="End the new top where the old one did")
        made["person_index"] = gr.Number(0, label="Whom to dress, from 0 for the largest face", precision=0)
    return made


def _slider(least: float, usual: float, label: str, name: str) -> gr.Slider:
    """Its box sends whatever is being typed, on which Gradio would raise."""
    slider = gr.Slider(least, 1, usual, step=0.05, label=label, elem_id=name)
    vars(slider)["preprocess"] = lambda typed: usual if typed is None else min(max(typed, least), 1)
    return slider


def _views() -> dict[str, Any]:
    with gr.Tabs() as tabs:
        with gr.Tab("Results", id="results"):
            results = _gallery(columns=2, elem_id="results")
        with gr.Tab("Compare"):
            slider = gr.ImageSlider(show_label=False, max_height=620, interactive=False, buttons=[], elem_id="slider")
        with gr.Tab("Stages"):
            stages = _gallery(columns=4, elem_id="stages")
        with gr.Tab("Mask", render_children=True):
            gr.Markdown("Pink is her old top. Brush what we missed, and erase what is not the top.")
            editor = gr.ImageEditor(
                show_label=False,
                height=580,
                canvas_size=(1, 1),  # it grows to the photo; on a larger one, the layer is centred apart from it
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
    files = gr.File(
        label="Download, at full size",
        file_count="multiple",
        height=160,
        interactive=False,
        visible=False,
        elem_id="download",
    )
    return {
        "results": results,
        "files": files,
        "slider": slider,
        "stages": stages,
        "editor": editor,
        "use_mask": use_mask,
        "tabs": tabs,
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
            background = room.keep(shown := ImageOps.contain(preview(person.pixels), _BRUSHED), "person.jpg")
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
                    "caption": f"{spec}: {name}",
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
