import cv2
import numpy as np
import pytest
import yaml
from footage import bag_stamp, noisy, walk_frames, write_bag, write_video
from rosbags.convert import convert
from spatial import STORE, drive, write_drive

from movdet_ros.core.errors import InputError
from movdet_ros.simulation.flat_scene import FRAMES, HIDDEN_MOVER, FlatScene
from movdet_ros.sources.factory import open_source
from movdet_ros.sources.settings import SourceSettings


def shots(source, **options):
    return list(open_source(str(source), SourceSettings(**options)).shots())


def test_a_video_gives_its_frames_at_its_rate(tmp_path):
    read = shots(write_video(tmp_path / "clip 100%d.mp4", walk_frames(5)))
    assert [shot.number for shot in read] == [1, 2, 3, 4, 5]
    assert read[3].seconds - read[0].seconds == pytest.approx(0.1)


def test_a_folder_is_read_in_natural_order(tmp_path):
    for number in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"Frame{number}.PNG"), np.full((32, 32), number, np.uint8))
    (tmp_path / "._Frame1.PNG").write_text("resource fork")
    assert [shot.image[0, 0, 0] for shot in shots(tmp_path)] == [1, 2, 10]


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("topic", ["/image", "/image/compressed"])
def test_a_bag_gives_its_images_with_their_headers(tmp_path, storage, topic):
    frames = walk_frames(3)
    bag = write_bag(tmp_path / "bag", frames, [topic], storage)
    for source in (bag, next(bag.glob("bag*"))):
        read = shots(source)
        assert [(s.stamp_ns, s.frame_id) for s in read] == [
            (bag_stamp(i), "front_optical") for i in range(3)
        ]
        assert np.array_equal(read[2].image, frames[2])


def test_several_image_topics_are_listed(tmp_path):
    bag = write_bag(tmp_path / "bag", walk_frames(2), ["/left", "/right"])
    with pytest.raises(InputError, match="/left, /right"):
        shots(bag)
    assert len(shots(bag, topic="right")) == 2


def test_a_bag_written_by_rosbag2_itself_is_read(data):
    footage = open_source(str(data / "bags/ros2bag_tools_images"))
    assert (footage.count, footage.rate) == (3, pytest.approx(1, abs=0.01))
    # Its images are real messages, but too small to work on.
    with pytest.raises(InputError, match="frame 1: the frame is 2x2"):
        next(footage.shots())


@pytest.mark.parametrize("name", ["clip.mp4", "bag.mcap", "bag.db3"])
def test_rubbish_is_unreadable(tmp_path, name):
    (tmp_path / name).write_bytes(b"rubbish" * 100)
    with pytest.raises(InputError, match="not a readable"):
        shots(tmp_path / name)


def test_the_scene_is_seeded_and_hides_one_mover(scene):
    assert np.array_equal(scene.render(9), FlatScene().render(9))
    assert not np.array_equal(scene.render(9), FlatScene(seed=1).render(9))
    visible = np.array([[truth.visible for truth in scene.truth(n)] for n in range(1, FRAMES + 1)])
    assert visible[:, HIDDEN_MOVER].min() == 0 and visible[[0, -1], HIDDEN_MOVER].all()
    assert np.delete(visible, HIDDEN_MOVER, axis=1).min() == 1


@pytest.mark.parametrize("name", ["mcap", "reindexed", "split", "zstd_file", "zstd_message"])
def test_bags_as_rosbag2_leaves_them(data, name):
    folder = data / f"bags/rosbag2_{name}"
    wanted = yaml.safe_load((folder / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    files = [folder / file for file in wanted["relative_file_paths"]]
    assert len(shots(folder)) == sum(len(shots(file)) for file in files) == wanted["message_count"]


@pytest.mark.parametrize(
    ("name", "topic"),
    [
        ("realsense_lz4", ""),
        ("spot_compressed_depth", ""),
        ("spot_raw", "/spot/camera/frontleft/image"),
        ("spot_compressed", "/spot/camera/hand_color/image/compressed"),
    ],
)
def test_bags_of_ros_1_whose_depth_is_not_registered(data, name, topic):
    (shot,) = shots(data / f"bags/ros1_{name}.bag", topic=topic)
    assert shot.image.std() > 5 and shot.depth is None


def cut_copy(source, folder):
    path = folder / f"cut{source.suffix}"
    path.write_bytes(source.read_bytes()[: source.stat().st_size * 8 // 10])
    return open_source(str(path))


@pytest.mark.parametrize("kind", ["MCAP", "SQLITE3", "ros1", "video"])
def test_the_whole_frames_of_a_cut_recording_are_used(tmp_path, kind, caplog):
    frames = walk_frames(60)
    if kind == "video":
        source = write_video(tmp_path / "clip.mp4", [noisy(f, 9, i) for i, f in enumerate(frames)])
    elif kind == "ros1":
        source = tmp_path / "old.bag"
        convert(
            [write_bag(tmp_path / "bag", frames)],
            source,
            "",
            8,
            None,
            "",
            STORE,
            None,
            [],
            [],
            [],
            [],
        )
    else:
        source = next(write_bag(tmp_path / "bag", frames, storage=kind).glob("bag*"))
    whole, cut = open_source(str(source)), cut_copy(source, tmp_path)
    everything, read = list(whole.shots()), list(cut.shots())
    assert 35 < len(read) < len(everything) == 60 and cut.is_cut and not whole.is_cut
    assert (
        np.array_equal(read[-1].image, everything[len(read) - 1].image)
        and "cut short" in caplog.text
    )


def test_a_realsense_bag_gives_its_aligned_depth_calibration_and_poses(tmp_path):
    for shot, (true, _) in zip(shots(write_drive(tmp_path / "bag", 4)), drive()[:4], strict=True):
        assert np.array_equal(shot.image, true.image) and np.allclose(shot.depth, true.depth)
        assert np.allclose(shot.pose, true.pose) and np.allclose(
            shot.camera.matrix, true.camera.matrix
        )
