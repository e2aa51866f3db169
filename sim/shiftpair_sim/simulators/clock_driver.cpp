// Runs the clock of a bench that needs nothing else, until it finishes.
#include "Vharness.h"

int main(int count, char** arguments) {
    VerilatedContext context;
    context.commandArgs(count, arguments);
    Vharness top(&context);
    for (bool level = false; !context.gotFinish(); level = !level) {
        top.clk = level;
        top.eval();
    }
    top.final();
}
