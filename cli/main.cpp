#include "command_line.h"

int main(int argc, char** argv) { return tideflow::cli::run({argv + 1, argv + argc}); }
