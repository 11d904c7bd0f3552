"""What scenes are made of: unit solids under an affine map, each with a material."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

# A block's `form` tapers it towards +z. A round part's runs from cylinder (0) to sphere (1).
BLOCK, ROUND = 0, 1
PHASES = 12
CYCLE = np.arange(PHASES) * 2 * np.pi / PHASES


class Material(NamedTuple):
    """Two textures multiply a BGR colour in [0, 1]. Sizes are metres per repeat of the texture.

    Where `holes` is set, texels of `pattern` darker than it are cut out. `drift` moves the two
    textures across each other in metres a second, as waves do.
    """

    blue: float
    green: float
    red: float
    pattern: int
    pattern_size: float
    pattern_contrast: float
    grain: int
    grain_size: float
    grain_contrast: float
    gloss: float = 0.0
    glow: float = 0.0
    mirror: float = 0.0
    holes: float = 0.0
    drift: float = 0.0


PART = np.dtype(
    [("solid", "i4"), ("form", "f4")]
    + [(name, "i4" if name in ("pattern", "grain") else "f4") for name in Material._fields]
)


class Figure:
    """Parts in the figure's own frame, in metres: x ahead, y left, z up from the ground.

    Any position or axis may be given per phase of a cycle, as an array (`PHASES`, 3).
    """

    def __init__(self) -> None:
        self.parts: list[tuple[float, ...]] = []
        self.frames: list[np.ndarray] = []

    def add(
        self,
        solid: int,
        centre: object,
        half: object,
        material: Material,
        form: float = 0.0,
        axes: np.ndarray | None = None,
    ) -> None:
        """`half` holds the half sides along `axes`, which are the columns of a rotation."""
        frame = np.zeros((PHASES, 4, 4))
        frame[:, :3, :3] = (np.eye(3) if axes is None else axes) * np.asarray(half)[..., None, :]
        frame[:, :3, 3], frame[:, 3, 3] = centre, 1
        self.parts.append((solid, form, *material))
        self.frames.append(frame)

    def limb(
        self, start: object, end: object, radius: float, material: Material, width: float = 1.0
    ) -> None:
        """A rounded rod between two joints, `width` times as wide along y as it is deep."""
        along = np.broadcast_to(np.subtract(end, start), (PHASES, 3))  # type: ignore[call-overload]
        length = np.sqrt((along**2).sum(axis=1, keepdims=True)) + 1e-9
        x, y, z = (along / length).T
        # An orthonormal basis without a branch (Duff et al., 2017).
        sign = np.copysign(1, z)
        a = -1 / (sign + z)
        b = x * y * a
        rows = [[1 + sign * x * x * a, b, x], [sign * b, sign + y * y * a, y], [-sign * x, -y, z]]
        half = np.array([radius, radius * width, 0.4 * radius]) + length * (0, 0, 0.5)
        self.add(ROUND, start + along / 2, half, material, 0.55, np.array(rows).transpose(2, 0, 1))

    def include(self, other: Figure, placement: np.ndarray) -> None:
        self.parts += other.parts
        self.frames += [placement @ frame for frame in other.frames]

    def scaled(self, factor: float) -> Figure:
        figure = Figure()
        figure.include(self, np.diag([factor, factor, factor, 1]))
        return figure

    def size(self) -> np.ndarray:
        """Length, width and height."""
        frames = np.array(self.frames)[:, 0, :3]
        reach = abs(frames[..., :3]).sum(axis=2)
        return (frames[..., 3] + reach).max(axis=0) - (frames[..., 3] - reach).min(axis=0)


def turned(axis: int, angle: float | np.ndarray) -> np.ndarray:
    """Rotation matrices about x, y or z."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.zeros((*np.shape(angle), 3, 3))
    matrix[..., axis, axis] = 1
    matrix[..., first, first] = matrix[..., second, second] = np.cos(angle)
    matrix[..., second, first], matrix[..., first, second] = np.sin(angle), -np.sin(angle)
    return matrix


def placed(position: object, rotation: np.ndarray | float = 0.0) -> np.ndarray:
    """A 4x4 pose. A number for `rotation` is a heading, in radians left of +x."""
    pose = np.eye(4)
    pose[:3, :3] = rotation if np.ndim(rotation) else turned(2, rotation)
    pose[:3, 3] = position
    return pose
