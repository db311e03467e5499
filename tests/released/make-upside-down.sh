#!/usr/bin/env bash
# Writes format-1/upside-down/ with the command of commit 3907947, which is the argument. That left this table on +Y, and
# recorded no axis. Its top is at zero, so by its shape alone it is now turned upside down. The folder has its shots, and a batch in
# which one asset has an edit and the other a pinned camera.
set -euo pipefail
belvedere=$(realpath "$1")
mkdir "$(dirname "$0")/format-1/upside-down"
cd "$(dirname "$0")/format-1/upside-down"
tiny=(--model geometry --count 1 --budget 3 --size 48x48)

python3 - > table.obj << 'END'
def box(x, y, z, width, height, depth):
    for corner in range(8):
        print("v", x + width * (corner & 1), y + height * (corner >> 1 & 1), z + depth * (corner >> 2))
    for face in [(0, 2, 3, 1), (4, 5, 7, 6), (0, 1, 5, 4), (2, 6, 7, 3), (0, 4, 6, 2), (1, 3, 7, 5)]:
        print("f", *(corner - 8 for corner in face))

box(-1, -0.25, -0.75, 2, 0.25, 1.5)
box(-0.125, -1, -0.125, 0.25, 0.75, 0.25)
box(-0.5, -1.125, -0.375, 1, 0.125, 0.75)
END
camera='{"position": [2, 1, 4], "target": [0, -0.5, 0], "up": [0, 1, 0], "fov": 40}'
printf '%s\n' '{"id": "edited", "scene": "table.obj"}' "{\"id\": \"pinned\", \"scene\": \"table.obj\", \"camera\": $camera}" > manifest.jsonl

"$belvedere" shoot table.obj -o shots "${tiny[@]}"
"$belvedere" batch manifest.jsonl -o batch "${tiny[@]}"
python3 - batch/assets/edited-*/shots.json "$camera" << 'END'
import json, sys
shots = json.load(open(sys.argv[1]))
shots["shots"][0]["pictures"][0]["camera"] = json.loads(sys.argv[2])
json.dump(shots, open(sys.argv[1], "w"))
END
