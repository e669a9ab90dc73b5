#!/usr/bin/env bash
# Makes the animation and the four stills of scenes/winter.csv, with $SNOWLAY or else a release build. Needs ImageMagick.
source "$(dirname "$0")/preamble.sh"

view=(--zoom 1.5 --aim "0,2,0")
$snowlay cover scenes/cabin.obj -o "$scratch/frame_##.glb" --weather scenes/winter.csv --icicles 60cm --frames 48 --quiet
frames=()
for frame in {01..48}; do
  $snowlay render "$scratch/frame_$frame.glb" -o "$scratch/$frame.png" --width 440 --height 320 "${view[@]}"
  frames+=("$scratch/$frame.png")
done
convert -delay 12 "${frames[@]}" +dither -colors 128 -fuzz 3% -layers optimize docs/images/winter.gif

# Each still is a run of the table up to one row, which is a line of the file.
panels=()
for line_count in 3 8 10 12; do
  head -n "$line_count" scenes/winter.csv >"$scratch/weather.csv"
  icicles=$((line_count == 10 ? 60 : 0))cm
  $snowlay cover scenes/cabin.obj --weather "$scratch/weather.csv" --icicles "$icicles" --quiet \
    --preview "$scratch/still_$line_count.png" --width 640 --height 460 "${view[@]}"
  panels+=("$scratch/still_$line_count.png")
done
montage "${panels[@]}" -tile 2x -geometry +3+3 -quality 88 docs/images/winter.jpg
