"""Each figure against a direct call of its library, or of the library that its protocol's source calls."""

import importlib.util
import io
import shutil
import warnings

import lpips
import numpy as np
import pytest
import torch
import torch_fidelity
import torchvision
from PIL import Image
from safetensors.torch import load_file
from scipy.stats import entropy
from skimage.metrics import structural_similarity
from torchvision import transforms
from torchvision.transforms.functional import pil_to_tensor, to_tensor

from eval.reports.survey import survey_cells
from parsers.labels import Label
from tryon import Parser, evaluate

WANG = {"gaussian_weights": True, "use_sample_covariance": False}
pytestmark = pytest.mark.filterwarnings("ignore:.*(pretrained|weight enum|NO_WEIGHTS_ONLY)")


@pytest.fixture(autouse=True)
def lpips_may_open_its_own_heads(monkeypatch):
    """They are in torch's old format. Our own calls ask for weights only, which this does not overrule."""
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")


def opened(folder):
    return [Image.open(path).convert("RGB") for path in sorted(folder.iterdir())]


def direct_lpips(net, path, results, truths):
    model, state = (
        lpips.LPIPS(net=net, pnet_rand=True, verbose=False),
        torch.load(path) if net != "vgg" else load_file(path),
    )
    for part in model.net.children():
        part.load_state_dict({key: state[f"features.{key}"] for key in part.state_dict()})
    with torch.no_grad():
        return model(*(torch.stack(list(map(to_tensor, x))) for x in (results, truths)), normalize=True).mean().item()


def direct_ssim(results, truths, **options):
    pairs = zip(results, truths, strict=True)
    return np.mean([structural_similarity(np.array(a), np.array(b), **WANG, **options) for a, b in pairs])


class Held(torch.utils.data.Dataset):
    def __init__(self, images):
        self.images = images

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        return pil_to_tensor(self.images[index])


def fidelity(path, results, truths=None, **options):
    sets = {"input1": Held(results), "input2": truths and Held(truths), "feature_extractor_weights_path": str(path)}
    return torch_fidelity.calculate_metrics(
        **sets, **options, cuda=False, cache=False, verbose=False, save_cpu_ram=True
    )


@pytest.fixture(scope="module")
def in_region():
    parser = Parser.from_spec("vii", precision="float32")

    def cut(images, region):
        masks = [(parser.cropped(one).labels == Label.UPPER) == (region == "clothing") for one in images]
        return [Image.fromarray(np.array(one) * mask[..., None]) for one, mask in zip(images, masks, strict=True)]

    return cut


@pytest.fixture(scope="module")
def many(shoot, tmp_path_factory):
    """Twenty people, the fewest for an Inception Score of ten splits."""
    root = tmp_path_factory.mktemp("many")
    for folder in "image", "noisy/paired":
        (root / folder).mkdir(parents=True)
        for n, image in enumerate((opened(shoot / folder) * 4)[:20]):
            image.rotate(n, fillcolor="grey").save(root / folder / f"{n:02}.png")
    return root


@pytest.fixture(scope="module")
def grid(shoot, networks):
    files = networks("alexnet", "clip", "inception")
    return evaluate(shoot / "noisy", shoot / "image", protocol="survey", networks=files), files


def test_the_survey_protocol_has_exactly_the_cells_of_the_surveys_tables(grid):
    places = {(one.metric, one.condition, one.region) for one in survey_cells()}
    assert len(places) == 24 and len(survey_cells()) == 24 * 11
    found = {(one.metric, one.condition, one.region) for one in grid[0].cells}
    assert found == {place for place in places if place[0] != "is"}
    assert grid[0].unavailable == {"is": "It needs 20 unpaired pictures or more, and there are 6."}


@pytest.mark.parametrize(("condition", "region"), [("paired", "all"), ("paired", "clothing"), ("unpaired", "person")])
def test_the_grids_figures_of_single_pictures(grid, shoot, in_region, condition, region):
    import open_clip

    (scores, files), sets = grid, (opened(shoot / "noisy" / condition), opened(shoot / "image"))
    results, truths = sets if region == "all" else (in_region(images, region) for images in sets)
    clip, _, prepare = open_clip.create_model_and_transforms("ViT-B-32-quickgelu", str(files["clip"]))
    with torch.no_grad():
        a, b = (clip.eval().encode_image(torch.stack(list(map(prepare, images)))) for images in (results, truths))
    for metric, expected in {
        "ssim": direct_ssim(results, truths, channel_axis=2),
        "lpips": direct_lpips("alex", files["alexnet"], results, truths),
        "semantic": (a - b).norm(dim=1).mean().item(),
    }.items():
        cell = scores.cell(metric, condition, region)
        assert cell.value == pytest.approx(expected, abs=min(1e-4, expected / 1000))
        assert cell.interval[0] < cell.value < cell.interval[1] and cell.count == len(cell.pictures) == 6


