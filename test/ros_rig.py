"""Real nodes in processes of their own, and a node that plays camera and listener for them."""

import itertools
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from footage import MOVDET
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from raw_images import image_fields
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from movdet_ros.core.stamps import stamp_of
from movdet_ros.nodes.conversions import box_of, status_rows

PATIENCE = 120
PERIOD_NS = 33_333_333
# Two runs on one machine may draw the same domain.
NAMESPACES = (f"/rig{os.getpid()}_{number}" for number in itertools.count())


def wait_until(condition, what="a condition", patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.002)
    return value


def boxes_of(message):
    return [box_of(detection) for detection in message.detections]


def header_at(stamp):
    return Header(stamp=Time(sec=stamp // 10**9, nanosec=stamp % 10**9), frame_id="optical")


class Nodes:
    """One process. Its output goes to a file, which a failing test prints."""

    def __init__(self, names, namespace, *arguments, prefix=(), environment=None, **parameters):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        command = [
            *prefix,
            *MOVDET,
            "nodes",
            "--only",
            *names.split(),
            "--ros-args",
            "-r",
            f"__ns:={namespace}",
        ]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={json.dumps(value)}"] * (value is not None)
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)],
            stdout=self._log,
            stderr=subprocess.STDOUT,
            env=environment,
        )

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()


class Rig:
    def __init__(self):
        self.namespace = next(NAMESPACES)
        self.heard = defaultdict(list)
        self.statuses = {}
        self.processes = []
        self.stamp = 10**12
        self.camera = None
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=self._context)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note, 100)
        self.listen(Detection2DArray, "detections")
        self.listen(Detection2DArray, "tracks")
        self.listen(DiagnosticArray, "track_status")
        self._running = True
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for nodes in self.processes:
            nodes.stop()
            print(nodes.log)
        self._running = False
        self._thread.join()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)

    def start(self, names="detector tracker", *arguments, **parameters):
        """Frames wait for their detections, so that the machine's speed does not matter.

        A parameter of None keeps its default.
        """
        self.processes.append(
            Nodes(names, self.namespace, *arguments, **{"detection_wait": 10} | parameters)
        )
        return self.processes[-1]

    def listen(self, kind, topic):
        return self.node.create_subscription(
            kind, topic, lambda m: self.heard[topic].append(m), 1000
        )

    def publisher(self, kind, topic, subscribers=1, reliable=True, depth=10):
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        publisher = self.node.create_publisher(
            kind, topic, QoSProfile(depth=depth, reliability=policy)
        )
        wait_until(
            lambda: publisher.get_subscription_count() >= subscribers, f"a subscriber of {topic}"
        )
        time.sleep(0.5)
        return publisher

    def connect(self, names="detector tracker", kind=Image, topic="image", **options):
        """Replaces the camera, and returns when the nodes are ready for it."""
        if self.camera:
            self.node.destroy_publisher(self.camera)
        self.camera = self.publisher(kind, topic, **options)
        for name in names.split():
            self.await_health(name, connected="1")

    def next_header(self):
        self.stamp += PERIOD_NS
        return header_at(self.stamp)

    def start_over(self):
        """A jump back in time, which resets the nodes."""
        self.stamp -= 10**10

    def image(self, picture, encoding="bgr8", padding=0):
        return Image(header=self.next_header(), **image_fields(picture, encoding, padding))

    def ask(self, message, topic="tracks"):
        """Publishes a frame or a message, and returns the answer with its stamp."""
        message = message if hasattr(message, "header") else self.image(message)
        known = len(self.heard[topic])
        self.camera.publish(message)
        return self.answer(topic, stamp_of(message.header), known)

    def answer(self, topic, stamp, known=0):
        def found():
            return next((m for m in self.heard[topic][known:] if stamp_of(m.header) == stamp), None)

        return wait_until(found, f"{topic} at {stamp}", 40)

    def play(self, frames):
        return [self.ask(frame) for frame in frames]

    def await_health(self, name, **wanted):
        """A new health report whose values begin as wanted."""
        key = f"{self.namespace[1:]}/{name}: health"
        self.statuses.pop(key, None)

        def matching():
            row = self.statuses.get(key)
            return row if row and all(row[k].startswith(v) for k, v in wanted.items()) else None

        return wait_until(matching, f"{name} to report {wanted}")

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        assert client.wait_for_service(PATIENCE)
        time.sleep(0.2)
        future = client.call_async(kind.Request(**fields))
        wait_until(future.done, name)
        return future.result()

    def set(self, node, name, value):
        change = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, f"{node}/set_parameters", parameters=[change]).results[0]

    def get(self, node, name):
        return parameter_value_to_python(
            self.call(GetParameters, f"{node}/get_parameters", names=[name]).values[0]
        )

    def transition(self, node, label):
        return self.call(
            ChangeState, f"{node}/change_state", transition=Transition(label=label)
        ).success

    def _note(self, message):
        for status, row in zip(message.status, status_rows(message), strict=True):
            self.statuses[status.name] = row | {
                "level": str(status.level[0]),
                "message": status.message,
            }
            if status.name == f"{self.namespace[1:]}/tracker: tracks":
                self.heard["/diagnostics"].append(self.statuses[status.name])

    def _spin(self):
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(self.node)
        while self._running:
            executor.spin_once(timeout_sec=0.05)
