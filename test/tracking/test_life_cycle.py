import pytest
from hypothesis import given
from hypothesis import strategies as st

from movdet_ros import TrackState
from movdet_ros.tracking.life_cycle import Evidence, Phase, next_phase
from movdet_ros.tracking.manager_settings import ManagerSettings

LIMITS = ManagerSettings()
SEEN = Evidence(detected=True)
seconds = st.floats(0, 30)
evidence = st.builds(Evidence, *[st.booleans()] * 8, st.sampled_from(TrackState), seconds, seconds)
phases = st.sampled_from([phase for phase in Phase if phase is not Phase.ENDED])


@pytest.mark.parametrize(
    ("phase", "seen", "wanted"),
    [
        ("tentative", SEEN._replace(confirmed=True), "tracking confirmed"),
        ("tentative", SEEN, "tentative detected"),
        ("tentative", Evidence(refuted=True), "ended unconfirmed"),
        ("tracking", SEEN._replace(refuted=True), "lost not_seen"),
        ("tracking", Evidence(in_view=False), "ended left_frame"),
        ("tracking", Evidence(in_view=False, chosen=True), "lost left_frame"),
        ("lost", Evidence(seconds_unseen=200, chosen=True), "lost not_seen"),
        ("lost", Evidence(seconds_unseen=301, chosen=True), "ended not_found"),
        ("tracking", SEEN._replace(covered=True), "occluded overlap"),
        ("tracking", SEEN._replace(response=TrackState.OCCLUDED), "occluded weak_response"),
        (
            "tracking",
            SEEN._replace(response=TrackState.OCCLUDED, deformed=True),
            "occluded deformed",
        ),
        ("tracking", Evidence(seconds_unseen=0.03), "occluded not_seen"),
        ("occluded", Evidence(seconds_unseen=1), "lost not_seen"),
        ("occluded", Evidence(seconds_unseen=1, covered=True), "lost overlap"),
        ("occluded", Evidence(held=True, covered=True, chosen=True), "occluded overlap"),
        ("lost", SEEN, "tracking detected"),
        ("lost", Evidence(seconds_unseen=3), "ended not_found"),
        ("tracking", Evidence(held=True, seconds_undetected=11), "ended stood_still"),
        (
            "tracking",
            Evidence(held=True, chosen=True, seconds_undetected=11),
            "tracking strong_response",
        ),
    ],
)
def test_transitions(phase, seen, wanted):
    assert [part.value for part in next_phase(Phase(phase), seen, LIMITS)] == wanted.split()


@given(phases, evidence)
def test_only_a_clear_and_supported_track_learns(phase, seen):
    if phase is not Phase.TENTATIVE and next_phase(phase, seen, LIMITS)[0] is Phase.TRACKING:
        assert (seen.detected or seen.held) and seen.response.update and not seen.covered


@given(phases, evidence)
def test_no_track_is_unconfirmed_again_or_comes_back_unseen(phase, seen):
    after, _ = next_phase(phase, seen, LIMITS)
    assert after is not Phase.TENTATIVE or phase is Phase.TENTATIVE
    if phase in (Phase.LOST, Phase.TENTATIVE) and after in (Phase.TRACKING, Phase.OCCLUDED):
        assert seen.confirmed if phase is Phase.TENTATIVE else seen.detected or seen.held


@given(phases, evidence)
def test_without_support_every_track_ends(phase, seen):
    gone = seen._replace(
        detected=False,
        held=False,
        confirmed=False,
        refuted=True,
        seconds_unseen=999,
        seconds_undetected=999,
    )
    phase, _ = next_phase(phase, gone, LIMITS)
    assert Phase.ENDED in (phase, next_phase(phase, gone, LIMITS)[0])
