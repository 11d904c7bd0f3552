"""`make soak`: 20,000 frames through the nodes, with bad frames, size changes and stamp jumps."""

import array
import random
import time

import cv2
import psutil
from ros_rig import Rig
from sensor_msgs.msg import Image

from movdet_ros.simulation.flat_scene import FRAMES, FlatScene

TOTAL = 20_000
SIZES = [(640, 480), (320, 240), (481, 363), (800, 450)]
FAULTS = [("encoding", "h264"), ("data", array.array("B", bytes(9))), ("width", 0), ("step", 1)]


def test_soak():
    rng, scene = random.Random(0), FlatScene()
    frames = [scene.render(number) for number in range(1, FRAMES + 1)]
    with Rig() as rig:
        process = psutil.Process(
            rig.start("detector tracker overlay", detection_wait=0.1).process.pid
        )
        rig.node.create_subscription(Image, "overlay", lambda _: None, 1)
        rig.connect("detector tracker overlay")
        size, memory, bad, tracked, answered = SIZES[0], [], 0, 0, 0
        for index in range(TOTAL):
            luck = rng.random()
            size = rng.choice(SIZES) if luck < 0.002 else size
            rig.stamp += rng.choice([-(10**10), 10**10, -33_333_333]) * (0.002 < luck < 0.005)
            message = rig.image(
                cv2.resize(frames[abs(index % (2 * FRAMES - 2) - FRAMES + 1)], size)
            )
            if luck > 0.99:
                setattr(message, *rng.choice(FAULTS))
                rig.camera.publish(message)
                bad += 1
            elif index % 500 < 8:
                rig.camera.publish(message)  # A burst, faster than the nodes.
            else:
                tracked += bool(rig.ask(message).detections)
            if index % 500 == 499 or index == TOTAL - 1:
                memory.append(process.memory_info().rss / 1e6)
                time.sleep(0.3)
                answered += len(rig.heard["tracks"])
                rig.heard.clear()
        health = {name: rig.await_health(name) for name in ("detector", "tracker")}
        assert process.is_running() and "Traceback" not in rig.processes[0].log
    print(f"\n{TOTAL} frames, {bad} bad, {answered} answered, {tracked} with tracks")
    print("received:", {name: row["received_frames"] for name, row in health.items()})
    print("dropped:", {name: row["dropped_frames"] for name, row in health.items()})
    print("memory in MB:", *(round(value) for value in memory))
    assert health["tracker"]["received_frames"] == str(TOTAL)
    for row in health.values():
        assert int(row["processed_frames"]) + int(row["dropped_frames"]) == TOTAL
    assert answered == int(health["tracker"]["processed_frames"]) and tracked > TOTAL / 2
    assert max(memory[len(memory) // 2 :]) < 1.05 * max(memory[: len(memory) // 2])
