#include "app/commands/command.h"

#include <iostream>

int main(int argc, char** argv) { return hw::runCommandLine({argv + 1, argv + argc}, {std::cout, std::cerr, nullptr}); }
