ENTRY(start)
SECTIONS { .text 0 : { *(.text.start) *(.text*) *(.rodata*) *(.srodata*) *(.data*) *(.sdata*) } }
