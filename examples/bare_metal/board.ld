/* The memory of Arm's MPS2 board with a Cortex-M4 (AN386). The program is held to 64 KiB of its RAM. */
MEMORY {
  CODE (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}
ENTRY(reset)

SECTIONS {
  .text : {
    LONG(stack_top)
    KEEP(*(.handlers))
    *(.text .text.* .rodata .rodata.*)
  } > CODE
  .ARM.exidx : { *(.ARM.exidx*) } > CODE

  /* At the bottom of RAM, so that an overflow faults and spoils no data. */
  .stack (NOLOAD) : {
    . += 16K;
    stack_top = .;
  } > RAM

  .bss (NOLOAD) : {
    bss_first = .;
    *(.bss .bss.*)
    bss_last = .;
  } > RAM

  .data : { *(.data .data.* .init_array*) } > RAM
  ASSERT(SIZEOF(.data) == 0, "The start-up code sets variables to zero, and to nothing else.")
}
