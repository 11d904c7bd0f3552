import pytest
from ros_rig import Rig, wait_until
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray


def test_the_scene_has_a_base_link_and_markers_in_a_frame_that_tf_does_not_know():
    def boxes():
        return [m for shown in rig.heard["markers"] for m in shown.markers if m.type == Marker.CUBE]

    with Rig() as rig:
        rig.listen(MarkerArray, "markers")
        rig.listen(TFMessage, "tf")
        values = {"source": "scene", "wait_for": "detector tracker", "marker_frame": "map"}
        rig.start("detector tracker player", "-r", "/tf:=tf", **values)
        box = wait_until(boxes)[0]
    links = {link.child_frame_id: link for m in rig.heard["tf"] for link in m.transforms}
    base, camera = (links[name].transform.translation for name in ("base_link", "camera"))
    assert box.header.frame_id == "map" and box.pose.position.x > 2
    assert links["base_link"].header.frame_id == "odom"
    assert (base.x, base.z) == pytest.approx((camera.x, 0), abs=0.1)
