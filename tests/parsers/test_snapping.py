import pytest
import torch

from parsers.snapping import snapped_to_colours


def edge_after_snapping(left, right, edge, guess):
    """The parser's edge is at column `guess`, and as unsure as its own are. A third class is nowhere."""
    columns = torch.arange(48) + 0.5
    image = torch.where(columns < edge, *(torch.tensor(one).view(3, 1, 1) for one in (left, right)))
    slope = 1.2 * (columns - guess)
    logits = torch.stack([0 * slope, slope, slope.relu() - 3])[None, :, None].expand(1, 3, 32, 48)
    labels = snapped_to_colours(logits, image.expand(1, 3, 32, 48)).argmax(1)[0, 16]
    assert labels.max() == 1
    return (labels == 0).sum().item()


@pytest.mark.parametrize(("edge", "guess"), [(23, 24), (25, 24), (22, 23), (27, 26)])
def test_an_edge_moves_to_where_the_colour_changes(edge, guess):
    assert edge_after_snapping((0.9, 0.9, 0.9), (0.1, 0.2, 0.6), edge, guess) == edge


def test_an_edge_stays_where_the_colours_are_alike():
    assert edge_after_snapping((0.9, 0.9, 0.9), (0.9, 0.9, 0.9), 22, 24) == 24
