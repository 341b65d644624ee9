#include <stddef.h>

#include "gpufind/cli/program.h"

int main(int argc, char **argv)
{
    return program_run(argc, argv, NULL);
}
