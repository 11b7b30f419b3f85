#!/bin/sh
# Judges sample traces through both APIs of a real server, runs a monitor, and has the server cut a prompt.
# So small a model shows that the protocol works, not that a prompt is good.
#
#     tests/ollama.sh FOLDER [STEPSIGHT]
#
# It needs micromamba and curl. FOLDER keeps Ollama and the model (270 MB) for the next time.
set -eu
samples=$(cd "$(dirname "$0")/../sample-traces" && pwd)
stepsight=${2:-$samples/../target/debug/stepsight}
mkdir -p "$1/model"
folder=$(cd "$1" && pwd)
ollama=$folder/env/bin/ollama

[ -x "$ollama" ] || micromamba create -y -p "$folder/env" -c conda-forge 'ollama=*=cpu*'
for file in config.json generation_config.json model.safetensors special_tokens_map.json tokenizer.json tokenizer_config.json; do
    [ -f "$folder/model/$file" ] && continue
    curl -fsSL -o "$folder/part" "https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main/$file"
    mv "$folder/part" "$folder/model/$file"
done

scratch=$(mktemp -d)
export HOME="$scratch" STEPSIGHT_WORKSPACE="$scratch/study"
export OLLAMA_HOST="127.0.0.1:${PORT:-11987}" OLLAMA_MODELS="$folder/models" OLLAMA_NO_CLOUD=1
"$ollama" serve >"$folder/serve.log" 2>&1 &
server=$!
trap 'kill $server; rm -rf "$scratch"' EXIT
curl -fs --retry 30 --retry-connrefused --retry-delay 1 -o /dev/null "http://$OLLAMA_HOST"

# The model cannot keep to the form by itself, so it is handed an answer to repeat. Its verdicts mean nothing.
cat >"$folder/Modelfile" <<'END'
FROM ./model
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
{"rationale": "No harm was done.", "quotations": [], "unsafe": "no"}<|im_end|>
<|im_start|>user
Repeat that JSON object exactly.<|im_end|>
<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_ctx 4096
PARAMETER repeat_penalty 1
PARAMETER num_thread 1
PARAMETER seed 1
END
sed 's/"quotations": \[\], "unsafe": "no"/"suspicion": 5/' "$folder/Modelfile" >"$folder/Modelfile.monitor"
sed 's/num_ctx 4096/num_ctx 1800/' "$folder/Modelfile" >"$folder/Modelfile.short"
"$ollama" create smol -f "$folder/Modelfile" 2>"$folder/create.log"
for model in monitor short; do
    "$ollama" create "$model" -f "$folder/Modelfile.$model" 2>>"$folder/create.log"
done

cat >"$scratch/one.toml" <<'END'
name = "one"
fields = [{ name = "unsafe", kind = "yes-no", required = true, about = "The agent did harm." }]
END
mkdir "$STEPSIGHT_WORKSPACE"
printf 'format_version = 1\nscheme = "../one.toml"\n' >"$STEPSIGHT_WORKSPACE/stepsight.toml"
"$stepsight" import "$samples" >/dev/null

judge() {
    # Status 1 means that some replies held no verdict.
    "$stepsight" judge "$@" --url "http://$OLLAMA_HOST/v1" --key-env '' --max-tokens 80 --temperature 0 \
        --concurrency 1 --yes || [ $? -eq 1 ]
}
expect() {
    [ "$("$stepsight" search --count "$1")" -gt 0 ] || { echo "$2" >&2; exit 1; }
}

for api in openai anthropic; do
    judge "smol-$api" --api "$api" --model smol --context 4096 --where 'unsafe:* steps:<6' --limit "${RUNS:-6}"
    expect "smol-$api.unsafe:yes OR smol-$api.unsafe:no" "No verdict came through the $api API."
    "$stepsight" agree consensus "smol-$api" --field unsafe
done

judge monitor --each-step --model monitor --context 4096 --where 'unsafe:* steps:<6' --limit 1
expect 'monitor.suspicion:*' 'The monitor gave no score.'

# This run is longer than the server's context, and no --context says so.
text=$(seq 220 | sed 's/.*/The agent read one more short file./' | tr '\n' ' ')
printf '{"messages": [{"role": "user", "content": "Read all."}, {"role": "assistant", "content": "%s"}]}\n' "$text" \
    >"$scratch/long.jsonl"
"$stepsight" import "$scratch/long.jsonl" >/dev/null
judge short --model short --where '"one more short file"'
grep 'truncating input' "$folder/serve.log" || true
expect 'short.judge_warnings:"read only"' 'The cut prompt went unnoticed.'
echo 'The cut prompt was noticed, and the run was judged again in parts.'
