#!/usr/bin/env bash
# Makes the previews on the wind page, with $SNOWLAY or else a release build. Needs ImageMagick.
source "$(dirname "$0")/preamble.sh"

# cover_cabin NAME FLAGS...: writes the covered cabin to NAME.glb.
cover_cabin() { "$snowlay" cover scenes/cabin.obj -o "$scratch/$1.glb" --quiet "${@:2}"; }
# render_view NAME IMAGE VIEW...
render_view() { "$snowlay" render "$scratch/$1.glb" -o "$scratch/$2.png" "${@:3}"; }

cover_cabin east --wind 15 --wind-from 105
cover_cabin west --wind 15 --wind-from 290
cover_cabin south --wind 15 --wind-from 195
cover_cabin wet --wind 12 --wind-from 170 --material wet

detail_size=(--width 600 --height 400)
render_view south hollow "${detail_size[@]}" --azimuth -50 --elevation 32 --zoom 2.2 --aim -1,0.7,3
render_view east cornice "${detail_size[@]}" --azimuth -38 --elevation 17 --zoom 3.2 --aim -1.8,3.5,0
render_view west lee "${detail_size[@]}" --azimuth 50 --elevation 16 --zoom 1.8 --aim 2,1.8,1
render_view wet accretion "${detail_size[@]}" --zoom 2.3 --aim 0.5,1.8,1
montage -pointsize 16 -label "A south wind digs a hollow along the wall" "$scratch/hollow.png" \
  -label "A cornice on the lee roof" "$scratch/cornice.png" -label "A west wind loads this roof and fills the yard" "$scratch/lee.png" \
  -label "--material wet" "$scratch/accretion.png" -tile 2x -geometry +3+3 -quality 86 docs/images/wind-details.jpg

render_view east flow --width 900 --height 560 --azimuth -8 --elevation 30 --show wind
convert "$scratch/flow.png" -quality 86 docs/images/wind-flow.jpg
