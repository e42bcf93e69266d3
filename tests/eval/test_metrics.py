import pytest
import torch

from eval.metrics import correct_keypoints, mean_iou


def test_mean_iou_leaves_out_absent_classes_and_unlabelled_pixels():
    truth, predicted = torch.tensor([0, 0, 0, 1, 1, 9]), torch.tensor([0, 0, 1, 1, 2, 0])
    assert mean_iou(predicted, truth, 4) == pytest.approx((2 / 3 + 1 / 3) / 2)


def test_correct_keypoints_counts_only_labelled_ones():
    truth = torch.tensor([[[0.0, 0, 1], [0, 0, 1], [0, 0, 0]]])
    predicted = torch.tensor([[[3.0, 4, 1], [4, 4, 1], [0, 0, 1]]])
    assert correct_keypoints(predicted, truth, torch.tensor([5.0])) == 0.5
