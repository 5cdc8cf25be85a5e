#!/bin/sh
# Prints C that holds files: an array TABLE of struct STRUCT {name, text, size}, which HEADER
# declares. It is sorted by base name and ends in a NULL name. Each text ends in a NUL, which its
# size does not count.
#
# Usage: embed.sh HEADER STRUCT TABLE [FILE...]
set -eu

header=$1 struct=$2 table=$3
shift 3

echo "#include \"$header\""
n=0
for file; do
    n=$((n + 1))
    bytes=$(od -An -v -tx1 "$file")
    echo "static const char ${table}_${n}[] = {"
    echo "$bytes" | sed "s/ \(..\)/'\\\\x\1',/g"
    echo "0};"
done

echo "const struct $struct ${table}[] = {"
n=0
for file; do
    n=$((n + 1))
    echo "{\"${file##*/}\", ${table}_$n, sizeof ${table}_$n - 1},"
done | LC_ALL=C sort
echo "{NULL, NULL, 0}};"
