import http.client
import io
import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import gradio_client
import numpy as np
import pytest
from PIL import Image
from saved_photos import WAYS, apart, save_as
from server import serving

from tryon.cli import main
from tryon.web import guard


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as (_, address):
        yield address


def asking(address, folder):
    client = gradio_client.Client(address, verbose=False, download_files=folder, analytics_enabled=False)

    def ask(*photos, **options):
        return client.predict(*map(gradio_client.handle_file, map(str, photos)), api_name="/try_on", **options)

    return ask


def request(address, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(address.removeprefix("http://"))
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    return connection.getresponse()


def test_the_api_gives_what_python_does(address, pipeline, photos, tmp_path):
    ask, options = asking(address, tmp_path), {"length": -0.4, "sleeves": 0.3, "colour": "teal"}
    assert apart(ask(*photos), pipeline(*photos).image) < 0.05
    assert apart(ask(*photos, spec="VII", **options), pipeline(*photos, **options).image) < 0.05


def test_the_api_takes_any_photo(address, pipeline, figure, photos, tmp_path):
    ask, clean = asking(address, tmp_path), pipeline(*photos).image
    for name in WAYS:
        result = ask(save_as(name, figure.pixels, tmp_path), photos[1])
        assert apart(result, clean) < 2 and not Image.open(result).getexif()


def test_a_mistake_comes_back_as_its_cause(address, photos, tmp_path):
    ask = asking(address, tmp_path)
    (tmp_path / "empty.jpg").write_text(" ")
    for arguments, options, cause in [
        (photos[::-1], {}, "no person in the person photo shirt.png"),
        ((tmp_path / "empty.jpg", photos[1]), {}, "not a picture"),
        (photos, {"category": "dress"}, "tops only"),
        (photos, {"spec": str(tmp_path)}, "Unknown spec"),
        (photos, {"colour": "<b>"}, "&lt;b&gt;"),
    ]:
        with pytest.raises(Exception, match=cause):
            ask(*arguments, **options)


def test_eight_clients_get_their_own_pictures(address, shoot, tmp_path):
    """Each person file has its client's and request's number in a corner, and each request has its own colour."""

    def visit(client):
        ask = asking(address, tmp_path / str(client))
        for turn in range(4):
            photo, colour = Image.open(shoot / "image/00000_00.png"), (30 * client, 60 * turn, 255 - 30 * client)
            photo.putpixel((0, 0), (client, turn, 0))
            (tmp_path / str(client)).mkdir(exist_ok=True)
            photo.save(person := tmp_path / str(client) / "me.png")
            result = Image.open(ask(person, shoot / "cloth/00002_00.png", colour="#{:02x}{:02x}{:02x}".format(*colour)))
            assert result.getpixel((0, 0)) == (client, turn, 0)
            assert np.abs(np.subtract(result.getpixel((96, 140)), colour)).max() < 30

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(visit, range(8)))


def test_what_it_refuses(address):
    assert request(address, "GET", "/", Host="shop.example").status == 400
    assert request(address, "POST", "/gradio_api/upload", Content_Length=str(10**9)).status == 413
    assert request(address, "POST", "/gradio_api/queue/join", Content_Length=str(10**7)).status == 413
    assert request(address, "POST", "/gradio_api/upload", b"", Sec_Fetch_Site="cross-site").status == 403
    assert request(address, "POST", "/gradio_api/process_recording", b"").status == 404
    assert request(address, "GET", f"/gradio_api/file={__file__}").status == 403
    config = json.load(request(address, "GET", "/config"))
    assert config["analytics_enabled"] is False and config["max_file_size"] == guard.LARGEST_FILE


def test_it_fetches_no_url(address, tmp_path):
    asked = []
    handler = type("Handler", (BaseHTTPRequestHandler,), {"do_GET": lambda self: asked.append(self.path)})
    with HTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        with pytest.raises(Exception, match="fetches nothing"):
            asking(address, tmp_path)(*[f"http://127.0.0.1:{other.server_port}/me.png"] * 2)
        other.shutdown()
    assert not asked


def test_old_files_go_and_a_full_store_takes_no_more(tmp_path, monkeypatch):
    for name in "old", "new":
        (tmp_path / name).mkdir()
        (tmp_path / name / "photo").write_bytes(bytes(50_000))
    for path in tmp_path / "old/photo", tmp_path / "old":
        os.utime(path, (0, 0))
    monkeypatch.setattr(guard, "STORED_BYTES", 100_000)
    upload = {"method": "POST", "path": "/gradio_api/upload", "headers": [(b"content-length", b"30000")]}
    gate = guard.Guard(None, guard.Store(tmp_path))
    assert gate._refusal(upload) is None and gate._refusal(upload)[1] == 507 and os.listdir(tmp_path) == ["new"]


def test_no_upload_outlives_the_server(photos, tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    for stop in "kill", "terminate":
        with serving(folder, "--spec", "vii") as (process, address):
            assert not list(folder.rglob("*.png"))  # not even those of the one that was killed
            asking(address, tmp_path)(*photos)
            assert list(folder.rglob("me.png"))
            getattr(process, stop)()
            process.wait()
    assert process.returncode == 0 and not list(folder.glob("tryon*")) and not list(folder.rglob("*.png"))


def test_a_port_in_use_is_explained(address, capsys):
    assert main(["serve", "--port", address.rpartition(":")[2]]) == 1 and "--port" in capsys.readouterr().err


@pytest.fixture
def page(address):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    flags = "disable-background-networking disable-component-update disable-quic disable-sync enable-unsafe-swiftshader"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[f"--{flag}" for flag in flags.split()])
        page, elsewhere = browser.new_page(viewport={"width": 1300, "height": 1100}), []
        page.set_default_timeout(90_000)
        page.on("request", lambda one: one.url.startswith(("data:", "blob:", address)) or elsewhere.append(one.url))
        page.goto(address)
        yield page
        assert not elsewhere


