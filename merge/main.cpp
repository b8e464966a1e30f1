#include "merge/cli/command.hpp"

int main(int argc, char** argv) { return mpitap::run_command_line(argc, argv); }
