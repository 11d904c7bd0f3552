import cv2
import numpy as np
import pytest
from footage import bag_stamp, walk_frames, write_bag, write_video

from movdet_ros.core.errors import InputError
from movdet_ros.media.scene import FRAMES, HIDDEN_MOVER, Scene
from movdet_ros.media.sources import open_source


def shots(source, **options):
    return list(open_source(str(source), **options).shots())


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
    assert np.array_equal(scene.render(9), Scene().render(9))
    assert not np.array_equal(scene.render(9), Scene(seed=1).render(9))
    visible = np.array([[truth.visible for truth in scene.truth(n)] for n in range(1, FRAMES + 1)])
    assert visible[:, HIDDEN_MOVER].min() == 0 and visible[[0, -1], HIDDEN_MOVER].all()
    assert np.delete(visible, HIDDEN_MOVER, axis=1).min() == 1
