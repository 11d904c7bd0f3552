"""What users set on the measuring of motion. The detector and the tracker each measure it."""

from __future__ import annotations

from dataclasses import dataclass

from movdet_ros.core.boxes import Box
from movdet_ros.core.errors import SettingsError
from movdet_ros.core.settings import Settings, setting

# A camera at 30 or 60 Hz then has 10 or 12 key frames a second, and one at 25 Hz has 12.5.
KEY_INTERVAL = 0.075


@dataclass(frozen=True)
class MotionSettings(Settings):
    ignore_regions: str = setting(
        "", "Where motion does not count: 'x y w h' in shares of the frame, several joined by ';'."
    )
    key_interval: float = setting(
        KEY_INTERVAL, "Least time between key frames, unless something is fast.", 0, 2, "s"
    )

    def check(self) -> None:
        self.ignored()

    def ignored(self) -> list[Box]:
        """The regions to ignore, in shares of the frame."""
        regions = []
        for text in filter(str.strip, self.ignore_regions.split(";")):
            try:
                box = Box(*map(float, text.replace(",", " ").split()))
            except (TypeError, ValueError):
                box = Box(0, 0, 0, 0)
            if not (all(0 <= value <= 1 for value in box) and box.area > 0):
                raise SettingsError(
                    f"ignore_regions: {text.strip()!r} is not 'x y w h' in shares of the frame"
                )
            regions.append(box)
        return regions
