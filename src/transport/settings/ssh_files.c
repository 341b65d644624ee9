#include "gpufind/transport/settings/ssh_files.h"

#include <glob.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "gpufind/base/destination.h"
#include "gpufind/base/file.h"
#include "gpufind/transport/settings/ssh_patterns.h"
#include "gpufind/transport/settings/ssh_settings.h"

#define SYSTEM_FOLDER "/etc/ssh"

enum { MAX_INCLUDE_DEPTH = 16, MAX_FILES = 4096, FILE_LIMIT = 8 << 20 };

struct reader {
    struct ssh_files *files;
    struct buffer everything;
    const char *folder; /* what a relative Include is relative to */
    int depth;
};

static void read_file(struct reader *reader, const char *path);

static void split_arguments(const char *text, struct strings *arguments)
{
    while (*(text += strspn(text, " \t")) && *text != '#') {
        struct buffer word = {0};
        for (char quote = 0; *text && (quote || !strchr(" \t", *text)); text++) {
            if (*text == quote)
                quote = 0;
            else if (!quote && strchr("\"'", *text))
                quote = *text;
            else
                buffer_add_bytes(&word, text, 1);
        }
        strings_adopt(arguments, buffer_detach(&word));
    }
}

static struct directive *add_directive(struct ssh_files *files, char *keyword)
{
    struct directive *directive = APPEND(files->directives, files->count);
    directive->keyword = text_lower(keyword);
    return directive;
}

static void include(struct reader *reader, const char *argument)
{
    char *pattern = strchr("/~", argument[0]) ? ssh_expand_home(argument)
                                              : xformat("%s/%s", reader->folder, argument);
    if (strpbrk(pattern, "~%\\"))
        reader->files->dynamic = reader->files->needs_ssh = true;
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            read_file(reader, found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
}

static void classify(struct ssh_files *files, const char *keyword, const char *rest)
{
    static const char *const algorithms[] = {"kexalgorithms", "ciphers", "macs"};
    bool match = text_equal(keyword, "match");
    bool canonical = text_equal(keyword, "canonicalizehostname") && strcasecmp(rest, "no") != 0;
    bool unusual_pattern = text_equal(keyword, "host") && strpbrk(rest, "[\\");
    if (canonical || text_has(rest, "${") ||
        (match && (strcasestr(rest, "exec") || strcasestr(rest, "localnetwork"))))
        files->dynamic = true;
    if (match || canonical || unusual_pattern || !text_made_of(keyword, TEXT_ALPHANUMERIC))
        files->needs_ssh = true;
    if (text_position(keyword, algorithms, COUNT_OF(algorithms)) >= 0)
        files->sets_algorithms = true;
    if (text_equal(keyword, "ciphers"))
        files->sets_ciphers = true;
    if (text_equal(keyword, "usekeychain") && (strcasestr(rest, "yes") || strcasestr(rest, "true")))
        files->sets_keychain = true;
}

static void read_line(struct reader *reader, const char *line)
{
    size_t length = strcspn(line, " \t=");
    if (length == 0 || line[0] == '#')
        return;
    const char *rest = line + length + strspn(line + length, " \t=");
    if (length == strlen("include") && strncasecmp(line, "include", length) == 0) {
        struct strings patterns = {0};
        split_arguments(rest, &patterns);
        classify(reader->files, "include", rest);
        for (size_t i = 0; i < patterns.count; i++)
            include(reader, patterns.items[i]);
        strings_free(&patterns);
        return;
    }
    struct directive *directive = add_directive(reader->files, xstrndup(line, length));
    split_arguments(rest, &directive->arguments);
    classify(reader->files, directive->keyword, rest);
}

static void read_file(struct reader *reader, const char *path)
{
    struct buffer content = {0};
    struct error unused;
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    if (reader->depth >= MAX_INCLUDE_DEPTH || reader->files->paths.count >= MAX_FILES ||
        !(S_ISREG(status.st_mode) || text_equal(path, "/dev/null")) ||
        !file_read(path, FILE_LIMIT, &content, &unused)) {
        reader->files->dynamic = reader->files->needs_ssh = true;
        buffer_clear(&content);
        return;
    }
    strings_add(&reader->files->paths, path);
    buffer_format(&reader->everything, "%s %o %ld\n%s\n", path, (unsigned)status.st_mode,
                  (long)status.st_uid, buffer_text(&content));
    add_directive(reader->files, xstrdup("include"));
    reader->depth++;
    char *rest = content.data;
    for (char *line; (line = text_next_line(&rest));)
        read_line(reader, text_trim(line));
    reader->depth--;
    add_directive(reader->files, xstrdup("end-include"));
    buffer_clear(&content);
}

void ssh_files_read(struct ssh_files *files, const char *path)
{
    *files = (struct ssh_files){0};
    char *own_folder = ssh_expand_home("~/.ssh");
    char *own_file = path ? xstrdup(path) : ssh_expand_home("~/.ssh/config");
    struct reader reader = {.files = files, .folder = own_folder};
    if (!text_equal(path, "none"))
        read_file(&reader, own_file);
    reader.folder = SYSTEM_FOLDER;
    if (!path)
        read_file(&reader, SYSTEM_FOLDER "/ssh_config");
    files->fingerprint = text_digest(buffer_text(&reader.everything));
    buffer_clear(&reader.everything);
    free(own_file);
    free(own_folder);
}

void ssh_files_apply(const struct ssh_files *files, const char *host, struct strings *lines)
{
    /* For each level of Include, whether the Include line itself applied to the host. */
    bool outer[MAX_INCLUDE_DEPTH + 2] = {true};
    size_t depth = 0;
    bool active = true;
    for (size_t i = 0; i < files->count; i++) {
        const struct directive *directive = &files->directives[i];
        if (text_equal(directive->keyword, "include") && depth <= MAX_INCLUDE_DEPTH) {
            outer[++depth] = active;
        } else if (text_equal(directive->keyword, "end-include") && depth > 0) {
            active = outer[depth--];
        } else if (text_equal(directive->keyword, "host")) {
            active = outer[depth] && ssh_patterns_match(&directive->arguments, host);
        } else if (active) {
            char *value = strings_join(&directive->arguments, " ");
            strings_adopt(lines, xformat("%s %s", directive->keyword, value));
            free(value);
        }
    }
}

/* The name on a Host line that differs from `host` at most in case; failing that, lower case. */
static char *other_spelling(const struct ssh_files *files, const char *host)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct strings *names = &files->directives[i].arguments;
        bool is_host_line = text_equal(files->directives[i].keyword, "host");
        for (size_t j = 0; is_host_line && j < names->count; j++)
            if (strcasecmp(names->items[j], host) == 0)
                return xstrdup(names->items[j]);
    }
    return text_lower(xstrdup(host));
}

