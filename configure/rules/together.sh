#!/usr/bin/env bash
# Usage: together.sh OBJECT "SOURCES" COMPILER...
# Compiles the sources as one file. Any that an error points to, as when two have a private name in common, go alone.
set -euo pipefail
object=$1
read -ra sources <<<"$2"
shift 2
work=${object%.o}.parts
rm -rf "$work" && mkdir "$work"

compile() { "${compiler[@]}" -MMD -MP -MT "$object" -c "$1" -o "$work/$(basename "$1" .cpp).o"; }
compiler=("$@")

while ((${#sources[@]})); do
    printf '#include "%s"\n' "${sources[@]}" >"$work/all.cpp"
    LC_ALL=C compile "$work/all.cpp" 2>"$work/errors" && break
    rest=()
    for source in "${sources[@]}"; do
        if grep -qE "/$(basename "$source"):[0-9:]+ error" "$work/errors"; then compile "$source"; else rest+=("$source"); fi
    done
    if ((${#rest[@]} == ${#sources[@]})); then
        compile "${rest[-1]}"
        unset 'rest[-1]'
    fi
    sources=("${rest[@]}")
    rm -f "$work/all.d"
done

cat "$work"/*.d | sed "s|$work/all.cpp||" >"${object%.o}.d"
"$@" -fno-sanitize=all -nostdlib -r -o "$object" "$work"/*.o
rm -r "$work"
