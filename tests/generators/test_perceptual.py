import pytest
import timm
import torch
from safetensors.torch import save_file
from torchvision.models import resnet18, vgg19
from torchvision.transforms.functional import normalize

from generators.perceptual import Perceptual, PerceptualUnavailable, likeness, perceptual, style


def test_likeness_is_the_mean_cosine_distance():
    fake, real = ([torch.randn(2, channels, 5, 4) for channels in (16, 32)] for _ in range(2))
    cosines = [torch.cosine_similarity(a, b).mean() for a, b in zip(fake, real, strict=True)]
    assert likeness(fake, real).item() == pytest.approx(1 - sum(cosines).item() / 2, abs=1e-4)


def standardised(picture):
    return normalize(picture, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


@pytest.fixture(scope="module")
def vgg():
    """torchvision's layers with seeded weights, and their state under its keys."""
    with torch.device("meta"):
        layers = vgg19().features
    generator = torch.Generator().manual_seed(0)
    for parameter in layers.to_empty(device="cpu").requires_grad_(False).parameters():
        parameter.uniform_(-0.05, 0.05, generator=generator)
    return layers, layers.state_dict(prefix="features.")


@pytest.mark.parametrize(("name", "save"), [("vgg.pth", torch.save), ("vgg.safetensors", save_file)])
def test_vgg_from_a_file_gives_torchvisions_slices(tmp_path, vgg, name, save):
    layers, state = vgg
    save(state, tmp_path / name)
    picture = torch.rand(1, 3, 32, 24)
    features = Perceptual(weights=str(tmp_path / name)).features(picture)
    torch.testing.assert_close(features, [layers[:end](standardised(picture)) for end in (2, 7, 12, 21, 30)])


def test_a_timm_backbone_is_frozen_and_passes_gradients_to_the_picture(tmp_path):
    source = resnet18().eval()
    torch.save(source.state_dict(), tmp_path / "resnet.pth")
    before = torch.get_rng_state()
    network = Perceptual("resnet18.a1_in1k", str(tmp_path / "resnet.pth"), stages=2).train()
    assert torch.get_rng_state().equal(before)
    assert not any(module.training for module in network.modules())
    assert not any(parameter.requires_grad for parameter in network.parameters())
    picture = torch.rand(2, 3, 32, 24, requires_grad=True)
    stem = source.bn1(source.conv1(standardised(picture))).relu()
    torch.testing.assert_close(network.features(picture), [stem, source.layer1(source.maxpool(stem))])
    with torch.autocast("cpu", torch.bfloat16):
        fake, real = network.features(picture), network.features(picture.flip(0))
        loss = perceptual(fake, real) + style(fake, real)
    loss.backward()
    assert loss.dtype == torch.float32
    assert picture.grad.abs().sum() > 0


@pytest.mark.parametrize("backbone", ["vgg19", "resnet18"])
def test_missing_or_foreign_weights_are_refused(tmp_path, backbone):
    torch.save({"features.0.weight": torch.zeros(1)}, tmp_path / "other.pth")
    for name in ("absent.pth", "other.pth"):
        with pytest.raises(PerceptualUnavailable, match=f"{backbone}.*{name}.*'weights'"):
            Perceptual(backbone, str(tmp_path / name))


def test_an_unreachable_hub_is_explained(monkeypatch):
    def create(name, pretrained=False, create=timm.create_model, **options):
        if pretrained:
            raise ConnectionError
        return create(name, **options)

    monkeypatch.setattr(timm, "create_model", create)
    with pytest.raises(PerceptualUnavailable, match=r"vgg19\.tv_in1k.*hub.*'weights'"):
        Perceptual()


@pytest.mark.parametrize(("options", "message"), [({"backbone": "vgg91"}, "timm model"), ({"stages": 6}, "1 to 5")])
def test_impossible_options_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        Perceptual(**options)


def test_layers_have_the_published_weights():
    fake, real = [torch.full((1, 2, 2, 2), 10.0**n) for n in range(5)], [torch.zeros(1, 2, 2, 2)] * 5
    assert perceptual(fake, real).item() == pytest.approx(1 / 32 + 10 / 16 + 100 / 8 + 1000 / 4 + 10000)
    assert perceptual(fake[:2], real[:2]).item() == pytest.approx(1 / 4 + 10)


def test_style_compares_gram_matrices_and_ignores_position():
    features = torch.tensor([[1.0, 2.0], [3.0, 0.0]]).view(1, 2, 1, 2)
    assert style([features], [features * 0]).item() == pytest.approx((5 + 3 + 3 + 9) / 4 / 4)
    assert style([features], [features.flip(3)]) == 0