def downloaded(page, folder, after=None):
    """The first picture's link and pixels, once it is no longer the one at `after`."""
    page.wait_for_function("old => (link = document.querySelector('#download a')) && link.href != old", arg=after)
    with page.expect_download() as download:
        page.locator("#download a").first.click()
    download.value.save_as(folder / "download.png")
    return download.value.url, np.array(Image.open(folder / "download.png"))


def comes_to_show(page, expected):
    """Pictures of the values on the way may come first; if this one never does, the wait fails."""
    link = None
    while not link or apart(Image.open(io.BytesIO(page.request.get(link).body())), expected) > 0.05:
        newer = "old => (link = document.querySelector('#download a')) && link.href != old && link.href"
        link = page.wait_for_function(newer, arg=link).json_value()


def upload(page, person, garment):
    page.set_input_files("#garments input[type=file]", garment)
    page.set_input_files("#person input[type=file]", person)


def test_a_visit_in_chromium(page, pipeline, figure, photos, tmp_path):
    person = save_as("IMG_0001.HEIC", figure.pixels, tmp_path)
    marked_up = shutil.copy(photos[1], tmp_path / "<img src=x onerror=alert(1)>.png")
    page.set_input_files("#person input[type=file]", person)
    page.wait_for_selector("#thumbnails img")
    page.set_input_files("#garments input[type=file]", [photos[1], marked_up])
    _, picture = downloaded(page, tmp_path)
    assert apart(picture, pipeline(person, photos[1]).image) < 0.05 and not page.locator("img[src=x]").count()

    page.get_by_label("iv", exact=True).check()
    page.wait_for_function("document.querySelectorAll('#results img').length == 4")
    slider = page.locator("#length input[type=range]")
    slider.click(position={"x": 1, "y": 4})
    short = pipeline(person, photos[1], length=float(slider.input_value())).image
    assert apart(short, picture) > 0.05
    comes_to_show(page, short)

    for tab, shown in ("Compare", "#slider img"), ("Stages", "#stages img"), ("Mask", "#mask canvas"):
        page.get_by_role("tab", name=tab).click()
        page.wait_for_selector(shown)

    page.locator("#person").get_by_label("Clear").click()
    page.set_input_files("#person input[type=file]", photos[1])
    page.get_by_text("Found no person in the person photo shirt.png").wait_for()
    page.wait_for_function("!document.querySelector('#download a')")


def test_the_picture_follows_keys_and_typing(page, pipeline, photos):
    upload(page, *photos)
    comes_to_show(page, pipeline(*photos).image)
    for _ in range(6):
        page.locator("#length input[type=range]").press("ArrowLeft")
    comes_to_show(page, pipeline(*photos, length=-0.3).image)
    page.locator("#sleeves input[type=number]").fill("5")
    comes_to_show(page, pipeline(*photos, length=-0.3, sleeves=1).image)

    page.get_by_role("button", name="Colour and logo").click()
    page.get_by_label("Recolour").check()
    page.locator(".dialog-button").click()
    page.locator(".color-gradient").click(position={"x": 120, "y": 30})
    colour = page.locator(".color-picker input[type=text]").input_value()
    assert colour != "#1f3a68"
    comes_to_show(page, pipeline(*photos, length=-0.3, sleeves=1, colour=colour).image)

    page.get_by_role("button", name="More").first.press("Enter")
    page.get_by_label("Whom to dress").fill("-1")
    page.get_by_text("Pass 0 for the most prominent person").first.wait_for()


@pytest.mark.parametrize("size", [(384, 512), (1200, 1600)])
def test_the_mask_lies_on_her_top_and_takes_the_brush_and_the_eraser(page, figure, photos, tmp_path, size):
    Image.fromarray(figure.pixels).resize(size).save(photos[0])
    upload(page, *photos)
    link, plain = downloaded(page, tmp_path)

    def changed_by(tool=None, down=0):
        """The share of each row, in a picture 100 high, that a stroke across the canvas has changed."""
        nonlocal link
        page.get_by_role("tab", name="Mask").click()
        page.wait_for_timeout(1500)  # the editor does not say when it has drawn
        if tool:
            page.locator("#mask").get_by_label(tool, exact=True).click()
            box = page.locator("#mask canvas").first.bounding_box()
            page.mouse.move(box["x"] + box["width"] / 2 - 30, y := box["y"] + down * box["height"])
            page.mouse.down()
            page.mouse.move(box["x"] + box["width"] / 2 + 30, y, steps=6)
            page.mouse.up()
        page.get_by_role("button", name="Use this mask").click()
        page.locator("#results").wait_for()
        link, picture = downloaded(page, tmp_path, link)
        return np.array([rows.mean() for rows in np.array_split(np.abs(picture - plain.astype(int)).max(2) > 40, 100)])

    assert changed_by().mean() < 0.003
    brushed = changed_by("Brush", 0.25)  # across her chin
    assert brushed[15:30].max() > 0.05 > brushed[40:60].max()
    assert changed_by("Erase", 0.5)[40:60].max() > 0.05


def test_a_phone_shows_every_tab_and_the_results_before_the_settings(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.reload()
    page.get_by_role("tab", name="Mask").wait_for()
    assert page.locator("#results").bounding_box()["y"] < page.locator("#settings").bounding_box()["y"]
    assert page.evaluate("document.documentElement.scrollWidth") == 390
