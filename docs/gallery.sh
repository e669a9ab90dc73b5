#!/usr/bin/env bash
# Makes the previews in the README and the gallery, with $SNOWLAY or else a release build. Needs ImageMagick.
source "$(dirname "$0")/preamble.sh"
mkdir -p docs/images

# render_montage NAME COLUMNS SCENE VIEW FLAGS...: a labelled image of the scene for each set of flags.
render_montage() {
  local name=$1 columns=$2 scene=$3 view=$4 panels=()
  for flags in "${@:5}"; do
    local image=$scratch/${#panels[@]}.png
    # shellcheck disable=SC2086 # Both hold several arguments.
    $snowlay cover "scenes/$scene" -o "$scratch/snowy.glb" --quiet --preview "$image" --width 480 --height 360 $view $flags
    panels+=(-label "${flags:-no flags}" "$image")
  done
  montage -pointsize 16 "${panels[@]}" -tile "${columns}x" -geometry +3+3 -quality 88 "docs/images/$name.jpg"
}

view=(--width 900 --height 640 --zoom 1.05)
$snowlay render scenes/cabin.obj -o "$scratch/before.png" "${view[@]}"
$snowlay cover scenes/cabin.obj -o "$scratch/snowy.glb" --quiet --preview "$scratch/after.png" "${view[@]}"
convert "$scratch/before.png" "$scratch/after.png" +append -quality 90 docs/images/cabin.jpg

cabin="--zoom 2.1 --aim 0.5,2.2,0"
bench="--ground 0.5 --depth 10cm"
render_montage materials 4 cabin.obj "--zoom 1.7 --aim -1,2.6,0" "--material "{snow,powder,wet,slush,sand,flour,ash,rain}
render_montage spruce 2 spruce.obj "--ground 0.8 --camera 1.5,1.7,2.1 --aim 0.1,1,0.2" "--depth "{4cm,12cm}
render_montage woodpile 2 woodpile.obj "--ground 0.5 --depth 10cm --camera 1.5,1.5,2.3 --aim 0.1,0.45,0.3" "--material "{snow,powder,wet,slush}
render_montage depth 4 cabin.obj "$cabin" "--depth "{3mm,5cm,20cm,60cm}
render_montage aor 4 cabin.obj "$cabin" "--aor "{15,30,45,90}
render_montage aor-spread 4 cabin.obj "$cabin --aor 28" "--aor-spread "{0,2,5,15}
render_montage cohesion 4 bench.obj "$bench" "--cohesion "{0,0.4,1,2}
render_montage flutter 4 cabin.obj "--zoom 3.6 --aim 1.5,1.2,2" "--flutter "{5cm,20cm,50cm,1m}
render_montage relief 4 cabin.obj "--azimuth -30 --zoom 1.3" "--relief "{0,12cm,25cm,40cm}
render_montage layers 2 bench.obj "--ground 0.7 --depth 35cm" "--layers "{1,6}
render_montage budget 3 bench.obj "$bench" "" "--detail 3cm" "--max-triangles 6000"
render_montage direction 3 cabin.obj "$cabin" "--bare *roof --bare chimney" "--only *roof" "--only conifer_?"
render_montage fields 3 cabin.obj "$cabin" "--show "{depth,exposure,sites}

export SNOWLAY=$snowlay
docs/winter.sh
docs/terrain.sh
docs/wind.sh

$snowlay cover scenes/mountain_cabin.obj -o "$scratch/mountain.glb" --quiet
$snowlay render "$scratch/mountain.glb" -o "$scratch/mountain.png" --camera 15,3,21 --aim 0,5,0 --width 1400 --height 700
convert "$scratch/mountain.png" -quality 85 docs/images/mountain-cabin.jpg