def test_the_grids_fid_of_a_region_is_marked_as_of_too_few(grid, shoot, in_region):
    sets = (in_region(opened(shoot / folder), "clothing") for folder in ("noisy/unpaired", "image"))
    [expected] = fidelity(grid[1]["inception"], *sets, fid=True).values()
    cell = grid[0].cell("fid", "unpaired", "clothing")
    assert expected > 0.1 and cell.value == pytest.approx(expected, rel=1e-3)
    assert cell.too_few and "Too few pictures" in str(grid[0])


def test_kid_and_the_inception_score(many, networks):
    files = networks("inception")
    scores = evaluate(many / "noisy", many / "image", metrics="kid,is", networks=files)
    sets = opened(many / "noisy/paired"), opened(many / "image")
    expected = fidelity(files["inception"], *sets, kid=True, isc=True, kid_subset_size=20)
    assert scores.cell("kid").value == pytest.approx(expected["kernel_inception_distance_mean"], rel=1e-2, abs=1e-6)
    assert scores.cell("is").value == pytest.approx(expected["inception_score_mean"], abs=1e-4)
    assert expected["inception_score_mean"] > 1.01


def test_lpips_on_vgg_is_another_metric(shoot, networks):
    files = networks("vgg16")
    scores = evaluate(shoot / "noisy", shoot / "image", metrics="lpips_vgg", networks=files, limit=2)
    expected = direct_lpips("vgg", files["vgg16"], opened(shoot / "noisy/paired")[:2], opened(shoot / "image")[:2])
    assert scores.cell("lpips_vgg").value == pytest.approx(expected, abs=1e-4)


def test_the_distances_on_dinov2(shoot, networks):
    from torch_fidelity import metric_fid, metric_kid
    from transformers import AutoModel

    files = networks("dinov2")
    scores = evaluate(shoot / "noisy", shoot / "image", metrics="dinov2_frechet,dinov2_kernel", networks=files)
    model, scale = (
        AutoModel.from_pretrained(files["dinov2"].parent),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    )
    with torch.no_grad():
        a, b = (
            model(
                torch.stack([scale(to_tensor(one.resize((224, 294), Image.LANCZOS))) for one in opened(shoot / name)])
            )[1]
            for name in ("noisy/unpaired", "image")
        )
    [frechet] = metric_fid.fid_statistics_to_metric(*map(metric_fid.fid_features_to_statistics, (a, b)), False).values()
    kernels = (metric_kid.kernel_poly(x.double().numpy(), y.double().numpy()) for x, y in ((a, a), (a, b), (b, b)))
    assert scores.cell("dinov2_frechet", "unpaired").value == pytest.approx(frechet, rel=1e-3)
    kernel = metric_kid.mmd2(*kernels, mmd_est="u-statistic")
    assert scores.cell("dinov2_kernel", "unpaired").value == pytest.approx(kernel, abs=1e-4)
    assert "FID" not in str(scores) and "KID" not in str(scores)


@pytest.fixture
def larger_photos(shoot, tmp_path):
    """As JPEG files of twice the results' size."""
    for path in (shoot / "image").iterdir():
        Image.open(path).resize((384, 512)).save(tmp_path / f"{path.stem}.jpg", quality=95)
    return tmp_path


def test_hr_vitons_protocol(shoot, larger_photos, networks):
    files = networks("alexnet", "inception-imagenet")
    scores = evaluate(shoot / "noisy/paired", larger_photos, protocol="hr-viton", size=(192, 256), networks=files)
    results = opened(shoot / "noisy/paired")
    truths = [one.resize((192, 256), Image.BILINEAR) for one in opened(larger_photos)]
    greys, small = (
        [[change(one) for one in images] for images in (results, truths)]
        for change in (transforms.Grayscale(), transforms.Resize((128, 128)))
    )
    inception = torchvision.models.Inception3(init_weights=False).eval()
    inception.load_state_dict(load_file(files["inception-imagenet"]))
    with torch.no_grad():
        chances = (
            inception(torch.stack([to_tensor(transforms.Resize((299, 299))(one)) for one in results]) * 2 - 1)
            .softmax(1)
            .numpy()
        )
    assert {one.metric: one.value for one in scores.cells} == pytest.approx(
        {
            "ssim": direct_ssim(*greys, data_range=255),
            "mse": np.mean(
                [(to_tensor(a) - to_tensor(b)).square().mean() for a, b in zip(results, truths, strict=True)]
            ),
            "lpips": direct_lpips("alex", files["alexnet"], *small),
            "is": np.exp(np.mean([entropy(row, chances.mean(0)) for row in chances])),
        },
        abs=2e-5,
    )
    assert scores.protocol.name == "hr-viton, resized"


