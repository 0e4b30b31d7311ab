# Reads the log of `qemu-aarch64 -d in_asm`, which lists each block of code that ran. For each block that is a
# loop with 16-byte loads, prints its NEON arithmetic on `lanes` (2d or 4s), and whether it stores 16 bytes.
/^IN:/ { start = ""; loads = stores = multiplies = adds = 0 }
!/^0x/ { next }
start == "" { start = $1; gsub(/^0x0*|:/, "", start) }
$3 ~ /^ld/ && $4 ~ /^(q|\{v)/ { loads = 1 }
$3 ~ /^st/ && $4 ~ /^(q|\{v)/ { stores = 1 }
$3 ~ /^f(mul|mla)$/ && $4 ~ "\\." lanes { multiplies = 1 }
$3 ~ /^f(add|mla)$/ && $4 ~ "\\." lanes { adds = 1 }
loads && $NF == "#0x" start { print "load" (multiplies ? " multiply" : "") (adds ? " add" : "") (stores ? " store" : "") }
