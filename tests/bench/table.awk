# Prints the benchmark's table from the results, sorted by value, and then the rows.

function median(figure,    n) {
    if (figure !~ /\//)
        figure = figure "/rate"
    n = count[figure]
    return n ? (value[figure, int((n + 1) / 2)] + value[figure, int(n / 2) + 1]) / 2 : ""
}

function shown(number) {
    return number == "" ? "" : sprintf(number >= 100 ? "%.0f" : "%.2f", number)
}

# Targets hold only at full size.
function verdict(number, target,    bound) {
    if (number == "" || target == "-" || ENVIRON["SCALE"] != 1)
        return ""
    bound = substr(target, 3) + 0
    return (target ~ /^>=/ ? number >= bound : number <= bound) ? "met" : "MISSED"
}

BEGIN {
    format = "%-18s %9s %9s %7s %7s %-6s  %s\n"
    printf format, "row", "pgjobq", "against", "ratio", "target", "", "jobs a second, or as stated"
}

part == "results" {
    value[$1, ++count[$1]] = $2
}

part == "rows" {
    figure = median($2)
    against = median($3)
    ratio = figure != "" && against ? figure / against : ""
    what = $5
    for (i = 6; i <= NF; i++)
        what = what " " $i
    if ($3 != "-")
        what = what " [" $3 "]"
    printf format, $1, shown(figure), shown(against), shown(ratio), $4 == "-" ? "" : $4,
           verdict($3 == "-" ? figure : ratio, $4), what
}
