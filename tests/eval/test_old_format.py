import pickle

import pytest
import torch

from eval.checkpoints import read_checkpoint


def test_torchs_old_format_reads_back_whole(tmp_path):
    state, shared = (
        torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4)).state_dict(),
        torch.rand(6, 5),
    )
    state |= {"turned": shared.T, "part": shared[2:, 1:3], "half": torch.nn.Parameter(shared.half())}
    torch.save(state, path := tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_checkpoint("inception", path)[0], dict(state), atol=0, rtol=0)

    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises((RuntimeError, ValueError, pickle.UnpicklingError)):
        read_checkpoint("inception", path)
