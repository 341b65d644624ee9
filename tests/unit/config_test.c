#include <unistd.h>

#include "gpufind/base/file.h"
#include "gpufind/config/load.h"
#include "gpufind/config/parse.h"

#include "support.h"

static const char clean_file[] =
    "timeout = 2s\n[high]\na[1-2]\n::1\n[low]\nb\n[lab]\npriority = low\ntimeout = 9s\nu@c:22\n";
static const char clean_result[] = "a1/high/2 a2/high/2 ::1/high/2 b/low/2 u@c:22/low/9";

static char *describe(const char *bytes, size_t length, const struct selection *selection)
{
    struct config config;
    struct error error;
    struct buffer text = {0};
    config_init(&config);
    config.path = xstrdup("f");
    bool valid = config_parse(&config, "f", bytes, length, &error) &&
                 config_select(&config, selection, &error);
    for (size_t i = 0; valid && i < config.target_count; i++) {
        const struct settings *settings = &config.targets[i].group->settings;
        buffer_item(&text, " ", "%s/%s/%g", config.targets[i].name,
                    priority_names[settings->priority], settings->timeout);
    }
    config_free(&config);
    return valid ? buffer_detach(&text) : xstrdup(error.text);
}

static char *parse(const char *text)
{
    return describe(text, strlen(text), &(struct selection){0});
}

TEST(a_file_as_people_save_it_gives_the_clean_result)
{
    assert_owned_equal(parse(clean_file), clean_result);
    assert_owned_equal(
        parse("\xef\xbb\xbfTimeOut\t=\t2S # slow\r\n[ HIGH ] ; first\r\n\ta1, "
              "a2\xc2\xa0::1#x\r\n[Low]\rb A1\r\n[lab]\r\nPriority=\"LOW\"\r\ntimeout=9\r\nu@c:22"),
        clean_result);
}

TEST(utf16_is_read_in_both_orders_with_and_without_a_mark)
{
    for (size_t form = 0; form < 4; form++) {
        size_t big = form % 2;
        char wide[2 * sizeof clean_file] = {(char)(big ? 0xfe : 0xff), (char)(big ? 0xff : 0xfe)};
        for (size_t i = 0; clean_file[i]; i++)
            wide[2 + 2 * i + big] = clean_file[i];
        size_t skipped = form / 2 * 2;
        assert_owned_equal(describe(wide + skipped, sizeof wide - skipped, &(struct selection){0}),
                           clean_result);
    }
}

TEST(mistakes_get_their_line_and_cause)
{
    static const char *const cases[][2] = {
        {"a\ntimout = 4", "f:2: unknown key 'timout'; did you mean 'timeout'?"},
        {"timeout = soon", "f:1: timeout: 'soon' is not a time"},
        {"timeout 10s", "f:1: a setting needs '='; write timeout = 10s"},
        {"\n\n[high", "f:3: the section needs a closing ]"},
        {"[high] a", "f:1: a section stands alone"},
        {"g[3-1]", "reversed"},
        {"-oProxyCommand", "is not a host"},
        {"a[1-6000]\nb[1-6000]", "f:2: that makes more than 10000 hosts"},
        {"version = 2\na", "upgrade gpufind"},
        {"ignore = (\na", "not a regular expression"},
        {"ignore = Xorg|\na", "matches every process"},
        {"a\n[slurm c]\npartitions = x", "f:2: [slurm c] needs its login node"},
        {"[slurm c]\nlogin = l\nnode1", "f:3: a cluster's nodes are discovered"},
        {"login = l", "belongs in a [slurm NAME] section"},
        {"# nothing", "lists no hosts"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *message = parse(cases[i][0]);
        assert_has(message, cases[i][1]);
        free(message);
    }
}

TEST(a_cluster_is_low_and_keeps_its_own_timeout)
{
    assert_owned_equal(parse("timeout = 2\n[Slurm  Campus]\nlogin = l"), "campus/low/30");
}

TEST(the_labs_file_supplies_only_the_claim_keys_that_mine_lacks)
{
    static const char mine[] = "max-claim-gpus = 2\na";
    char path[] = "/tmp/gpufind-test.XXXXXX";
    struct config config;
    struct error error;
    close(mkstemp(path));
    assert_true(
        file_replace(path, "max-claim-gpus = 8\nmax-claim-time = 1h\ntimeout = 9\nother", &error));
    config_init(&config);
    config.path = xstrdup("f");
    assert_true(config_parse(&config, "f", mine, strlen(mine), &error) &&
                config_add_lab_rules(&config, path, &error));
    assert_true(config_select(&config, &(struct selection){0}, &error));
    const struct settings *settings = &config.targets[0].group->settings;
    assert_int_equal(config.target_count, 1);
    assert_int_equal(settings->rules.max_claim_gpus, 2);
    assert_int_equal(settings->rules.max_claim_seconds, 3600);
    assert_int_equal(settings->timeout, 4);
    config_free(&config);
    unlink(path);
}

TEST(named_hosts_keep_their_settings)
{
    struct selection selection = {0};
    strings_add(&selection.hosts, "u@c:22,new,a[1-2]");
    strings_add(&selection.excluded, "a2");
    assert_owned_equal(describe(clean_file, strlen(clean_file), &selection),
                       "a1/high/2 u@c:22/low/9 new/high/2");
    selection_free(&selection);
}

TEST(a_host_is_in_every_group_that_lists_it)
{
    static const char file[] = "[low]\na b\n[mine]\nb c\n";
    struct selection selection = {0};
    strings_add(&selection.groups, "Mine");
    assert_owned_equal(describe(file, strlen(file), &selection), "b/low/4 c/high/4");
    selection_free(&selection);
}

TEST(a_damaged_file_gives_hosts_or_a_located_error)
{
    for (int round = 0; round < PROPERTY_ROUNDS; round++) {
        char damaged[sizeof clean_file];
        memcpy(damaged, clean_file, sizeof damaged);
        for (long changes = pick(1, 3); changes > 0; changes--)
            damaged[pick(0, sizeof damaged - 2)] = (char)pick(0, 255);
        char *result = describe(damaged, sizeof damaged - 1, &(struct selection){0});
        assert_true(text_starts(result, "f:") ||
                    text_made_of(result, TEXT_ALPHANUMERIC " /.:@_+-%[]"));
        free(result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_as_people_save_it_gives_the_clean_result),
        cmocka_unit_test(utf16_is_read_in_both_orders_with_and_without_a_mark),
        cmocka_unit_test(mistakes_get_their_line_and_cause),
        cmocka_unit_test(a_cluster_is_low_and_keeps_its_own_timeout),
        cmocka_unit_test(the_labs_file_supplies_only_the_claim_keys_that_mine_lacks),
        cmocka_unit_test(named_hosts_keep_their_settings),
        cmocka_unit_test(a_host_is_in_every_group_that_lists_it),
        cmocka_unit_test(a_damaged_file_gives_hosts_or_a_located_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