/* Whether some Host line applies to `name` and not to `other`. */
static bool has_own_line(const struct ssh_files *files, const char *name, const char *other)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct strings *patterns = &files->directives[i].arguments;
        if (text_equal(files->directives[i].keyword, "host") &&
            ssh_patterns_match(patterns, name) && !ssh_patterns_match(patterns, other))
            return true;
    }
    return false;
}

char *ssh_files_spelling(const struct ssh_files *files, const char *host)
{
    char *other = other_spelling(files, host);
    if (!text_equal(other, host) &&
        (!has_own_line(files, other, host) || has_own_line(files, host, other)))
        alloc_replace(&other, xstrdup(host));
    return other;
}

static bool is_host_name(const char *name)
{
    struct destination destination;
    struct error unused;
    bool concrete = destination_parse(name, &destination, &unused);
    destination_free(&destination);
    return concrete;
}

static char *machine_of(const struct ssh_files *files, const char *name)
{
    struct strings lines = {0};
    ssh_files_apply(files, name, &lines);
    const char *hostname = ssh_setting(&lines, "hostname");
    char *machine = xformat("%s %s %s %s", hostname && !text_has(hostname, "%") ? hostname : name,
                            text_or(ssh_setting(&lines, "port"), ""),
                            text_or(ssh_setting(&lines, "proxyjump"), ""),
                            ssh_setting(&lines, "proxycommand") ? name : "");
    strings_free(&lines);
    return machine;
}

void ssh_files_aliases(const struct ssh_files *files, struct strings *aliases)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct strings *names = &files->directives[i].arguments;
        struct strings machines = {0};
        for (size_t j = 0; text_equal(files->directives[i].keyword, "host") && j < names->count;
             j++) {
            char *machine = machine_of(files, names->items[j]);
            if (is_host_name(names->items[j]) && !strings_contain(&machines, machine))
                strings_add_once(aliases, names->items[j]);
            strings_adopt(&machines, machine);
        }
        strings_free(&machines);
    }
}

void ssh_files_free(struct ssh_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        free(files->directives[i].keyword);
        strings_free(&files->directives[i].arguments);
    }
    free(files->directives);
    strings_free(&files->paths);
    *files = (struct ssh_files){0};
}
