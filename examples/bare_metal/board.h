// What passes between the board and the program.
#pragma once

/// The board calls this once it has started, and reports whether it succeeded.
bool run_program();

/// Writes to the console of the debugger or emulator.
void print(const char* text);
