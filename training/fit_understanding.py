"""Fits what tells a world from an object, finds the up axis, and finds the front."""

from dataclasses import dataclass

import numpy as np
from corpus import FRONTS, UPS, Json, Measurer, Pose, Source, read_poses
from models import Flags, Floats, Linear, Problem, binary, choice, standardised

# Ridge penalties, chosen by cross-validation.
WORLD_SHAPE_PENALTY = 2.0
PLACE_PENALTY = 0.01
UP_SHAPE_PENALTY = 10.0
UPRIGHT_PENALTY = 0.1
FRONT_PENALTY = 0.03
STACKING_PENALTY = 0.1
# These measures tell the axes apart by name, which is cheating for a format that says which is up.
AXIS_MEASURES = ("usual axis", "Y or Z", "X")


@dataclass(frozen=True)
class Example:
    source: Source
    pose: Pose
    shape: Json
    # By axis and side; then the other views of the sides for the true axis.
    rings: Floats


@dataclass(frozen=True)
class Stacked:
    """The log-odds are `shape_weight` times those of `shape`, plus those of `head`."""

    names: list[str]
    shape: Linear
    shape_weight: float
    head: Linear


def examples(measurer: Measurer, sources: list[Source]) -> list[Example]:
    poses = read_poses()
    found = []
    for source in sources:
        pose = poses.get(source.name, Pose(["y"], []))
        shape = measurer.ask(source, "shape", up=None)
        up = pose.ups[0] if pose.ups and shape["guess"] not in (None, pose.ups[0]) else None
        if up:
            shape = measurer.ask(source, "shape", up=up)
        rings = np.array(measurer.outside(source, up)["rings"])
        found.append(Example(source, pose, shape, rings))
    return found


def values(terms: list[tuple[str, float]]) -> list[float]:
    return [value for _, value in terms]


def true_ring(example: Example) -> Floats:
    return np.asarray(example.rings[UPS.index(example.shape["guess"] or "y")])


def stack(problem: Problem, *predictions: Floats) -> tuple[Linear, Floats]:
    """How much to trust each model, by their cross-validated predictions; and the joint predictions."""
    both = np.stack(predictions, -1)
    blend = problem.fit(both, STACKING_PENALTY)
    return blend, blend(both)


def scaled(head: Linear, blend: Linear) -> Linear:
    return Linear(head.weights * blend.weights[1], head.bias * blend.weights[1] + blend.bias)


def report(what: str, right: Flags) -> None:
    print(f"{what}: {right.sum()} of {len(right)}")


def fit_mode(all_examples: list[Example]) -> Stacked:
    is_world = np.array([example.source.mode == "world" for example in all_examples])
    repositories = [example.source.repository for example in all_examples]
    problem = Problem(repositories, lambda among: binary(is_world[among].astype(float), np.ones(among.sum())))
    measures = np.array([values(example.shape["world"]) for example in all_examples])
    embeddings = np.array([true_ring(example).mean(0) for example in all_examples])
    penalty = standardised(measures, WORLD_SHAPE_PENALTY)

    by_shape, by_views = problem.cross_predict(measures, penalty), problem.cross_predict(embeddings, PLACE_PENALTY)
    blend, by_both = stack(problem, by_shape, by_views)
    for name, odds in [("shape", by_shape), ("views", by_views), ("both", by_both)]:
        report(f"worlds, by {name}", odds[is_world] > 0)
        report(f"objects, by {name}", odds[~is_world] <= 0)

    names = [name for name, _ in all_examples[0].shape["world"]]
    head = scaled(problem.fit(embeddings, PLACE_PENALTY), blend)
    return Stacked(names, problem.fit(measures, penalty), blend.weights[0], head)


def fit_up(all_examples: list[Example]) -> Stacked:
    known = [example for example in all_examples if example.pose.ups]
    right = np.array([[up in example.pose.ups for up in UPS] for example in known])
    is_guessed = np.array([example.shape["guess"] is not None for example in known])
    problem = Problem([example.source.repository for example in known], lambda among: choice(right[among]))
    names = [name for name, _ in known[0].shape["up"][0]]
    measures = np.array([[values(axis) for axis in example.shape["up"]] for example in known])
    for name in AXIS_MEASURES:
        measures[~is_guessed, :, names.index(name)] = 0
    embeddings = np.array([example.rings[: len(UPS)].mean(1) for example in known])
    penalty = standardised(measures, UP_SHAPE_PENALTY)

    by_shape, by_views = problem.cross_predict(measures, penalty), problem.cross_predict(embeddings, UPRIGHT_PENALTY)
    guessed = Problem([], lambda _: choice(right[is_guessed]))
    blend, by_both = stack(guessed, by_shape[is_guessed], by_views[is_guessed])
    for name, odds in [("shape", by_shape[is_guessed]), ("views", by_views[is_guessed]), ("both", by_both)]:
        report(f"up in OBJ, PLY and STL, by {name}", right[is_guessed][range(len(odds)), odds.argmax(1)])

    head = scaled(problem.fit(embeddings, UPRIGHT_PENALTY), blend)
    return Stacked(names, problem.fit(measures, penalty), blend.weights[0], head)


def fit_front(all_examples: list[Example]) -> tuple[Floats, Linear, Linear]:
    """The log-odds of each side before it is seen, the head for the side itself, and that for the opposite one."""
    known = [example for example in all_examples if example.pose.ups and example.pose.fronts]
    right = np.array([[front in example.pose.fronts for front in FRONTS] for example in known])
    problem = Problem([example.source.repository for example in known], lambda among: choice(right[among]))
    sides = np.array([(true_ring(example) + example.rings[-1]) / 2 for example in known])
    embeddings = np.concatenate([sides, np.roll(sides, 2, 1)], -1)
    axes = np.broadcast_to(np.eye(len(FRONTS)), (len(known), len(FRONTS), len(FRONTS)))

    both = np.concatenate([problem.cross_predict(embeddings, FRONT_PENALTY)[..., None], axes], -1)
    blend = problem.fit(both, STACKING_PENALTY)
    report("fronts that are +Z", right[:, 0])
    report("fronts, by views", right[range(len(known)), blend(both).argmax(1)])

    front, rear = np.split(problem.fit(embeddings, FRONT_PENALTY).weights * blend.weights[0], 2)
    return blend.weights[1:], Linear(front, 0.0), Linear(rear, 0.0)
