#!/bin/sh
# A check for CI: segment a short clip, and fail unless something moved in it.
set -eu
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
bgseg run "$(dirname "$0")/park/input.mp4" --end 100 -o "$out/mask.mkv" --stats "$out/stats.csv" --quiet
awk -F, 'NR > 1 && $3 > 0.005 { moved++ } END { print moved + 0, "frames with motion"; exit !moved }' "$out/stats.csv"
