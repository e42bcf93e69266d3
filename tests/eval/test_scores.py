import pytest
import torch

from eval.instances import InstanceScores
from eval.keypoints import correct_keypoints
from eval.parsing import confusion, mean_iou, pixel_scores


def test_mean_iou_leaves_out_absent_classes_and_unlabelled_pixels():
    truth, predicted = torch.tensor([0, 0, 0, 1, 1, 9]), torch.tensor([0, 0, 1, 1, 2, 0])
    assert mean_iou(predicted, truth, 4) == pytest.approx((2 / 3 + 1 / 3) / 2)


def test_correct_keypoints_counts_only_labelled_ones():
    truth = torch.tensor([[[0.0, 0, 1], [0, 0, 1], [0, 0, 0]]])
    predicted = torch.tensor([[[3.0, 4, 1], [4, 4, 1], [0, 0, 1]]])
    assert correct_keypoints(predicted, truth, torch.tensor([5.0])) == 0.5


@pytest.mark.parametrize("seed", range(5))
def test_pixel_scores_agree_with_counting_sets(seed):
    truth, predicted = torch.randint(5, (2, 300), generator=torch.Generator().manual_seed(seed))
    scores = pixel_scores(confusion(predicted, truth, 4))
    pairs = [(t, p) for t, p in zip(truth.tolist(), predicted.tolist(), strict=True) if t < 4]
    iou = [pairs.count((k, k)) / sum(k in pair for pair in pairs) for k in range(4)]
    recall = [pairs.count((k, k)) / sum(t == k for t, _ in pairs) for k in range(4)]
    assert scores.iou == pytest.approx(iou)
    assert scores[:3] == pytest.approx((sum(t == p for t, p in pairs) / len(pairs), sum(recall) / 4, sum(iou) / 4))


def person(start, head=10, body=10):
    labels = torch.zeros(1000, dtype=torch.uint8)
    labels[start : start + head], labels[start + 10 : start + 10 + body] = 1, 2
    return labels


def test_average_precision_by_hand():
    scores = InstanceScores(3)
    scores.add([person(0), person(0), person(100)], [0.9, 0.8, 0.7], [person(0), person(100)])
    scores.add([], [], [person(0)])
    # A hit, its duplicate and a hit, of three people: precisions of 1 and 2/3.
    assert scores.summary() == pytest.approx(dict.fromkeys(["ap_p_50", "ap_p_vol", "ap_r_50", "ap_r_vol"], 5 / 9))


def test_a_part_counts_at_the_thresholds_that_its_overlap_passes():
    scores = InstanceScores(3)
    scores.add([person(0, body=7)], [1.0], [person(0, body=20)])  # an IoU of 0.35 for the body, and 0.78 in the mean
    expected = {"ap_p_50": 1, "ap_p_vol": 7 / 9, "ap_r_50": 0.5, "ap_r_vol": (1 + 3 / 9) / 2}
    assert scores.summary() == pytest.approx(expected)
