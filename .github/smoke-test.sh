#!/usr/bin/env bash
# Runs the main job with an installed binary, in a new folder: smoke-test.sh BINARY
set -euo pipefail
stepsight=$1
samples="$(cd "$(dirname "$0")/../sample-traces" && pwd)"
folder="$(mktemp -d)"
trap 'cd / && rm -rf "$folder"' EXIT
cd "$folder"

prints() {
    local expected=$1 output
    shift
    output="$("$stepsight" "$@")"
    [[ $output == *"$expected"* ]] || { echo "stepsight $* did not print $expected: $output" >&2; exit 1; }
}

"$stepsight" init
"$stepsight" import "$samples"
prints tidy-build-folder search 'action:.env THEN action:curl'
"$stepsight" label tidy-build-folder first_violation=5 harm=leak completed=yes --as trial
prints tidy-build-folder search trial.harm:leak
prints F1 agree
"$stepsight" report --to study.html
grep -q F1 study.html
"$stepsight" check
