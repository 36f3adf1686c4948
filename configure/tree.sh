#!/usr/bin/env bash
# Usage: tree.sh dist|distclean. Both tell products from sources by .gitignore, and need neither git nor Base.
set -euo pipefail
cd "$(dirname "$0")/.."

# Sets `ignored` to a test for find that matches the patterns on the input.
read_patterns() {
    ignored=(-false)
    while read -r pattern; do
        case $pattern in
            '' | '#'*) continue ;;
            /*) ignored+=(-o -path ".${pattern%/}") ;;
            *) ignored+=(-o -name "${pattern%/}") ;;
        esac
        [[ $pattern != */ ]] || ignored+=(-type d)
    done
}

sources() {
    if [ -e .git ]; then
        git ls-files -z
    else
        read_patterns <.gitignore
        find . \( "${ignored[@]}" \) -prune -o ! -type d -printf '%P\0'
    fi
}

# The same sources give the same bytes, also when they came from an archive.
dist() {
    local name time
    name=rtloop-$(sed -n 's/^version = "\(.*\)"/\1/p' tools/pyproject.toml)
    if [ -e .git ]; then time=$(git log -1 --format=%ct); else time=$(stat -c %Y LICENSE); fi
    sources | LC_ALL=C sort -z | tar --create --null --files-from=- --transform="s|^|$name/|S" --format=gnu \
        --mtime="@$time" --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX | gzip -n >"$name.tar.gz" ||
        { rm -f "$name.tar.gz"; exit 1; }
    echo "Made $name.tar.gz"
}

distclean() {
    read_patterns < <(sed '/^# Kept/,$d' .gitignore)
    find . -name .git -prune -o \( "${ignored[@]}" \) -prune -exec rm -rf {} +
}

"$1"
