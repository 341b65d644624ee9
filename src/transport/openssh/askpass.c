#include "gpufind/transport/openssh/askpass.h"

#include <sys/stat.h>
#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/transport/child.h"

extern const char embedded_askpass_sh[];

static pthread_once_t program_once = PTHREAD_ONCE_INIT;
static char *program;

static void write_program(void)
{
    if (!child_folder())
        return;
    struct error unused;
    char *script =
        xformat("#!/bin/sh\n%sanswer_prompt \"$1\" '" ASKPASS_MESSAGE "'\n", embedded_askpass_sh);
    program = xformat("%s/askpass", child_folder());
    if (!file_replace(program, script, &unused) || chmod(program, 0700) != 0 ||
        access(program, X_OK) != 0)
        alloc_replace(&program, NULL);
    free(script);
}

const char *askpass_program(void)
{
    pthread_once(&program_once, write_program);
    /* A cleaner of temporary files may have removed the program from under a long call. */
    return program && access(program, X_OK) == 0 ? program : NULL;
}
