import gc
import json
import pickle
import weakref

import cv2
import numpy as np
import pytest
from footage import frame_with, ground, walk, walk_frames, write_video

from movdet_ros import Box, Pipeline, create_detector
from movdet_ros.cli.main import main
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.detection.masks import Silhouettes


def doubled(image):
    return cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)


def truth(index):
    mask = np.zeros((240, 320), np.uint8)
    mask[walk(index).pixels()] = 255
    return mask


def overlap(mask, other):
    return np.count_nonzero(mask & other) / np.count_nonzero(mask | other)


def masks(**settings):
    pipeline = Pipeline(settings)
    results = [pipeline.process(doubled(f), i / 30) for i, f in enumerate(walk_frames(16))]
    return [result.mask for result in results]


def test_the_mask_fits_the_mover_at_the_frames_size_in_every_frame():
    found = masks()
    assert all(mask.shape == (480, 640) and mask.dtype == np.uint8 for mask in found)
    assert not found[0].any() and np.unique(found[-1]).tolist() == [0, 255]
    assert min(overlap(found[i], doubled(truth(i))) for i in range(9, 16)) > 0.8


def test_the_margin_widens_it_and_a_region_to_ignore_cuts_it():
    plain, wide = (Box(*cv2.boundingRect(masks(mask_margin=m)[-1])) for m in (0, 12))
    assert wide == plain.inset(-12)
    cut = masks(mask_margin=12, ignore_regions="0 0.8 1 0.2")[-1]
    assert cut[:384].any() and not cut[384:].any()


def test_a_mask_is_made_once_when_it_is_read_and_holds_no_frame(monkeypatch):
    calls, probability = [], Silhouettes.probability
    pipeline, detector = Pipeline(), create_detector()
    for index, image in enumerate(walk_frames(9)):
        frame = Frame(image)
        mask = detector.analyse(Observation(frame, index / 30)).mask
    held = weakref.ref(frame)
    del frame, detector
    gc.collect()
    assert held() is None and np.array_equal(pickle.loads(pickle.dumps(mask))(), mask())
    monkeypatch.setattr(Silhouettes, "probability", lambda *a: calls.append(1) or probability(*a))
    *_, result = [pipeline.process(image, i / 30) for i, image in enumerate(walk_frames(9))]
    assert not calls and result.mask is result.mask and len(calls) == 1


def test_the_papers_detector_has_a_mask_too():
    detector = create_detector("paper", {"paper.features": "raw"})
    assert detector.analyse_pair(ground(), ground()).mask().shape == (240, 320)
    analysis = detector.analyse_pair(ground(), frame_with(walk(9)))
    assert Box(*cv2.boundingRect(analysis.mask())).inside(analysis.detections[0].box) > 0.9


def test_run_writes_masks_and_eval_scores_them(tmp_path, capsys):
    clip = write_video(tmp_path / "walk/video.mp4", walk_frames(14))
    for name in ("masks", "masks-2"):
        assert main(["run", str(clip), "--masks", "--out", str(tmp_path / "run")]) == 0
        written = [cv2.imread(str(p), 0) for p in sorted((tmp_path / "run" / name).iterdir())]
    assert len(written) == 14 and overlap(written[-1], truth(13)) > 0.75
    (tmp_path / "walk/masks").mkdir()
    (tmp_path / "walk/gt.txt").write_text("2,1,25,151,30,50,1\n")
    for index in range(14):
        cv2.imwrite(str(tmp_path / f"walk/masks/{index + 1:06}.png"), truth(index))
    assert main(["eval", "stream", str(tmp_path / "walk"), "--out", str(tmp_path / "eval")]) == 0
    results = json.loads((tmp_path / "eval/results.json").read_text())
    expected = np.mean([overlap(written[index], truth(index)) for index in range(1, 13)])
    assert results["mean_mask_j"] == pytest.approx(expected, abs=1e-3)
    assert "Mask J" in capsys.readouterr().out
