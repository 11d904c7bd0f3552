from itertools import groupby

from footage import bag_stamp, movdet, read_video, walk_frames, write_bag, write_video
from ros_rig import Rig, boxes_of, wait_until
from rosgraph_msgs.msg import Clock

from movdet_ros import Pipeline
from movdet_ros.core.stamps import stamp_of
from movdet_ros.nodes.conversions import box_of, status_rows
from movdet_ros.simulation.flat_scene import FRAMES, HIDDEN_MOVER


def test_a_bag_replayed_through_separate_processes(tmp_path, scene):
    frames = [scene.render(number) for number in range(1, FRAMES + 1)]
    bag, video = write_bag(tmp_path / "bag", frames), tmp_path / "overlay.mp4"
    with Rig() as rig:
        rig.listen(Clock, "/clock")
        # The player starts first, so it has to wait for the others.
        player = rig.start(
            "player", source=str(bag), wait_for="detector tracker overlay", use_sim_time=True
        )
        for name in ("detector", "tracker", "overlay"):
            rig.start(name, use_sim_time=True, video=str(video))
            rig.await_health(name)  # The player does not wait for the rig to find the nodes.
        assert player.process.wait(300) == 0
        wait_until(lambda: len(rig.heard["track_status"]) == FRAMES)
        for name in ("detector", "tracker", "overlay"):
            rig.await_health(name, processed_frames=str(FRAMES), dropped_frames="0")
    heard = rig.heard

    expected = [(bag_stamp(index), "front_optical") for index in range(FRAMES)]
    for topic in ("detections", "tracks", "track_status"):
        assert [(stamp_of(m.header), m.header.frame_id) for m in heard[topic]] == expected
    for message in heard["detections"] + heard["tracks"]:
        for item in message.detections:
            hypothesis = item.results[0].hypothesis
            assert (
                item.header == message.header
                and hypothesis.class_id == "moving"
                and 0 <= hypothesis.score <= 1
            )
    ticks = [message.clock for message in heard["/clock"]]
    assert len(ticks) > FRAMES / 2
    assert all(tick in [message.header.stamp for message in heard["tracks"]] for tick in ticks)
    assert len(read_video(video)) == FRAMES

    overlaps = [
        max((box.iou(truth.box) for box in boxes_of(message)), default=0)
        for number, message in enumerate(heard["tracks"][20:], 21)
        for truth in scene.truth(number)
        if truth.visible == 1
    ]
    assert sum(overlap > 0.5 for overlap in overlaps) > 0.95 * len(overlaps)

    def id_of_hidden_mover(number):
        truth = scene.truth(number)[HIDDEN_MOVER].box
        return max(
            heard["tracks"][number - 1].detections, key=lambda item: box_of(item).iou(truth)
        ).id

    name = id_of_hidden_mover(50)
    assert id_of_hidden_mover(FRAMES) == name and len(heard["tracks"][-1].detections) == 3
    per_frame = [row for message in heard["track_status"] for row in status_rows(message)]
    own = [
        (r["state"], f"flag={r['flag']}", f"update={r['update']}")
        for r in per_frame
        if r["id"] == name
    ]
    summed = [
        tuple(r[f"track {name}"].split()[:3]) for r in heard["/diagnostics"] if f"track {name}" in r
    ]
    assert {row["level"] for row in heard["/diagnostics"]} == {"0"}
    assert {key.partition(": ")[2] for key in rig.statuses} == {"health", "tracks"}
    for rows in (own, summed):
        phases = [tuple(word.rpartition("=")[2] for word in key) for key, _ in groupby(rows)]
        lost = phases.index(("lost", "0", "0"))
        assert phases[0] == phases[-1] == ("tracking", "1", "1") and phases[lost - 1] == (
            "occluded",
            "1",
            "0",
        )

    pipeline = Pipeline()
    for index, frame in enumerate(frames[:70]):
        offline = pipeline.process(frame, bag_stamp(index) / 10**9).tracks
    assert all(
        a.box.iou(b) > 0.97 for a, b in zip(offline, boxes_of(heard["tracks"][69]), strict=True)
    )


def test_the_demo_says_what_it_found_and_where_the_video_is(tmp_path):
    clip = write_video(tmp_path / "my: clip.mp4", walk_frames(30))
    done = movdet("demo", clip, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert all(
        text in done.stdout for text in ("Found 1 track in 30 frames", "frames/s", "out/demo.mp4")
    )
    assert len(read_video(tmp_path / "out/demo.mp4")) == 30
