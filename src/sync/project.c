#include "gpufind/sync/project.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/job/job.h"
#include "gpufind/sync/tool.h"

enum { KIB = 1 << 10, MIB = 1 << 20, MAX_LISTING_BYTES = 1 << 28, LARGEST_NAMED = 3 };

static struct label describe_bytes(long bytes)
{
    if (bytes >= MIB)
        return units_size(bytes / MIB);
    return bytes >= KIB ? units_label("%ldK", bytes / KIB) : units_label("%ldB", bytes);
}

struct label project_amount(long files, long bytes)
{
    return units_label("%ld file%s (%s)", files, text_plural(files), describe_bytes(bytes).text);
}

static bool has_git(const char *root, const char *folder)
{
    char *path = xformat("%s/%s/.git", root, folder);
    bool found = file_exists(path);
    free(path);
    return found;
}

static char *find_work_tree(const char *here)
{
    char *folder = xstrdup(here);
    while (*folder && !has_git(folder, "."))
        *strrchr(folder, '/') = '\0';
    if (!*folder)
        alloc_replace(&folder, NULL);
    return folder;
}

enum addition { ADDED_FILE, ADDED_FOLDER, LEFT_OUT, UNREADABLE };

/* Sockets, devices and files that git tracks but that have been deleted are left out. */
static enum addition add_path(struct project *project, const char *path, struct error *error)
{
    if (text_ends(path, "/" JOB_LOGS) || text_ends(path, "/" PROJECT_RESULTS))
        return LEFT_OUT;
    char *whole = xformat("%s/%s", project->root, path);
    struct stat status;
    int failure = lstat(whole, &status) == 0 ? 0 : errno;
    free(whole);
    if (failure != 0 && failure != ENOENT && failure != ENOTDIR) {
        error_set(error, "cannot read '%s': %s", path + 2, strerror(failure));
        return UNREADABLE;
    }
    if (failure != 0 ||
        !(S_ISREG(status.st_mode) || S_ISLNK(status.st_mode) || S_ISDIR(status.st_mode)))
        return LEFT_OUT;
    manifest_add(&project->manifest, path, &status);
    return S_ISDIR(status.st_mode) ? ADDED_FOLDER : ADDED_FILE;
}

static bool list_plain(struct project *project, const char *folder, struct strings *pending,
                       struct error *error)
{
    char *whole = xformat("%s/%s", project->root, folder);
    DIR *listing = opendir(whole);
    bool listed = listing || error_set(error, "cannot read '%s': %s", folder, strerror(errno));
    for (const struct dirent *entry; listing && listed && (entry = readdir(listing));) {
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        char *path = xformat("%s/%s", folder, entry->d_name);
        enum addition addition = add_path(project, path, error);
        if (addition == ADDED_FOLDER)
            strings_add(pending, path);
        listed = addition != UNREADABLE;
        free(path);
    }
    if (listing)
        closedir(listing);
    free(whole);
    return listed;
}

static bool ask_git(const struct project *project, const char *folder, struct buffer *names,
                    struct error *error)
{
    struct buffer script = {0};
    char *whole = xformat("%s/%s", project->root, folder);
    buffer_add(&script, "unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE\n");
    buffer_add_call(&script, "exec git -C", whole, "ls-files", "-z", "--cached", "--others",
                    "--exclude-standard", NULL);
    struct tool git;
    bool listed = tool_start(&git, script.data, -1, error) && tool_wait(&git, error) == 0 &&
                  file_read(git.output, MAX_LISTING_BYTES, names, error);
    tool_clear(&git);
    buffer_clear(&script);
    free(whole);
    return listed || error_prefix(error, "--sync needs git to list the project's files");
}

/*
 * Adds the path after its folders, from the one that ends at or after `from`. `known` is the last
 * folder that was added. A file is left out if one of its folders has become a link.
 */
static enum addition add_with_folders(struct project *project, char *path, size_t from,
                                      char **known, struct error *error)
{
    for (char *slash = path + from; (slash = strchr(slash, '/')); slash++) {
        size_t length = (size_t)(slash - path) + 1;
        if (strncmp(path, *known, length) == 0)
            continue;
        *slash = '\0';
        enum addition addition = add_path(project, path, error);
        *slash = '/';
        if (addition != ADDED_FOLDER)
            return addition == UNREADABLE ? UNREADABLE : LEFT_OUT;
        alloc_replace(known, xstrndup(path, length));
    }
    return add_path(project, path, error);
}

/* git names a submodule or a nested repository as a whole, and is asked again inside it. */
static bool list_tracked(struct project *project, const char *folder, struct strings *pending,
                         struct error *error)
{
    struct buffer names = {0};
    bool listed = ask_git(project, folder, &names, error);
    char *known = xstrdup("");
    for (size_t at = 0; listed && at < names.length; at += strlen(names.data + at) + 1) {
        char *path = xformat("%s/%s", folder, names.data + at);
        if (text_ends(path, "/"))
            path[strlen(path) - 1] = '\0';
        enum addition addition = add_with_folders(project, path, strlen(folder) + 1, &known, error);
        if (addition == ADDED_FOLDER && has_git(project->root, path))
            strings_add_once(pending, path);
        listed = addition != UNREADABLE;
        free(path);
    }
    free(known);
    buffer_clear(&names);
    return listed;
}

