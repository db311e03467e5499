"""Writes the contact sheets of what has no labels yet. README.md says how."""

import argparse
import json
from pathlib import Path

from corpus import Measurer, Source, read_poses, read_table, tuning_sources
from PIL import Image, ImageDraw, ImageFont

VIEW_SIZE = (380, 214)
VIEW_COLUMNS = 5
POSE_SIDE = 150
# Objects on a sheet, and columns of them: with one row each, or with a row for each axis.
UPRIGHT_LAYOUT = (10, 2)
UNKNOWN_LAYOUT = (2, 2)
FONT = ImageFont.load_default(18)
GAP = 6


def tiles_of(path: Path, size: tuple[int, int]) -> list[Image.Image]:
    strip = Image.open(path).convert("RGB")
    side = strip.width
    tops = range(0, strip.height, side)
    return [strip.crop((0, top, side, top + side)).resize(size, Image.Resampling.LANCZOS) for top in tops]


def captioned(tile: Image.Image, caption: str) -> Image.Image:
    ImageDraw.Draw(tile).text((3, 1), caption, "yellow", FONT, stroke_width=2, stroke_fill="black")
    return tile


def grid(tiles: list[Image.Image], columns: int, gap: int) -> Image.Image:
    width = max(tile.width for tile in tiles) + gap
    height = max(tile.height for tile in tiles) + gap
    sheet = Image.new("RGB", (width * columns, height * -(-len(tiles) // columns)))
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (index % columns * width, index // columns * height))
    return sheet


def view_sheets(measurer: Measurer, worlds: list[Source], output: Path, proposal: dict[str, int]) -> None:
    """One sheet of numbered views for each world, and beside it their cameras."""
    for world in worlds:
        cameras = measurer.ask(world, "propose", **proposal)["cameras"]
        if not cameras:
            continue
        strip = measurer.cache / f"views-{world.name}-{proposal['seed']}.png"
        measurer.ask(world, "draw", cameras=cameras, picture=str(strip))
        tiles = [captioned(tile, str(number)) for number, tile in enumerate(tiles_of(strip, VIEW_SIZE), 1)]
        grid(tiles, VIEW_COLUMNS, GAP).save(output / f"{world.name}.png")
        (output / f"{world.name}.json").write_text(json.dumps(cameras))


def pose_sheets(measurer: Measurer, sources: list[Source], output: Path) -> None:
    """Each scene's four sides: as its format stands it, or else in a row for each axis."""
    upright: list[Image.Image] = []
    unknown: list[Image.Image] = []
    for source in sources:
        is_guessed = source.path.suffix.lower() in (".obj", ".ply", ".stl")
        if source.mode == "world" and not is_guessed:
            continue
        tiles = tiles_of(Path(measurer.outside(source, None)["picture"]), (POSE_SIDE, POSE_SIDE))
        cells = [captioned(tile, f"{'ABCDEF'[index // 4]}{index % 4 + 1}") for index, tile in enumerate(tiles)]
        block = grid(cells if is_guessed else cells[4:8], 4, 0)
        ImageDraw.Draw(block).text((40, 1), source.name, "white", FONT, stroke_width=2, stroke_fill="black")
        (unknown if is_guessed else upright).append(block)

    for name, blocks, (count, columns) in [("upright", upright, UPRIGHT_LAYOUT), ("unknown", unknown, UNKNOWN_LAYOUT)]:
        for first in range(0, len(blocks), count):
            grid(blocks[first : first + count], columns, 3 * GAP).save(output / f"{name}-{first // count:02}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["views", "poses"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pooled", type=int, default=30, help="views from the pool of cameras")
    parser.add_argument("--best", type=int, default=0, help="views from the top of a search")
    arguments = parser.parse_args()

    arguments.output.mkdir(parents=True, exist_ok=True)
    measurer = Measurer(arguments.corpus / "measured")
    sources = tuning_sources(arguments.corpus)
    if arguments.what == "poses":
        labelled = read_poses()
        pose_sheets(measurer, [source for source in sources if source.name not in labelled], arguments.output)
    else:
        proposal = {"seed": arguments.seed, "pooled": arguments.pooled, "best": arguments.best}
        graded = {row["name"] for row in read_table("labels/views.tsv") if row["sheet"] == str(arguments.seed)}
        worlds = [source for source in sources if source.mode == "world" and source.name not in graded]
        view_sheets(measurer, worlds, arguments.output, proposal)


if __name__ == "__main__":
    main()
