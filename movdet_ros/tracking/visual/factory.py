"""Builds a tracker from its name: a filter, then any of -o, -d and -m."""

from __future__ import annotations

from dataclasses import dataclass

from movdet_ros.core.settings import setting
from movdet_ros.networks.compute import ComputeSettings
from movdet_ros.tracking.visual.deformation_gate import DeformationGate, DeformationGateSettings
from movdet_ros.tracking.visual.filters.base import Filter
from movdet_ros.tracking.visual.filters.box_head import BoxHead, BoxHeadSettings
from movdet_ros.tracking.visual.filters.deep_settings import CcotSettings, HcftSettings
from movdet_ros.tracking.visual.filters.dsst import Dsst, DsstSettings
from movdet_ros.tracking.visual.filters.eco import Eco, EcoSettings
from movdet_ros.tracking.visual.filters.kcf import Kcf, KcfSettings
from movdet_ros.tracking.visual.motion_assist import MotionAssist, MotionAssistSettings
from movdet_ros.tracking.visual.occlusion_gate import (
    OcclusionGate,
    OcclusionGateSettings,
    Thresholds,
)
from movdet_ros.tracking.visual.tracker import Tracker


@dataclass(frozen=True)
class TrackerSettings(ComputeSettings):
    tracker: str = setting(
        "default",
        "The filter and its parts: -o occlusion gate, -d deformation gate, -m motion assist.",
        unit="default, kcf, dsst, hcft, ccot or eco, then any of -o, -d, -m",
        pattern=r"(default|kcf|dsst|hcft|ccot|eco)(-[odm]){0,3}",
    )
    eco: EcoSettings = EcoSettings()
    kcf: KcfSettings = KcfSettings()
    dsst: DsstSettings = DsstSettings()
    hcft: HcftSettings = HcftSettings()
    ccot: CcotSettings = CcotSettings()
    relative_gate: Thresholds = Thresholds()
    box_head: BoxHeadSettings = BoxHeadSettings()
    occlusion_gate: OcclusionGateSettings = OcclusionGateSettings()
    deformation_gate: DeformationGateSettings = DeformationGateSettings()
    motion_assist: MotionAssistSettings = MotionAssistSettings()

    @property
    def uses_network(self) -> bool:
        name, *parts = self.tracker.split("-")
        return name in ("hcft", "ccot") or "d" in parts

    def placement(self) -> str:
        """Where the named tracker runs."""
        if not self.uses_network:
            return "cpu"
        from movdet_ros.networks.device import choose_placement

        return str(choose_placement(self))

    def in_use(self) -> list[object]:
        """The settings that the named tracker reads."""
        name, *parts = self.tracker.split("-")
        groups = {
            "o": ["occlusion_gate"],
            "d": ["deformation_gate", "hcft"],
            "m": ["motion_assist"],
        }
        names = ["eco", "relative_gate", "box_head"] if name == "default" else [name]
        names += [group for part in parts for group in groups[part]]
        names += ["device", "precision"] * self.uses_network
        return [self.tracker, *(getattr(self, group) for group in names)]


def build_tracker(settings: TrackerSettings) -> Tracker:
    name, *parts = settings.tracker.split("-")
    appearance, gate = _build_filter(name, settings), None
    if "o" in parts:
        gate = OcclusionGate(settings.occlusion_gate)
    elif name == "default":
        gate = OcclusionGate(settings.relative_gate)
    deformation = None
    if "d" in parts:
        probe = None if name == "hcft" else _build_filter("hcft", settings)
        deformation = DeformationGate(settings.deformation_gate, probe)
    assist = MotionAssist(settings.motion_assist) if "m" in parts else None
    head = BoxHead(settings.box_head, settings.eco.scale_gain) if name == "default" else None
    return Tracker(appearance, gate, deformation, assist, head)


def _build_filter(name: str, settings: TrackerSettings) -> Filter:
    if name == "default":
        return Eco(settings.eco.for_box_head())
    if name == "eco":
        return Eco(settings.eco)
    if name == "kcf":
        return Kcf(settings.kcf)
    if name == "dsst":
        return Dsst(settings.dsst)
    # Importing torch takes seconds and much memory, which the other filters do not need.
    from movdet_ros.networks.backbones import load_backbone
    from movdet_ros.tracking.visual.filters.ccot import Ccot
    from movdet_ros.tracking.visual.filters.hcft import Hcft

    if name == "hcft":
        return Hcft(settings.hcft, load_backbone("vgg16", settings.compute))
    return Ccot(settings.ccot, load_backbone("resnet18", settings.compute))
