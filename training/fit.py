"""Fits every shipped weight to the labels, and writes them into the source tree. README.md says how."""

import argparse
import subprocess
from pathlib import Path

import numpy as np
from corpus import ROOT, Measurer, tuning_sources
from fit_ranking import fit_ranking, labelled_views
from fit_understanding import examples, fit_front, fit_mode, fit_up
from models import Linear
from safetensors.numpy import save_file

HEADS = ROOT / "inference/src/head/shipped.safetensors"
RANKING = ROOT / "search/src/fitted.rs"
UNDERSTANDING = ROOT / "src/scene_setup/fitted.rs"
GENERATED = "training/fit.py writes this file."


def terms(name: str, about: str, names: list[str], model: Linear) -> str:
    """Any measure called "constant" takes the bias."""
    weights = [
        weight + model.bias * (measure == "constant") for measure, weight in zip(names, model.weights, strict=True)
    ]
    rows = "".join(f'("{measure}", {weight:.4f}),\n' for measure, weight in zip(names, weights, strict=True))
    return f"/// {about}\npub const {name}: &[Term] = &[\n{rows}];\n\n"


def number(name: str, about: str, value: float) -> str:
    return f"/// {about}\npub const {name}: f64 = {value:.4f};\n"


def write_module(path: Path, about: str, linear: str, items: list[str]) -> None:
    allowance = '#![allow(clippy::approx_constant, reason = "any likeness is by chance")]'
    path.write_text(f"//! {about} {GENERATED}\n{allowance}\n\nuse {linear}::Term;\n\n{''.join(items)}")
    subprocess.run(["rustfmt", "--edition", "2024", path], cwd=ROOT, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus.resolve()
    measurer = Measurer(corpus / "measured")
    sources = tuning_sources(corpus)

    scenes = examples(measurer, sources)
    mode, up = fit_mode(scenes), fit_up(scenes)
    sides, front, rear = fit_front(scenes)
    ranking = fit_ranking(labelled_views(measurer, sources))

    heads = {"ranking": ranking.head, "place": mode.head, "upright": up.head, "front": front, "rear": rear}
    tensors = {name: np.append(head.weights, head.bias).astype(np.float32) for name, head in heads.items()}
    save_file(tensors, HEADS, {"fingerprint": measurer.fingerprint})

    ranking_items = [
        *(
            terms(name.upper(), f"The log-odds of a good view by its composition: {name}.", ranking.names, model)
            for name, model in ranking.composition.items()
        ),
        number("SCORE_WEIGHT", "What the log-odds of its score count in a view's rating.", ranking.blend.weights[0]),
        number("COMPOSITION_WEIGHT", "What those of its composition count.", ranking.blend.weights[1]),
        number("RATING_BIAS", "What is added to both.", ranking.blend.bias),
    ]
    write_module(RANKING, "The weights that rank a world's views.", "crate::linear", ranking_items)

    understanding_items = [
        terms("WORLD", "The log-odds of a world, by its shape.", mode.names, mode.shape),
        terms("UP", "The log-odds that an axis is up, by the stance on it.", up.names, up.shape),
        number("WORLD_SHAPE_WEIGHT", "What the first count beside views from outside.", mode.shape_weight),
        number("UP_SHAPE_WEIGHT", "What the second do.", up.shape_weight),
        "/// The log-odds that each side is the front, before it is seen.\n",
        f"pub const FRONT: [f64; 4] = {[round(float(odds), 4) for odds in sides]};\n",
    ]
    write_module(
        UNDERSTANDING, "The weights of a scene's shape features.", "crate::search::linear", understanding_items
    )


if __name__ == "__main__":
    main()
