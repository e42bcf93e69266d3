"""The HTTP API: one person and one garment in, one PNG out."""

from pathlib import Path

import gradio as gr

from tryon.tailoring.restyling import LOGO_AT, LOGO_SIZE
from tryon.web.room import Room


def add_api(room: Room) -> None:
    def try_on(
        person: str,
        garment: str,
        spec: str = room.default,
        person_index: int = 0,
        category: str = "upper",
        mask: str | None = None,
        length: float = 0,
        sleeves: float = 0,
        looseness: float = 0,
        keep_hem: bool = False,
        worn: bool = False,
        colour: str = "",
        logo: str | None = None,
        logo_x: float = LOGO_AT[0],
        logo_y: float = LOGO_AT[1],
        logo_size: float = LOGO_SIZE,
        seed: int = 0,
    ) -> str:
        """Dress the person of one photo in the garment of another."""
        fit = {"length": length, "sleeves": sleeves, "looseness": looseness, "keep_hem": keep_hem}
        styling = {"worn": worn, "colour": colour, "logo": logo, "logo_at": (logo_x, logo_y), "logo_size": logo_size}
        with room.explaining():
            wearer = room.person(spec := spec.lower() if spec.lower() in room.specs else spec, person, person_index)
            result = room.dress(spec, wearer, garment, category=category, mask=mask, seed=seed, **fit, **styling)
            return room.keep(result.image, f"{Path(person).stem[:25]}+{Path(garment).stem[:25]}.png")

    with gr.Group(visible=False):
        inputs = [
            gr.File(),
            gr.File(),
            gr.Textbox(room.default),
            gr.Number(0, precision=0),
            gr.Textbox("upper"),
            gr.File(),
        ]
        inputs += [gr.Number(0), gr.Number(0), gr.Number(0), gr.Checkbox(), gr.Checkbox(), gr.Textbox(""), gr.File()]
        inputs += [*map(gr.Number, (*LOGO_AT, LOGO_SIZE)), gr.Number(0, precision=0)]
        gr.Button().click(try_on, inputs, gr.File(), api_name="try_on", concurrency_id="networks")
