# Reads node0's upward wires from a VCD as an SPI slave in mode 3 would. It prints each transfer's
# bytes, and then the shortest of each interval that docs/link.md bounds.

function least(name, ns) { if (!(name in shortest) || ns < shortest[name]) shortest[name] = ns }

/^\$var/ && sub(/^node0_/, "", $5) { wire[$4] = $5 }
/^#/ { now = substr($0, 2) }
/^[01]w/ && substr($0, 2) in wire {
    name = wire[substr($0, 2)]; level = substr($0, 1, 1) + 0
    if (name in levels && levels[name] == level) next
    levels[name] = level
    if (name == "cs" && !level) {
        if (!levels["sclk"]) print "SCLK was low as CS fell"
        if (deselected) least("deselected", now - deselected)
        selected = now; rose = bits = byte = 0; line = ""
    } else if (name == "cs") {
        if (selected) print line (bits % 8 ? " and stray bits" : "")
        deselected = now; selected = 0
    } else if (name == "sclk" && selected && !level) {
        if (!bits) least("lead", now - selected)
        else least("high", now - rose)
        fell = now
    } else if (name == "sclk" && selected) {
        if (rose) least(line ~ /^00/ ? "down" : "up", now - rose)
        least("low", now - fell)
        rose = now; byte = byte * 2 + levels["mosi"]
        if (++bits % 8 == 0) { line = line sprintf("%02x", byte); byte = 0 }
    }
}
END { for (name in shortest) print name "=" shortest[name] }
