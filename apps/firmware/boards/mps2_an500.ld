/* The stack comes first in RAM, so that an overflow leaves RAM and damages no data. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}
ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .stack (NOLOAD) : { . += 24K; stack_top = .; } > RAM
  .data : { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
  data_source = LOADADDR(.data);
  .bss (NOLOAD) : { zeros_start = .; *(.bss*) *(COMMON) zeros_end = .; } > RAM
}
