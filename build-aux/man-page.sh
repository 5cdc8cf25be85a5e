#!/bin/sh
# Prints the man page for a Markdown file.
#
# Usage: man-page.sh NAME.SECTION.md RELEASE
set -eu
page=$(basename "$1" .md)

# Flags, quotes and names_with_underscores must come out as they were written.
roff=$(lowdown -s -Tman --out-no-smarty --nroff-nolinks --parse-no-intraemph --parse-no-super \
    --parse-no-metadata --parse-no-autolink -M title="${page%.*}" -M section="${page##*.}" \
    -M source="$2" -M volume='pgjobq manual' "$1")

# Names are not hyphenated, dashes can be pasted, and a table's last column takes the spare width.
printf '%s\n' "'\\\" t" "$roff" | sed '
    /^\.TH/a .nr HY 0\n.nh\n.ad l
    /^\.TE/a .sp
    /^\.TS/,/^[lrc ]*\.$/{
        s/ expand / /
        s/\([lrc]\)\.$/\1x./
    }
    /^\./!s/-/\\-/g'