def test_catvtons_protocol(shoot, larger_photos, networks):
    from cleanfid.resize import build_resizer
    from torch_fidelity import metric_kid
    from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3
    from torchmetrics.image import StructuralSimilarityIndexMeasure

    files, results, truths = networks("squeezenet", "inception"), opened(shoot / "noisy/paired"), []
    scores = evaluate(shoot / "noisy/paired", larger_photos, protocol="catvton", networks=files)
    for one in opened(larger_photos):
        one.resize((192, 256), Image.LANCZOS).save(file := io.BytesIO(), "JPEG")
        truths.append(Image.open(file))
    ssim = StructuralSimilarityIndexMeasure(data_range=1.0)(
        *(torch.stack(list(map(to_tensor, x))) for x in (results, truths))
    )
    assert scores.cell("ssim").value == pytest.approx(ssim.item(), abs=1e-4)
    assert scores.cell("lpips").value == pytest.approx(
        direct_lpips("squeeze", files["squeezenet"], results, truths), abs=1e-4
    )

    def features(images):
        clean = torch.from_numpy(np.stack([build_resizer("clean")(np.array(one)) for one in images])).permute(
            0, 3, 1, 2
        )
        network = FeatureExtractorInceptionV3("inception", ["2048"], str(files["inception"]))
        network.Conv2d_1a_3x3.register_forward_pre_hook(lambda *_: (clean - 128) / 128)
        return network(clean.byte())[0]

    kid = metric_kid.kid_features_to_metric(features(results), features(truths), kid_subset_size=6, verbose=False)
    assert scores.cell("kid").value == pytest.approx(kid["kernel_inception_distance_mean"], rel=1e-2, abs=1e-6)


def test_ssim_and_lpips_are_the_referees(real_data, tmp_path):
    module = importlib.util.spec_from_file_location("referee", real_data.parents[1] / "tools/referee.py")
    module.loader.exec_module(referee := importlib.util.module_from_spec(module))
    with warnings.catch_warnings(action="ignore"):
        trunk = referee.lpips_alex().net.state_dict()
    torch.save(
        {f"features.{key.partition('.')[2]}": value for key, value in trunk.items()}, alexnet := tmp_path / "a.pth"
    )
    paths = sorted((real_data / "test/image").iterdir())[:4]
    for path in paths:
        Image.open(path).rotate(1).save(tmp_path / f"{path.stem}.png")
    scores = evaluate(tmp_path, real_data / "test/image", size=(384, 512), networks={"alexnet": alexnet})
    expected = referee.likeness(
        [Image.open(tmp_path / f"{path.stem}.png") for path in paths], list(map(Image.open, paths))
    )
    assert {one.metric: one.value for one in scores.cells} == pytest.approx(expected, abs=1e-5)


@pytest.fixture(scope="module")
def rivals(shoot, tmp_path_factory, networks):
    """One truly swaps and returns, one does nothing, and one only spoils the face and the backdrop."""
    root = tmp_path_factory.mktemp("rivals")
    shutil.copytree(shoot / "swapped", root / "honest/unpaired")
    for path, photo in zip(sorted((root / "honest/unpaired").iterdir()), opened(shoot / "image"), strict=True):
        spoilt = np.array(photo)
        spoilt[:70:2] //= 2
        for folder, image in {
            "honest/returned": Image.open(shoot / "noisy/paired" / f"{path.name[:8]}.png"),
            "idle/unpaired": photo,
            "idle/returned": photo,
            "vandal/unpaired": Image.fromarray(spoilt),
        }.items():
            (root / folder).mkdir(parents=True, exist_ok=True)
            image.save(root / folder / path.name)
    metrics = "garment_similarity,recognised,face,background,return_ssim,return_lpips,swap_return"
    folders = [root / name for name in ("honest", "idle", "vandal")]
    scores = evaluate(folders, shoot / "image", garments=shoot / "cloth", metrics=metrics, networks=networks("alexnet"))
    if "garment_similarity" in scores.unavailable:
        pytest.skip("needs facebook/dinov2-small from the Hugging Face hub")
    return lambda method, metric: scores.cell(metric, method=method).value


def test_doing_nothing_wins_the_return_but_not_the_swap_and_return(rivals):
    assert rivals("idle", "return_ssim") == pytest.approx(1) and rivals("idle", "return_lpips") == 0
    assert rivals("idle", "swap_return") == 0
    assert 0.5 < rivals("honest", "swap_return") <= 1 - rivals("honest", "return_lpips") + 1e-9


def test_garment_fidelity_needs_the_new_garment(rivals):
    assert rivals("honest", "garment_similarity") > rivals("idle", "garment_similarity") + 0.02
    assert rivals("honest", "recognised") >= 0.5 and rivals("idle", "recognised") < 0.2


@pytest.mark.parametrize("metric", ["face", "background"])
def test_a_spoilt_face_or_backdrop_shows(rivals, metric):
    assert rivals("idle", metric) == pytest.approx(1) and rivals("vandal", metric) < 0.85
