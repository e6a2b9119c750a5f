#!/bin/sh
# Run several methods over a data set, and print each one's scores: score_data_set.sh DATA RESULTS [METHOD...]
# A second call does only what is missing.
set -eu
data=$1 results=$2
shift 2
[ $# -gt 0 ] || set -- afabs-choquet mog2
for method in "$@"; do
    echo "== $method"
    bgseg batch --method "$method" -o "$results/$method" -- "$data"
done
