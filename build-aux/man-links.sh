#!/bin/sh
# Prints "PAGE manSECTION/LINK" for each further name in the NAME section of each Markdown page.
#
# Usage: man-links.sh NAME.SECTION.md...
set -eu

for source; do
    page=$(basename "$source" .md)
    section=${page##*.}
    sed -n '/^# NAME/,/^# [^N]/{/^#/!p}' "$source" | tr '\n,' '  ' | tr -d '`*\134' |
        sed 's/ - .*/ /' | tr -s ' ' '\n' | while read -r name; do
        case $name in
        "${page%.*}") ;;
        pgjobq* | PGJOBQ*) echo "$page man$section/$name.$section" ;;
        esac
    done
done
