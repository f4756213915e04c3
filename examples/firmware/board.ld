/* Arm's MPS2 board, of whose RAM only RAM_BYTES are used. Its PSRAM stands for external RAM. */
ENTRY(reset)

SECTIONS
{
    .text 0 : { LONG(0x20000000 + RAM_BYTES) KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    data_image = .;
    .data 0x20000000 : AT(data_image) { data_begin = .; *(.data*) data_end = .; }
    .bss (NOLOAD) : { bss_begin = .; *(.bss*) bss_end = .; }
    .fast (NOLOAD) : { *(.fast) }
    ram_end = .;
    .external 0x21000000 (NOLOAD) : { *(.external) }
    ASSERT(ram_end + STACK_BYTES <= 0x20000000 + RAM_BYTES, "no room is left for the stack")
}
