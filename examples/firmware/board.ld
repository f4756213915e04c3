/* Arm's MPS2 board, of whose RAM only RAM_BYTES are used. */
ENTRY(reset)

SECTIONS
{
    .text 0 : { LONG(0x20000000 + RAM_BYTES) KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .data 0x20000000 : { *(.data*) }
    .bss (NOLOAD) : { bss_begin = .; *(.bss*) bss_end = .; }
    ASSERT(SIZEOF(.data) == 0, "the start-up code copies no initial values")
    ASSERT(bss_end + STACK_BYTES <= 0x20000000 + RAM_BYTES, "no room is left for the stack")
}
