/* All that the firmware asks of its board. */
#ifndef BOARD_H
#define BOARD_H

void board_print(const char* text);

#endif
