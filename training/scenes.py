"""A seeded training scene. Whatever can move also occurs standing, so that looks never decide."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from movdet_ros.simulation.rendering import creatures, large_things, things
from movdet_ros.simulation.rendering.palette import Palette
from movdet_ros.simulation.rendering.parts import BLOCK, ROUND, Figure, placed, turned
from movdet_ros.simulation.rendering.stage import Actor, Rendering, Stage
from training import sprites
from training.cameras import HEIGHT, WIDTH, Shoot, Wobble, random_shoot
from training.sets import SUNNY_AMBIENT, Set, random_set
from training.weather import Plume, Water


@dataclass(frozen=True)
class Species:
    """`speeds` are in metres a second, and `cycle` in metres travelled per cycle."""

    make: Callable[..., Figure]
    speeds: tuple[float, float]
    cycle: float
    sizes: tuple[float, float] = (1, 1)
    walks: bool = False
    floats: float = 0.0
    whirls: bool = False


SPECIES = {
    "person": Species(creatures.person, (0.5, 2.0), 1.4, (0.85, 1.05), True, 0.02),
    "runner": Species(creatures.person, (2, 5), 2.4, walks=True, floats=0.25),
    "dancer": Species(creatures.person, (0.2, 1.2), 0.5, walks=True, floats=0.3, whirls=True),
    "waterfowl": Species(creatures.waterfowl, (0.15, 2), 0.5, (0.8, 2.5), True),
    "porter": Species(creatures.porter, (0.5, 1.6), 1.3, walks=True),
    "animal": Species(creatures.animal, (0.25, 4), 1.3, (0.45, 1.6), True),
    "rider": Species(creatures.rider, (1, 6), 2.2, walks=True),
    "bird": Species(creatures.bird, (0.7, 5), 1.0, (0.5, 2), True, 1),
    "car": Species(things.car, (1, 15), 2.0),
    "cycle": Species(things.cycle, (1.5, 9), 3.0, floats=0.06),
    "boat": Species(things.boat, (0.3, 6), 3.0),
    "ship": Species(large_things.ship, (0.4, 6), 3.0),
    "lorry": Species(large_things.lorry, (0.4, 12), 3.0),
    "crate": Species(things.crate, (0.15, 4), 1.0, (0.4, 2), floats=0.45),
    "contraption": Species(things.contraption, (0.2, 3), 1.0, (0.5, 2), floats=0.35),
    "furniture": Species(things.furniture, (0.2, 1.5), 1.0),
}
ANYTHING = {"person": 3, "runner": 1, "porter": 0.3, "animal": 2, "rider": 0.4, "bird": 0.4}
ANYTHING |= {
    "car": 2.5,
    "cycle": 1.5,
    "boat": 0.2,
    "crate": 2.5,
    "contraption": 2,
    "furniture": 0.2,
    "dancer": 0.8,
    "waterfowl": 0.4,
}
CASTS: dict[str, dict[str, float]] = {
    "street": {"person": 4, "runner": 0.2, "car": 4, "cycle": 2, "crate": 0.7, "contraption": 0.5},
    "hall": {
        "person": 8,
        "porter": 0.3,
        "animal": 0.3,
        "crate": 1.5,
        "contraption": 1,
        "furniture": 0.4,
    },
    "field": ANYTHING,
    "water": {"boat": 4, "waterfowl": 4, "person": 2, "animal": 0.5, "contraption": 1, "bird": 0.7},
}
# The movers of the topics on which a network of the general mix fails most.
HARD_CASTS: dict[str, dict[str, float]] = {
    "harbour": {"ship": 4, "boat": 1},
    "shore": {"waterfowl": 4, "person": 1, "animal": 1},
    "large": {"lorry": 3, "car": 2, "animal": 1.5, "contraption": 1, "crate": 1},
    "motorway": {"car": 6, "lorry": 1, "cycle": 0.5},
    "garden": {"person": 2, "car": 2, "cycle": 1, "animal": 1},
    "roadside": {"car": 3, "cycle": 1, "person": 1},
    "town": {"person": 8, "cycle": 1.5, "car": 1.2},
}
LARGE_TOPICS = "harbour", "large"
SPARSE_TOPICS = *LARGE_TOPICS, "shore"
SPRITES: dict[str, float] = {
    "person": 2,
    "runner": 1,
    "animal": 2,
    "bird": 2,
    "crate": 2,
    "contraption": 2,
    "car": 1,
}
PROPS = {
    "street": (things.post, things.post, things.plant, things.plant, things.fence, things.crate),
    "hall": (things.post, things.furniture, things.crate, things.contraption, things.fence),
    "field": (things.plant, things.plant, things.plant, things.post, things.fence, things.crate),
    "water": (things.post, things.plant),
}


class TrainingScene:
    """The stage's first actors are the `movers`. Those after them sway, or ride on the camera.

    Times lie around 0. `stops` holds the time at which each mover comes to rest. A busy scene has
    many small movers that go side by side, or a fast drive close to parked cars. A `topic` is
    `water`, `plain` ground, `sky`, `road`, `wind` or `fast` movers, or one of `HARD_CASTS`.
    """

    def __init__(
        self,
        palette: Palette,
        is_busy: bool = False,
        is_sunny: bool = False,
        camera: str | None = None,
        topic: str | None = None,
    ) -> None:
        self._palette, self._is_busy, self.topic = palette, is_busy, topic
        self.shoot = random_shoot(palette, is_busy, camera, topic)
        self._set: Set = random_set(palette, self.shoot, is_sunny, topic)
        self.place = self._set.kind
        self.movers: list[Actor] = []
        self.stops: list[float] = []
        self._others: list[Actor] = []
        self._taken: list[tuple[np.ndarray, float]] = []
        if camera == "inspect":
            self._set_out_exhibits()
            if topic == "fast":
                self._add_sprite(palette.between(10, 130), palette.between(*sprites.FAST))
        elif topic == "sky":
            self._look_up()
        else:
            self._populate()
        self._weather = self._random_weather()
        if palette.chance(0.1) and self.shoot.kind != "fixed":
            self._others.append(_own_body(palette, self.shoot))
        scenery, light, mirror = self._set.scenery, self._set.light, self._set.mirror
        self.stage = Stage(scenery, self.movers + self._others, palette.textures, light, mirror)

    def render(self, seconds: float) -> Rendering:
        """The stage from the scene's own camera, with water and smoke."""
        view = seconds, self.shoot.pose(seconds), self.shoot.lens(seconds)
        rendering = self.stage.render(*view)
        for layer in self._weather:
            layer.paint(rendering, *view)
        return rendering

    def _random_weather(self) -> list[Water | Plume]:
        palette, shoot, is_wet = self._palette, self.shoot, self.place == "water"
        grounded = [mover for mover in self.movers if abs(mover.path(0)[2, 3]) < 0.01]
        is_calm = self.topic in HARD_CASTS and palette.chance(0.65)
        layers: list[Water | Plume] = [Water(palette, shoot, grounded, is_calm)] if is_wet else []
        if self.place == "hall":
            return layers
        if grounded and palette.chance(0.4 if is_wet or self.topic == "plain" else 0.12):
            source, radius = grounded[0], grounded[0].size.max() * palette.between(0.2, 0.7)
            behind = (-0.4 * source.size[0] - radius * palette.between(0.4, 1.5), 0, radius / 2, 1)
            layers.append(Plume(palette, lambda t: (source.path(t) @ behind)[:3], radius, is_wet))
        if palette.chance(0.07) and (spot := self._spot(0.1)) is not None:
            radius = math.hypot(*spot, shoot.height) / shoot.focal * palette.between(15, 90)
            is_spray = is_wet or palette.chance(0.3)
            layers.append(Plume(palette, lambda _: np.array([*spot, radius]), radius, is_spray))
        return layers

    def _look_up(self) -> None:
        """Things in flight. The camera may follow one, which then has only clouds behind it."""
        palette, shoot = self._palette, self.shoot
        shoot.angles[1] = -palette.rng.uniform(0.3, 1.5) * HEIGHT / 2 / shoot.focal
        if shoot.kind == "follow":
            shoot.kind, pan = "pan", palette.rng.normal(0, (120, 25, 0)) / shoot.focal
            shake = shoot.turning
            shoot.turning = lambda seconds: shake(seconds) + pan * seconds
            speed = palette.between(3, 60)
            self._add_sprite(palette.between(15, 130), speed, stays_in_view=True)
        else:
            for _ in range(palette.rng.choice([0, 1, 1, 2, 5])):
                self._add_sprite(palette.between(7, 70), palette.between(10, 500))
        for _ in range(palette.rng.integers(0, 5)):
            self._add_still(PROPS["street"][palette.rng.integers(4)](palette))

    def _populate(self) -> None:
        palette, rng, shoot, kind = self._palette, self._palette.rng, self.shoot, self.place
        is_varied = kind != "water" and (shoot.kind == "follow" or palette.chance(0.15))
        cast = ANYTHING if is_varied else CASTS[kind]
        if shoot.kind == "walk" and palette.chance(0.35):
            cast = {"person": 1}
        if palette.chance(0.25):
            cast = {self._choose(cast): 1}
        count = round(palette.between(1.5, 18 if shoot.kind == "walk" else 10))
        if shoot.kind in ("follow", "hand"):
            count = rng.choice([1, 1, 1, 2, 4])
        elif shoot.kind in ("fixed", "fly") and shoot.focal < 14 * shoot.distance:
            count *= rng.choice([1, 1, 2, 6])
        count *= shoot.kind == "follow" or palette.chance(0.6 if shoot.kind == "hand" else 0.92)
        if self._is_busy and shoot.kind != "drive":
            count = rng.integers(4, 12)
            cast = (
                {"car": 1}
                if self._set.light.ambient < SUNNY_AMBIENT and palette.chance(0.4)
                else cast
            )
            cast = {"person": 1} if kind != "water" and palette.chance(0.4) else cast
        cast = HARD_CASTS.get(self.topic or "", cast)
        if self.topic in SPARSE_TOPICS:
            count = rng.choice([1, 1, 1, 2] if shoot.kind == "follow" else [0, 1, 1, 1, 2])
        elif self.topic in ("motorway", "town"):
            count = rng.integers(2, 12)
        elif self.topic == "garden":
            count = rng.choice([0, 1, 2, 4])
        elif self.topic == "fast":
            count = rng.choice([0, 1, 1, 2, 3])
            for _ in range(rng.choice([0, 1, 1, 2]) if count else 1):
                self._add_sprite(palette.between(10, 130), palette.between(*sprites.FAST))
        elif self.topic in ("road", "roadside"):
            count = rng.choice([0, 0, 1, 2])
            self._add_traffic()
        elif shoot.kind != "follow" and palette.chance(0.06):
            self._add_sprite(palette.between(12, 130), palette.between(40, 300))
        has_cards = shoot.kind in ("fixed", "pan") and palette.chance(0.2)
        has_cards &= self.topic not in HARD_CASTS
        for index in range(count * (rng.choice([1, 1, 1, 5]) if has_cards else 1)):
            if has_cards:
                pixels = palette.between(5, max(90 / (1 + index) ** 0.5, 9))
                speed = palette.between(5, 200) * palette.chance(0.85)
                self._add_sprite(pixels, speed, sprites.card(palette))
                continue
            self._add_mover(self._choose(cast), is_followed=index == 0 and shoot.kind == "follow")
        if shoot.kind == "hand" or (kind == "hall" and palette.chance(0.3)):
            for _ in range(rng.integers(4, 16)):
                self._add_still(
                    PROPS["hall"][rng.choice(len(PROPS["hall"]))](palette).scaled(
                        palette.between(0.3, 1.2)
                    )
                )
        for _ in range(rng.integers(0, 2 if self.topic in (*SPARSE_TOPICS, "town") else 6)):
            figure = self._figure(SPECIES[self._choose(cast)], 0.35 * palette.chance(0.4))
            self._add_still(self._sized(figure))
        if kind == "street" and self.topic != "motorway" and palette.chance(0.7):
            self._park_cars()
        if shoot.kind in ("follow", "pan", "fixed") and kind != "water" and palette.chance(0.25):
            self._add_screens()
        wind = palette.between(0.15, 1.5) * (self.topic == "wind" or palette.chance(0.5))
        for _ in range(rng.integers(1, 4) * (self.topic == "wind")):
            tree = things.plant(palette, palette.between(0.04, 0.2))
            height = math.hypot(shoot.distance, shoot.height) / shoot.focal * rng.uniform(80, 300)
            self._add_still(tree.scaled(height / tree.size()[2]), wind, room=0.2)
        for _ in range(rng.integers(1, 4) if self.topic == "garden" else 0):
            height = math.hypot(shoot.distance, shoot.height) / shoot.focal * rng.uniform(110, 380)
            tree = large_things.sapling(palette).scaled(height / 4)
            self._add_still(tree, palette.between(0.15, 1.2), room=0.02)
        for _ in range(rng.integers(1, 5) if self.topic == "roadside" else 0):
            side = rng.choice([-1, 1]) * palette.between(3.5, 12)
            spot = placed((palette.between(10, 60), side, 0), rng.normal(0, 0.2))
            self._set.scenery.include(large_things.signboard(palette), spot)
        is_bare = kind == "water" or self.topic in ("plain", "motorway")
        for _ in range(rng.integers(0, 4 if is_bare else 16)):
            make = PROPS[kind][rng.integers(len(PROPS[kind]))]
            self._add_still(make(palette), wind * (make is things.plant), aside=palette.chance(0.6))

    def _set_out_exhibits(self) -> None:
        """A still thing that the camera keeps in view shifts against the ground, as a mover that
        it follows does. Without such scenes, whatever stands out in the middle would be a mover."""
        palette, rng, shoot = self._palette, self._palette.rng, self.shoot
        aim = shoot.distance * np.array([math.cos(shoot.angles[0]), math.sin(shoot.angles[0])])
        if palette.chance(0.25):
            self._add_mover(self._choose(ANYTHING), is_followed=palette.chance(0.5))
        else:
            figure = self._figure(
                SPECIES["crate" if palette.chance(0.5) else self._choose(ANYTHING)], 0
            )
            figure = figure.scaled(palette.between(0.7, 1.5) / figure.size().max())
            self._set.scenery.include(
                figure, placed((*rng.normal(aim, 0.25), 0), palette.heading())
            )
            if palette.chance(0.7):
                shoot.target = lambda _: np.array([*aim, 0.5])
        for _ in range(rng.choice([0, 0, 1, 4])):
            self._add_still(PROPS["hall"][rng.integers(len(PROPS["hall"]))](palette))

    def _choose(self, cast: dict[str, float]) -> str:
        shares = np.array(list(cast.values()))
        return str(self._palette.rng.choice(list(cast), p=shares / shares.sum()))

    def _figure(self, species: Species, stride: float) -> Figure:
        figure = species.make(self._palette, *[stride] * species.walks)
        return figure.scaled(self._palette.between(*species.sizes))

    def _sized(self, figure: Figure) -> Figure:
        """In a scene of large things, from a fifth of the frame's width to most of it."""
        if self.topic not in LARGE_TOPICS:
            return figure
        shoot, (length, _, height) = self.shoot, figure.size()
        pixel = math.hypot(shoot.distance, shoot.height) / shoot.focal
        return figure.scaled(self._palette.between(70, 280) * pixel / max(length, height / 0.6))

    def _spot(
        self, radius: float, spread: float = 0.55, aside: bool = False, screens: bool = True
    ) -> np.ndarray | None:
        """A free place on the ground, in or near the view, and out of the camera's way."""
        rng, shoot, (right, left) = self._palette.rng, self.shoot, self._set.sides
        turn = shoot.pose(0)[:3, :3]
        for _ in range(12):
            pixel = rng.uniform(-1, 1, 2) * (WIDTH, HEIGHT) * min(spread, 0.55)
            ray = turn @ (*pixel / shoot.focal, 1)
            if shoot.height > 2.5 and ray[2] < -0.06:
                spot = ray[:2] * shoot.height / -ray[2]
            else:
                distance = shoot.distance * max(radius, 1) ** 0.7 * math.exp(rng.normal(0, spread))
                spot = ray[:2] / np.hypot(*ray[:2]) * distance
            if aside and left < 100:
                spot[1] = rng.choice([right + rng.uniform(0, 1.5), left - rng.uniform(0, 1.5)])
            course = np.outer(np.linspace(-0.5, 0.6, 6), shoot.velocity[:2])
            is_clear = shoot.height > 4 or np.hypot(*(course - spot).T).min() > radius + 0.3
            is_free = all(math.dist(spot, at) > 0.7 * (radius + other) for at, other in self._taken)
            # What is large and near would hide all that the camera is pointed at.
            distance = math.hypot(*spot, shoot.height - 1)
            is_wide = radius * shoot.focal / distance > (0.3 if screens else 0.07) * WIDTH
            is_clear &= not (is_wide and distance < shoot.distance and shoot.kind != "hand")
            if right <= spot[1] <= left and is_clear and is_free:
                self._taken.append((spot, radius))
                return spot
        return None

    def _heading(self) -> float:
        palette = self._palette
        if self._set.kind in ("street", "hall") and palette.chance(0.7):
            return math.pi * palette.chance(0.5) + palette.rng.normal(0, 0.08)
        return palette.heading()

    def _add_still(
        self, figure: Figure, wind: float = 0.0, aside: bool = False, room: float = 1.0
    ) -> None:
        """`room` is the share of its width that must be free."""
        radius = room * figure.size()[:2].mean() / 2
        if (spot := self._spot(radius, 0.7, aside, self._palette.chance(0.2))) is None:
            return
        pose = placed((*spot, 0), self._heading())
        if wind:
            self._others.append(Actor(figure, lambda _: pose, lambda seconds: wind * seconds))
        else:
            self._set.scenery.include(figure, pose)

    def _park_cars(self) -> None:
        palette, rng, (right, left) = self._palette, self._palette.rng, self._set.sides
        near = self._is_busy and self.shoot.kind == "drive"
        lanes = (
            rng.uniform(2.2, 3.5, 2) * (-1, 1)
            if near
            else (min(right + 2, -2.3), max(left - 2, 2.3))
        )
        for y in lanes:
            for x in np.arange(rng.uniform(0, 6), 40, 5.8):
                is_free = all(math.dist((x, y), at) > 2 + other for at, other in self._taken)
                is_free &= not self.shoot.stands or math.hypot(x, y) > self.shoot.distance
                if is_free and palette.chance(0.4):
                    self._set.scenery.include(
                        things.car(palette), placed((x, y, 0), math.pi * palette.chance(0.5))
                    )

    def _add_mover(self, name: str, is_followed: bool) -> None:
        palette, rng, shoot, species = self._palette, self._palette.rng, self.shoot, SPECIES[name]
        speed = palette.between(*species.speeds)
        if name == "person" and palette.chance(0.7):
            speed = rng.uniform(0.9, 1.6)
        stride = min(0.2 + 0.14 * speed, 0.9) * rng.uniform(0.8, 1.15) * palette.chance(0.95)
        figure = self._figure(species, rng.uniform(0.56, 1.1) if species.whirls else stride)
        figure = self._sized(figure)
        size = figure.size()
        if shoot.kind == "hand" and not species.walks:
            figure, size, speed = figure.scaled(0.4), 0.4 * size, 0.3 * speed
        radius = size[:2].mean() / 2
        if self.topic in LARGE_TOPICS:
            radius, speed = min(radius, 1), palette.between(0.03, 0.8) * size[0]
        on_pavement = self.topic == "town" and name == "person" and palette.chance(0.6)
        if (spot := self._spot(radius, 0.2 if is_followed else 0.55, on_pavement)) is None:
            return
        heading, bend = self._heading(), rng.normal(0, 0.25) * palette.chance(0.5)
        if is_followed and palette.chance(0.5):
            heading = shoot.angles[0] + rng.choice([-1, 1]) * rng.normal(math.pi / 2, 0.4)
        if self.topic == "motorway":
            heading, bend, speed = math.pi * (spot[1] > 0), 0, palette.between(4, 35)
        cadence = speed / species.cycle
        if self.topic == "fast" and palette.chance(0.7):
            speed = palette.between(*sprites.FAST) * math.hypot(*spot, shoot.height) / shoot.focal
            heading = shoot.angles[0] + rng.choice([-1, 1]) * rng.normal(math.pi / 2, 0.25)
        spin = rng.normal(0, 3 if species.whirls else 0.6 * palette.chance(0.1))
        is_afloat = palette.chance(species.floats)
        # Within the view, whatever the distance, as a thing that is thrown or flies.
        lift = (
            rng.uniform(0.02, 0.35)
            * HEIGHT
            * math.hypot(*spot, shoot.height)
            / shoot.focal
            * is_afloat
        )
        climb, tumble = rng.normal(0, (0.4 * speed, 1)) * is_afloat * (rng.random(2) < 0.5)
        stop = rng.uniform(-3, 0) if palette.chance(0.06) and not is_followed else math.inf
        axis, phase = int(rng.integers(3)), rng.random()

        def path(seconds: float) -> np.ndarray:
            seconds = min(seconds, stop)
            way = heading + bend * seconds / 2
            x, y = spot + speed * seconds * np.array([math.cos(way), math.sin(way)])
            turn = turned(2, heading + (bend + spin) * seconds) @ turned(axis, tumble * seconds)
            return placed((x, y, abs(lift + climb * seconds)), turn)

        mover = Actor(figure, path, lambda seconds: phase + cadence * min(seconds, stop))
        self.movers.append(mover)
        self.stops.append(stop)
        if is_followed:
            self._follow(mover)
        elif self._is_busy and palette.chance(0.5):
            self._add_companions(mover, species, stride, cadence, stop)

    def _add_companions(
        self, leader: Actor, species: Species, stride: float, cadence: float, stop: float
    ) -> None:
        """They keep its pace, so only their looks and outlines tell them from one large mover."""
        rng, way = self._palette.rng, self._palette.rng.normal((0, 0), (0.6, 1))
        way = way / abs(way).max() * (leader.size[:2] * rng.uniform(1, 1.6) + 0.05)
        for place in (1, -1)[: rng.choice([1, 1, 2])]:
            beside, rate, phase = (
                placed((*place * way, 0)),
                cadence * rng.uniform(0.9, 1.1),
                rng.random(),
            )
            self.movers.append(
                Actor(
                    self._figure(species, stride),
                    lambda t, beside=beside: leader.path(t) @ beside,  # type: ignore[misc]
                    lambda t, rate=rate, phase=phase: phase + rate * min(t, stop),  # type: ignore[misc]
                )
            )
            self.stops.append(stop)

    def _add_sprite(
        self, pixels: float, speed: float, figure: Figure | None = None, stays_in_view: bool = False
    ) -> None:
        palette = self._palette
        if figure is None:
            species = SPECIES[self._choose(SPRITES)]
            figure = sprites.card(palette) if palette.chance(0.15) else self._figure(species, 0.6)
        actor = sprites.sprite(palette, self.shoot, figure, pixels, speed, stays_in_view)
        (self.movers if speed else self._others).append(actor)
        self.stops += [math.inf] * bool(speed)

    def _add_traffic(self) -> None:
        """Cars ahead in the camera's lane and beside it, and oncoming ones, from near to far."""
        palette, rng, side = self._palette, self._palette.rng, self._palette.rng.choice([-1, 1])
        for _ in range(rng.integers(0, 6)):
            lane = rng.choice([0, 1, 1, -1])
            spot = np.array([palette.between(9, 75), side * lane * rng.uniform(2.8, 3.8)])
            if any(math.dist(spot, at) < 3 + other for at, other in self._taken):
                continue
            self._taken.append((spot, 2.0))
            own = self.shoot.velocity[0]
            speed = -palette.between(5, 20) if lane == 1 else max(own, 3) * rng.uniform(0.6, 1.3)
            start, velocity = (
                placed((*spot, 0), math.pi * (speed < 0)),
                np.array([abs(speed), 0, 0]),
            )
            self.movers.append(
                Actor(
                    things.car(palette),
                    lambda t, start=start, velocity=velocity: start @ placed(velocity * t),  # type: ignore[misc]
                    lambda t, speed=speed: abs(speed) * t / 2,  # type: ignore[misc]
                )
            )
            self.stops.append(math.inf)

    def _add_screens(self) -> None:
        """Trunks, bushes and fences before a mover, which cut it into pieces that are still one."""
        palette, rng = self._palette, self._palette.rng
        for mover in self.movers[:1] * rng.integers(1, 4):
            figure = rng.choice([things.post, things.post, things.plant, things.fence])(palette)  # type: ignore[arg-type]
            share = rng.uniform(0.5, 0.85)
            widest = share * mover.size.max() * rng.uniform(0.3, 1.2)
            figure = figure.scaled(min(widest / figure.size()[:2].max(), 1))
            spot = share * mover.centre(0)[:2] + rng.normal(0, 0.3 * mover.size.max(), 2)
            self._set.scenery.include(figure, placed((*spot, 0), palette.heading()))

    def _follow(self, mover: Actor) -> None:
        """The camera turns after the mover, and perhaps goes with it or around it."""
        palette, shoot = self._palette, self.shoot
        keenness, start, velocity = (
            palette.rng.uniform(0.6, 1.1),
            mover.centre(0),
            mover.velocity(0),
        )
        shoot.target = lambda seconds: start + keenness * (mover.centre(seconds) - start)
        if palette.chance(0.35):
            shoot.velocity = velocity * (1, 1, 0) * palette.rng.uniform(0.4, 1.1)
        elif palette.chance(0.3):
            shoot.velocity = (
                palette.rng.normal(0, (1, 1, 0.1)) * shoot.distance * palette.between(0.01, 0.15)
            )


def _own_body(palette: Palette, shoot: Shoot) -> Actor:
    """A bonnet, a mast or a gripper at the rim of the view. It may tremble."""
    rng, figure, depth = palette.rng, Figure(), palette.between(0.2, 0.5)
    view = depth * np.array([WIDTH, HEIGHT]) / 2 / shoot.focal
    for _ in range(rng.integers(1, 4)):
        axis, side = (1, 1) if palette.chance(0.7) else (rng.integers(2), rng.choice([-1, 1]))
        centre, half = rng.uniform(-0.7, 0.7, 2), np.full(2, palette.between(0.15, 3))
        centre[axis], half[axis] = side, rng.uniform(0.1, 0.6)
        material = palette.material(2 * view[0])._replace(
            glow=0.05, gloss=0.2 * palette.chance(0.3)
        )
        solid = ROUND if palette.chance(0.4) else BLOCK
        figure.add(solid, (*centre * view, depth), (*half * view, 0.02), material, solid)
    tremor, size = Wobble(palette, 2, 9), palette.between(0.02, 0.4) * palette.chance(0.4)
    return Actor(figure, lambda t: shoot.pose(t) @ placed(tremor(t) * size * depth / shoot.focal))
