import math

import numpy as np
import pytest
from raw_images import image_fields
from ros_rig import Rig, wait_until
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from movdet_ros.nodes.conversions import box_of, status_rows

FOCAL, CX, CY = 500.0, 319.5, 239.5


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
            Marker.ARROW,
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
        assert sum(marker.type == Marker.CUBE for marker in shown) == 3
        assert len({(marker.ns, marker.id) for marker in shown}) == 6 and shown[1].text.endswith(
            "tracking"
        )
        rig.ask(scene.render(63))
        removed = wait_until(
            lambda: [m for m in rig.heard["markers"][-1].markers if m.action == Marker.DELETE]
        )
        assert {(m.ns, m.id) for m in removed} == {(m.ns, m.id) for m in shown}
