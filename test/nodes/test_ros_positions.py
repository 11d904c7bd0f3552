import csv
import math

import numpy as np
import pytest
from footage import movdet
from raw_images import image_fields
from ros_rig import Rig, wait_until
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from spatial import drive, write_drive
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from movdet_ros.core.stamps import stamp_of
from movdet_ros.nodes.conversions import box_of, status_rows
from movdet_ros.outputs.obstacles import POINT

FOCAL, CX, CY = 500.0, 319.5, 239.5
CRATE, FRAMES = 2, 40
BLIND = 3  # Frames at the start, before a mover could have been confirmed.


def xyz(point):
    return np.array([point.x, point.y, point.z])


def test_a_bag_gives_velocities_in_odom_through_the_nodes_and_without_them(tmp_path):
    bag, (last, truths) = write_drive(tmp_path / "bag", FRAMES), drive()[FRAMES - 1]
    with Rig() as rig:
        for kind, topic in (
            (Detection3DArray, "tracks_3d"),
            (PointCloud2, "obstacles"),
            (MarkerArray, "markers"),
        ):
            rig.listen(kind, topic)
        rig.start()
        rig.await_health("tracker")
        player = rig.start("player", source=str(bag), wait_for="detector tracker", speed=0)
        assert player.process.wait(120) == 0
        boxes, cloud = (rig.answer(topic, last.stamp_ns) for topic in ("tracks_3d", "obstacles"))
        rows = {row["id"]: row for row in status_rows(rig.answer("track_status", last.stamp_ns))}
        assert rig.await_health("tracker")["positions"] == "odom"
    crate = min(
        boxes.detections,
        key=lambda d: math.dist(xyz(d.bbox.center.position), truths[CRATE].position),
    )
    points = np.frombuffer(cloud.data, POINT)
    velocity = points[points["id"] == int(crate.id)][["vx", "vy", "vz"]][0].tolist()
    assert boxes.header.frame_id == cloud.header.frame_id == "odom"
    assert xyz(crate.bbox.center.position) == pytest.approx(truths[CRATE].position, abs=0.3)
    assert velocity == pytest.approx(truths[CRATE].velocity, abs=0.15)
    assert float(rows[crate.id]["velocity_x"]) == pytest.approx(velocity[0], abs=0.001)
    clouds = rig.heard["obstacles"]
    assert [stamp_of(m.header) for m in clouds] == [
        shot.stamp_ns for shot, _ in drive()[BLIND:FRAMES]
    ]
    assert len(rig.heard["tracks_3d"]) == FRAMES
    assert "velocities" in {m.ns for m in rig.heard["markers"][-1].markers}

    assert movdet("run", bag, "--out", tmp_path).returncode == 0
    table = csv.DictReader((tmp_path / "tracks.csv").read_text().splitlines())
    (row,) = (row for row in table if (row["frame"], row["id"]) == (str(FRAMES), crate.id))
    assert [float(row[f"velocity_{axis}"]) for axis in "xyz"] == pytest.approx(velocity, abs=0.02)
    assert row["frame_id"] == "odom"


def test_bearings_and_positions_on_a_scene_with_known_depth(scene):
    def pose_of(tracks, truth):
        item = max(tracks.detections, key=lambda item: box_of(item).iou(truth.box))
        return item.id, item.results[0].pose

    def ray_of(truth):
        return np.array(
            [(truth.box.centre[0] - 320) / FOCAL, (truth.box.centre[1] - 240) / FOCAL, 1]
        )

    with Rig() as rig:
        rig.listen(MarkerArray, "markers")
        rig.start()
        rig.connect()
        tracks = rig.play(scene.render(number) for number in range(1, 46))[-1]
        pose = pose_of(tracks, scene.truth(45)[0])[1]
        assert pose.pose.position.z == 0 and not pose.covariance.any() and not rig.heard["markers"]
        assert "azimuth" not in status_rows(rig.answer("track_status", rig.stamp))[0]

        info = CameraInfo(width=640, height=480, k=[FOCAL, 0.0, CX, 0.0, FOCAL, CY, 0.0, 0.0, 1.0])
        rig.publisher(CameraInfo, "camera_info").publish(info)
        tracks = rig.play(scene.render(number) for number in range(46, 51))[-1]
        rows = {row["id"]: row for row in status_rows(rig.answer("track_status", rig.stamp))}
        for truth in scene.truth(50):
            name, pose = pose_of(tracks, truth)
            assert float(rows[name]["azimuth"]) == pytest.approx(
                -math.atan(ray_of(truth)[0]), abs=0.015
            )
            assert pose.pose.position.z == 0 and "range" not in rows[name]
        wait_until(lambda: rig.heard["markers"])
        assert {marker.type for marker in rig.heard["markers"][0].markers} == {
            Marker.LINE_LIST,
            Marker.TEXT_VIEW_FACING,
        }

        depths, holes = (
            rig.publisher(Image, "depth"),
            np.random.default_rng(0).random((480, 640)) < 0.3,
        )
        for number in range(51, 63):
            encoding = "32FC1" if number < 57 else "16UC1"
            metres = scene.depth(number)
            depth = (
                np.where(holes, np.nan, metres)
                if number < 57
                else (1000 * metres * ~holes).astype(np.uint16)
            )
            image = rig.image(scene.render(number))
            depths.publish(Image(header=image.header, **image_fields(depth, encoding)))
            tracks = rig.ask(image)
            for truth in scene.truth(number) * (number in (56, 62)):
                pose = pose_of(tracks, truth)[1]
                position = [getattr(pose.pose.position, axis) for axis in "xyz"]
                assert position == pytest.approx(
                    ray_of(truth) * truth.metres, abs=0.015 * truth.metres
                )
                assert np.all(np.linalg.eigvalsh(pose.covariance.reshape(6, 6)) > 0)

        rig.call(Trigger, "tracker/reset")
        shown = rig.heard["markers"][-1].markers
        shown = [marker for marker in shown if marker.action == Marker.ADD]
        assert sum(marker.type == Marker.CUBE for marker in shown) == 3
        assert len({(marker.ns, marker.id) for marker in shown}) == len(shown)
        assert sum("tracking" in marker.text for marker in shown) == 3
        rig.ask(scene.render(63))
        removed = wait_until(
            lambda: [m for m in rig.heard["markers"][-1].markers if m.action == Marker.DELETE]
        )
        assert {(m.ns, m.id) for m in removed} == {(m.ns, m.id) for m in shown}

        for number in range(64, 70):
            image = rig.image(scene.render(number))
            other = Header(stamp=image.header.stamp, frame_id="depth_optical")
            depths.publish(Image(header=other, **image_fields(scene.depth(number), "32FC1")))
            assert not any(d.results[0].pose.pose.position.z for d in rig.ask(image).detections)
        health = rig.await_health("tracker")
        assert health["level"] == "1" and "depth is not registered" in health["message"]