static bool list_files(struct project *project, struct error *error)
{
    struct strings pending = {0};
    strings_add(&pending, ".");
    bool listed = true;
    for (size_t i = 0; listed && i < pending.count && project->manifest.count <= PROJECT_MAX_FILES;
         i++)
        listed = (project->in_git || (i > 0 && has_git(project->root, pending.items[i]))
                      ? list_tracked
                      : list_plain)(project, pending.items[i], &pending, error);
    strings_free(&pending);
    manifest_sort(&project->manifest);
    for (size_t i = 0; i < project->manifest.count; i++) {
        project->files += !project->manifest.entries[i].is_folder;
        project->bytes += project->manifest.entries[i].bytes;
    }
    return listed;
}

/* A folder or file at the top of the project. */
struct share {
    const char *name;
    size_t length; /* with a folder's slash */
    long files, bytes, weight;
};

static int by_weight(const void *a, const void *b)
{
    return COMPARE(((const struct share *)b)->weight, ((const struct share *)a)->weight);
}

static char *describe_largest(const struct manifest *manifest, bool by_count)
{
    struct share *shares = NULL;
    size_t count = 0;
    for (size_t i = 0; i < manifest->count; i++) {
        const struct manifest_entry *entry = &manifest->entries[i];
        const char *name = entry->path + 2;
        size_t length = strcspn(name, "/") + (strchr(name, '/') != NULL);
        if (entry->is_folder)
            continue;
        if (count == 0 || shares[count - 1].length != length ||
            strncmp(shares[count - 1].name, name, length) != 0)
            *APPEND(shares, count) = (struct share){name, length};
        shares[count - 1].files++;
        shares[count - 1].bytes += entry->bytes;
        shares[count - 1].weight += by_count ? 1 : entry->bytes;
    }
    sort_items(shares, count, sizeof *shares, by_weight);
    struct buffer text = {0};
    for (size_t i = 0; i < MIN(count, LARGEST_NAMED); i++)
        buffer_item(&text, ", ", "'%.*s' %s", (int)MIN(shares[i].length, 80), shares[i].name,
                    by_count ? units_number(shares[i].files, " files").text
                             : describe_bytes(shares[i].bytes).text);
    free(shares);
    return buffer_detach(&text);
}

static bool check_size(const struct project *project, long max_mib, struct error *error)
{
    bool too_many = project->manifest.count > PROJECT_MAX_FILES;
    if (!too_many && project->bytes <= max_mib * MIB)
        return true;
    char *largest = describe_largest(&project->manifest, too_many);
    const char *advice = project->in_git ? "List what is not needed in .gitignore"
                                         : "Run git init and write a .gitignore";
    if (too_many)
        error_set(error, "--sync sends at most %d files. The most are in %s. %s", PROJECT_MAX_FILES,
                  largest, advice);
    else
        error_set(error,
                  "the project has %s, and --sync sends at most %s. The largest: %s. %s, or set "
                  "GPUFIND_SYNC_MAX to a larger size",
                  describe_bytes(project->bytes).text, units_size(max_mib).text, largest, advice);
    free(largest);
    return false;
}

static bool find_subfolder(struct project *project, const char *folder, struct error *error)
{
    char *real = realpath(folder, NULL);
    size_t length = strlen(project->root);
    if (text_starts(real, project->root) && (real[length] == '/' || !real[length]))
        project->subfolder = xstrdup(real + length);
    free(real);
    return project->subfolder ||
           error_set(error, "with --sync, --chdir must name a folder in '%s', and '%s' is none",
                     project->root, folder);
}

static bool check_subfolder(const struct project *project, struct error *error)
{
    char *path = xformat(".%s", project->subfolder);
    bool is_sent = !*project->subfolder || manifest_has_folder(&project->manifest, path);
    free(path);
    return is_sent || error_set(error,
                                "the job would run in '%s', of which --sync sends nothing, since "
                                "it is empty or ignored; choose another folder with --chdir",
                                project->subfolder + 1);
}

bool project_read(struct project *project, const char *folder, long max_mib, struct error *error)
{
    *project = (struct project){0};
    char *here = getcwd(NULL, 0);
    if (!here)
        return error_set(error, "the current folder is gone, so there is nothing to send");
    char *work_tree = find_work_tree(here);
    project->in_git = work_tree != NULL;
    project->root = xstrdup(text_or(work_tree, here));
    project->source = xstrdup(project->root);
    free(work_tree);
    free(here);
    return find_subfolder(project, folder, error) && list_files(project, error) &&
           check_size(project, max_mib, error) && check_subfolder(project, error);
}

bool project_freeze(struct project *project, struct error *error)
{
    struct buffer names = {0};
    for (size_t i = 0; i < project->manifest.count; i++)
        buffer_add_bytes(&names, project->manifest.entries[i].path,
                         strlen(project->manifest.entries[i].path) + 1);
    char *list = tool_scratch_file(&names, error);
    buffer_clear(&names);
    if (!list)
        return false;
    alloc_replace(&project->source, tool_scratch_path());
    struct buffer script = {0};
    buffer_add_call(&script, "set -e --", project->root, list, project->source, NULL);
    buffer_add(&script, "cd \"$1\"; mkdir \"$3\"; " TOOL_PACK "\"$2\" >\"$3.tar\"\n"
                        "tar -xpf \"$3.tar\" -C \"$3\"; rm \"$2\" \"$3.tar\"");
    struct tool tar;
    bool copied = tool_start(&tar, script.data, -1, error) && tool_wait(&tar, error) == 0;
    tool_clear(&tar);
    buffer_clear(&script);
    free(list);
    return copied || error_prefix(error, "cannot copy the project to the temporary folder");
}

void project_free(struct project *project)
{
    free(project->root);
    free(project->source);
    free(project->subfolder);
    manifest_free(&project->manifest);
    *project = (struct project){0};
}
