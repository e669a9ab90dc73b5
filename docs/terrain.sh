#!/usr/bin/env bash
# Makes the images of docs/terrain.md. Needs ImageMagick. SNOWLAY may name a binary that is already built.
source "$(dirname "$0")/preamble.sh"

# render_comparison NAME SCENE VIEW FLAGS...: the scene before and after its snow.
render_comparison() {
  local name=$1 scene=$scratch/$2 view
  read -ra view <<<"$3"
  $snowlay render "$scene" -o "$scratch/before.png" "${view[@]}"
  $snowlay cover "$scene" -o "$scratch/snowy.glb" --quiet --preview "$scratch/after.png" "${view[@]}" "${@:4}"
  convert "$scratch/before.png" "$scratch/after.png" +append -quality 85 "docs/images/$name.jpg"
}

$snowlay terrain diamond-square --island --erode -o "$scratch/island.glb" --quiet
render_comparison terrain-island island.glb "--width 800 --height 480 --zoom 1.65 --elevation 30" --snow-line 50 --depth 1m

$snowlay terrain planet -o "$scratch/planet.glb" --quiet
render_comparison terrain-planet planet.glb "--width 640 --height 640" --snow-line 108

panels=()
for flags in "--roughness 0.42" "" "--erode --trace -700,-700" "--island --erode --seed 3"; do
  image=$scratch/${#panels[@]}.png
  # shellcheck disable=SC2086 # It holds several arguments.
  $snowlay terrain diamond-square -o "$scratch/heights.tif" --quiet --preview "$image" $flags
  panels+=(-label "${flags:-no flags}" "$image")
done
montage -pointsize 16 "${panels[@]}" -tile 4x -geometry 400x400+3+3 -quality 82 docs/images/terrain-fractals.jpg
