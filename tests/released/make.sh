#!/usr/bin/env bash
# Writes format-1/ with the command of commit 3907947, which is the argument: a scene's shots, a trained head, and a batch of two
# merged shards. Its uploads/0.obj has an edit that was rendered, and uploads/1.obj one that was not.
set -euo pipefail
belvedere=$(realpath "$1")
mkdir "$(dirname "$0")/format-1"
cd "$(dirname "$0")/format-1"
tiny=(--model geometry --count 1 --budget 3 --size 24x24)

mkdir -p uploads/b
pyramid() { printf 'v -1 0 -1\nv 1 0 -1\nv 1 0 1\nv -1 0 1\nv 0.2 %s 0\nf 1 2 3 4\nf 1 5 2\nf 2 5 3\nf 3 5 4\nf 4 5 1\n' "$1"; }
for index in 0 1 2 3; do pyramid "1.$index" > "uploads/$index.obj"; done
printf 'newmtl private\nKd 1 0 0\n' > uploads/b/paint.mtl
{ printf 'mtllib paint.mtl\nusemtl private\n'; pyramid 2; } > uploads/b/b.obj
{ printf 'mtllib b/paint.mtl\nusemtl private\n'; pyramid 3; } > uploads/a.obj
echo 'no model' > uploads/bad.glb

shards() { for index in 0 1; do "$belvedere" batch uploads -o "batch/shard-$index" --shard "$index/2" "${tiny[@]}" || [ $? = 1 ]; done; }
edit() {
    python3 - batch/shard-*/assets/"$1"-*/shots.json << 'END'
import json, sys
shots = json.load(open(sys.argv[1]))
shots["shots"][0]["pictures"][0]["camera"] = {"position": [0, 1, 5], "target": [0, 0.5, 0], "up": [0, 1, 0], "fov": 40}
json.dump(shots, open(sys.argv[1], "w"))
END
}
shards
edit 0-obj
shards
edit 1-obj
"$belvedere" merge batch/shard-* -o batch
"$belvedere" shoot uploads/2.obj -o shots "${tiny[@]}"

examples=$(mktemp -d)
"$belvedere" shoot uploads/b/b.obj -o "$examples/good" --model geometry --count 6 --size 64x64
"$belvedere" shoot uploads/2.obj -o "$examples/bad" --model geometry --count 6 --size 64x64
"$belvedere" train --good "$examples/good" --bad "$examples/bad" -o head.safetensors
cp "$examples/good/01.png" good.png
"$belvedere" score good.png shots/01.png --head head.safetensors --precision f32 > scores.jsonl
rm -r "$examples"
