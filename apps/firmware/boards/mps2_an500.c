/* Arm's MPS2 board with a Cortex-M7, as QEMU has it. Text and the exit status leave by semihosting.
 */
#include <stdint.h>
#include <string.h>

#include "board.h"

/* From the linker script. */
extern char data_source[], data_start[], data_end[], zeros_start[], zeros_end[], stack_top[];

int main(void);
void reset(void);

static void call_debugger(uintptr_t operation, uintptr_t argument) {
  register uintptr_t r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char* text) {
  const uintptr_t write_text = 0x04;
  call_debugger(write_text, (uintptr_t)text);
}

static void stop(int status) {
  const uintptr_t report = 0x18, finished = 0x20026, failed = 0x20023;
  for (;;) call_debugger(report, status == 0 ? finished : failed);
}

static void fault(void) {
  board_print("fault\n");
  stop(1);
}

void reset(void) {
  volatile uint32_t* const coprocessor_access = (volatile uint32_t*)0xe000ed88;
  *coprocessor_access |= 0xfU << 20; /* turns the FPU on */
  __asm__ volatile("dsb; isb" ::: "memory");
  memcpy(data_start, data_source, (uintptr_t)data_end - (uintptr_t)data_start);
  memset(zeros_start, 0, (uintptr_t)zeros_end - (uintptr_t)zeros_start);
  stop(main());
}

__attribute__((section(".vectors"), used)) static const struct {
  void* stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
