#include "gpufind/sync/store.h"

#include <string.h>
#include <unistd.h>

#include "gpufind/base/destination.h"
#include "gpufind/base/file.h"
#include "gpufind/base/state_file.h"

enum { MAX_NAME_LENGTH = 40, ID_FILE_VERSION = 1 };

char *store_project_name(const char *root)
{
    const char *last = text_or(strrchr(root, '/') + 1, "project");
    char *name = xstrndup(last, MAX_NAME_LENGTH);
    for (char *at = name; *(at += strspn(at, TEXT_ALPHANUMERIC "._-"));)
        *at = '_';
    if (!strchr(TEXT_ALPHANUMERIC, name[0]))
        name[0] = '_';
    return name;
}

/*
 * The id is the hostname at the first sync, so it also leads to the folders that release 0.2.0
 * named by hostname. A file of a later version is left as it is.
 */
static char *machine_id(void)
{
    char *path = file_user_path("XDG_STATE_HOME", ".local/state", "machine-id");
    struct machine_name own = destination_own_name();
    if (access(path, F_OK) != 0)
        state_file_write(path, ID_FILE_VERSION, json_pack("{ss}", "id", own.text),
                         &(struct error){0});
    json_t *stored = state_file_read(path, ID_FILE_VERSION);
    char *id = xstrdup(text_or(json_string_value(json_object_get(stored, "id")), own.text));
    json_decref(stored);
    free(path);
    return id;
}

char *store_project_folder(const char *root)
{
    char *id = machine_id();
    char *origin = xformat("%s:%s", id, root);
    char *name = store_project_name(root);
    char *folder = xformat(STORE_FOLDER "/%s-%.8s", name, text_digest(origin).text);
    free(name);
    free(origin);
    free(id);
    return folder;
}
