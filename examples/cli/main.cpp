#include "arguments.hpp"

int main(int argc, char** argv) { return cli::run(argc, argv, cli::generate); }
