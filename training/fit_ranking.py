"""Fits the ranking of a world's views: a head on their embeddings, and weights for their composition."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from corpus import Measurer, Source, read_table
from models import Flags, Floats, Linear, Loss, Problem, added, binary, pairs, standardised
from numpy.typing import NDArray

# Ridge penalties, chosen by cross-validation.
COMPOSITION_PENALTY = 40.0
EMBEDDING_PENALTY = 0.5
STACKING_PENALTY = 0.1
# For each grade, the probability that stands for it. A grade of 3 passes the rubric.
PASS_CHANCES = np.array([0.0, 0.05, 0.3, 0.8, 1.0])
PASS_GRADE = 3
# What each grade is worth in a pair. The order among good views matters most.
GAINS = np.array([0.0, 0.3, 1.0, 2.2, 3.5])
# The weights of a sheet's pairs, and of its single grades, which only tie the scale of one world to another's.
PAIR_WEIGHT = 1.5
GRADE_WEIGHT = 0.5
# The sheets with this name hold a world's finalists. Their grades give only an order, and their pairs count more.
FINALISTS = "4"
FINALIST_WEIGHT = 3.0
SETTINGS = ["indoors", "overview"]


@dataclass(frozen=True)
class Views:
    repositories: list[str]
    sheets: NDArray[np.intp]
    is_finalist: Flags
    grades: NDArray[np.intp]
    embeddings: Floats
    names: list[str]
    composition: Floats


@dataclass(frozen=True)
class Ranking:
    head: Linear
    names: list[str]
    # By setting: outdoors, indoors and overview.
    composition: dict[str, Linear]
    # Over the log-odds of those two.
    blend: Linear


def labelled_views(measurer: Measurer, sources: list[Source]) -> Views:
    by_name = {source.name: source for source in sources}
    repositories, sheets, grades, embeddings, composition = [], [], [], [], []
    table = read_table("labels/views.tsv")
    groups = groupby(table, lambda row: (row["name"], row["sheet"]))
    for number, ((name, _), group) in enumerate(groups):
        rows = list(group)
        cameras = [
            {key: [float(value) for value in row[key].split(",")] for key in ("position", "target")}
            | {"fov": float(row["fov"])}
            for row in rows
        ]
        embeddings += measurer.ask(by_name[name], "embed", cameras=cameras)["embeddings"]
        composition += measurer.ask(by_name[name], "compose", cameras=cameras)["composition"]
        grades += [int(row["grade"]) for row in rows]
        sheets += [number] * len(rows)
        repositories += [by_name[name].repository] * len(rows)
    measures = np.array([[value for _, value in terms] for terms in composition])
    names = [name for name, _ in composition[0]]
    is_finalist = np.array([row["sheet"] == FINALISTS for row in table])
    return Views(repositories, np.array(sheets), is_finalist, np.array(grades), np.array(embeddings), names, measures)


def ranking_loss(sheets: NDArray[np.intp], is_finalist: Flags, grades: NDArray[np.intp]) -> Loss:
    """Every two views of one sheet with different grades are a pair."""
    better, worse = np.nonzero((sheets[:, None] == sheets) & (grades[:, None] > grades))
    weights = PAIR_WEIGHT * (GAINS[grades[better]] - GAINS[grades[worse]]) / np.bincount(sheets)[sheets[better]]
    weights *= np.where(is_finalist[better], FINALIST_WEIGHT, 1.0)
    return added(pairs(better, worse, weights), binary(PASS_CHANCES[grades], np.where(is_finalist, 0.0, GRADE_WEIGHT)))


def report(what: str, views: Views, odds: Floats) -> None:
    best = np.array([views.grades[views.sheets == n][odds[views.sheets == n].argmax()] for n in set(views.sheets)])
    print(
        f"the top view by {what}: passes on {(best >= PASS_GRADE).sum()} of {len(best)} sheets, grade {best.mean():.2f}"
    )


def problem_of(views: Views) -> Problem:
    def loss(among: Flags) -> Loss:
        return ranking_loss(views.sheets[among], views.is_finalist[among], views.grades[among])

    return Problem(views.repositories, loss)


def fit_ranking(views: Views) -> Ranking:
    problem = problem_of(views)
    # Views indoors and overviews each add weights of their own to the common ones.
    flags = [views.composition[:, [views.names.index(setting)]] for setting in SETTINGS]
    mean = views.composition.mean(0)
    centred = views.composition - mean
    measures = np.hstack([centred, *(centred * flag for flag in flags)])
    penalty = np.tile(standardised(centred, COMPOSITION_PENALTY), 1 + len(SETTINGS))
    by_head = problem.cross_predict(views.embeddings, EMBEDDING_PENALTY)
    by_composition = problem.cross_predict(measures, penalty)
    both = np.stack([by_head, by_composition], -1)
    blend = problem.fit(both, STACKING_PENALTY)

    report("its label", views, views.grades.astype(float))
    report("the rules", views, views.composition[:, views.names.index("rules")])
    report("the head", views, by_head)
    report("composition", views, by_composition)
    report("both", views, blend(both))

    fitted = problem.fit(measures, penalty)
    common, *additions = np.split(fitted.weights, 1 + len(SETTINGS))
    weights = {"outdoors": common} | {name: common + own for name, own in zip(SETTINGS, additions, strict=True)}
    composition = {name: Linear(own, fitted.bias - float(own @ mean)) for name, own in weights.items()}
    return Ranking(problem.fit(views.embeddings, EMBEDDING_PENALTY), views.names, composition, blend)
