import subprocess
import sys

LONE_TRACKER = """
import gc
from numba.core.dispatcher import Dispatcher
from movdet_ros.core.boxes import Detection
from movdet_ros.core.frame import Frame
from movdet_ros.core.observation import Observation
from movdet_ros.simulation.scene import Scene
from movdet_ros.motion.ego_motion import EgoMotionEstimator
from movdet_ros.motion.settings import MotionSettings
from movdet_ros.tracking.manager import TrackManager
from movdet_ros.tracking.manager_settings import ManagerSettings
from movdet_ros.tracking.warm_up import warm_up_tracking

def compiled():
    kernels = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

shots = list(map(Scene().shot, range(1, 13)))
warm_up_tracking(ManagerSettings())
before = compiled()
manager, ego_motion = TrackManager(ManagerSettings()), EgoMotionEstimator(MotionSettings())
for shot, truths in shots:
    seen = Observation(Frame(shot.image), shot.seconds, shot.depth, shot.camera, shot.pose)
    result = manager.step(ego_motion.estimate(seen), [Detection(t.box, 0.9) for t in truths])
print(len(result.tracks) > 0, compiled() - before)
"""


def test_a_tracker_without_our_detector_compiles_nothing_after_its_warm_up():
    printed = subprocess.check_output([sys.executable, "-c", LONE_TRACKER], text=True)
    assert printed == "True set()\n"
