import pytest
from hypothesis import given
from hypothesis import strategies as st

from movdet_ros import TrackState
from movdet_ros.tracking.life_cycle import Evidence, Phase, next_phase
from movdet_ros.tracking.manager_settings import ManagerSettings

LIMITS = ManagerSettings()
SEEN = Evidence(detected=True, hits=3, seconds_detected=0.2, travel=0.5)
RANGED = Evidence(detected=True, hits=1, score=0.5, ranged_travel=0.2, seconds_ranged=0.1)
seconds = st.floats(0, 30)
evidence = st.builds(
    Evidence,
    *[st.booleans()] * 7,
    st.sampled_from(TrackState),
    st.booleans(),
    *[seconds] * 3,
    st.integers(0, 20),
    st.floats(0, 1),
    st.floats(0, 3),
)
phases = st.sampled_from([phase for phase in Phase if phase is not Phase.ENDED])


@pytest.mark.parametrize(
    ("phase", "seen", "wanted"),
    [
        ("tentative", SEEN, "tracking confirmed"),
        ("tentative", SEEN._replace(score=0.4), "tentative detected"),
        ("tentative", SEEN._replace(travel=0), "tentative detected"),
        ("tentative", RANGED, "tracking confirmed"),
        ("tentative", RANGED._replace(ranged_travel=0.02), "tentative detected"),
        ("tentative", RANGED._replace(seconds_ranged=0.03), "tentative detected"),
        ("tentative", Evidence(seconds_undetected=0.2), "ended unconfirmed"),
        ("tracking", SEEN._replace(covered=True), "occluded overlap"),
        ("tracking", SEEN._replace(response=TrackState.OCCLUDED), "occluded weak_response"),
        (
            "tracking",
            SEEN._replace(response=TrackState.OCCLUDED, deformed=True),
            "occluded deformed",
        ),
        ("tracking", Evidence(seconds_unseen=0.03), "occluded not_seen"),
        ("occluded", Evidence(seconds_unseen=1), "lost not_seen"),
        ("tracking", SEEN._replace(is_part=True), "ended merged"),
        ("tracking", SEEN._replace(is_part=True, chosen=True), "tracking detected"),
        ("occluded", Evidence(seconds_unseen=1, covered=True), "lost overlap"),
        ("occluded", Evidence(seconds_unseen=1, covered=True, chosen=True), "occluded overlap"),
        ("lost", SEEN, "tracking detected"),
        ("lost", Evidence(seconds_unseen=3), "ended not_found"),
        ("tracking", Evidence(holds=True, seconds_undetected=11), "ended stood_still"),
        (
            "tracking",
            Evidence(holds=True, chosen=True, seconds_undetected=11),
            "tracking strong_response",
        ),
    ],
)
def test_transitions(phase, seen, wanted):
    assert [part.value for part in next_phase(Phase(phase), seen, LIMITS)] == wanted.split()


@given(phases, evidence)
def test_only_a_clear_and_supported_track_learns(phase, seen):
    if phase is not Phase.TENTATIVE and next_phase(phase, seen, LIMITS)[0] is Phase.TRACKING:
        assert (seen.detected or seen.holds) and seen.response.update and not seen.covered


@given(phases, evidence)
def test_no_track_is_unconfirmed_again_or_comes_back_unseen(phase, seen):
    after, _ = next_phase(phase, seen, LIMITS)
    assert after is not Phase.TENTATIVE or phase is Phase.TENTATIVE
    if phase in (Phase.LOST, Phase.TENTATIVE) and after in (Phase.TRACKING, Phase.OCCLUDED):
        assert seen.detected or seen.holds


@given(phases, evidence)
def test_without_support_every_track_ends(phase, seen):
    gone = seen._replace(detected=False, holds=False, seconds_unseen=99, seconds_undetected=99)
    phase, _ = next_phase(phase, gone, LIMITS)
    assert Phase.ENDED in (phase, next_phase(phase, gone, LIMITS)[0])
