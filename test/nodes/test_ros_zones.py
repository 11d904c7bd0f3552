import numpy as np
from footage import walk_frames
from ros_rig import Rig, wait_until
from sensor_msgs.msg import Image

from movdet_ros.core.stamps import stamp_of
from movdet_ros.nodes.conversions import status_rows
from movdet_ros.outputs.drawing import LINE_COLOUR, ZONE_COLOUR

PARAMETERS = """
/**:
  ros__parameters:
    zones:
      east: [0.3, 0.5, 0.9, 0.5, 0.9, 0.9, 0.3, 0.9]
"""


def test_the_nodes_show_count_and_draw_zones_and_lines(tmp_path):
    (tmp_path / "zones.yaml").write_text(PARAMETERS)
    with Rig() as rig:
        rig.listen(Image, "overlay")
        arguments = "--params-file", tmp_path / "zones.yaml", "-p", "lines:=gate=0.25 0, 0.25 1"
        rig.start("detector tracker overlay", *arguments)
        rig.connect("detector tracker overlay")
        rig.await_health("tracker", lines="gate: ")
        stamps = [stamp_of(tracks.header) for tracks in rig.play(walk_frames(25))]
        early, late = (status_rows(rig.answer("track_status", stamps[at]))[0] for at in (10, -1))
        assert (early["zones"], late["zones"]) == ("", "east")
        wanted = {"count gate right": "1", "count gate left": "0", "count east entered": "1"}
        wait_until(lambda: wanted.items() <= rig.heard["/diagnostics"][-1].items(), "the counts")
        picture = np.reshape(rig.answer("overlay", stamps[-1]).data, (240, 320, 3)).astype(int)
        for (x, y), colour in (((79, 90), LINE_COLOUR), ((250, 119), ZONE_COLOUR)):
            assert abs(picture[y, x] - colour).max() < 50

        assert "3 to 100 corners" in rig.set("tracker", "zones", "a: 0 0, 1 1").reason
        assert "as a whole" in rig.set("tracker", "lines.b", "0 0, 1 1").reason
        assert rig.get("tracker", "zones") == "east: 0.3 0.5, 0.9 0.5, 0.9 0.9, 0.3 0.9"
        assert rig.set("tracker", "lines", ["a: 0 0, 1 1", "b: 0 1, 1 0"]).successful
        rig.await_health("tracker", lines="a: 0 0, 1 1; b: ")
