#include "merge/cli/command.hpp"

int main(int argc, char** argv) { return mpitap::cli::run_command_line(argc, argv); }
