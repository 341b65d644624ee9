#include "gpufind/source/slurm/gres.h"
#include "gpufind/source/slurm/output.h"

#include "support.h"

static struct host *read_cluster(const char *text, const char *partitions)
{
    struct sections output = {0};
    sections_add(&output, "partitions", partitions, strlen(partitions));
    sections_add(&output, "partitions-status", "0", 1);
    sections_add(&output, "groups", "me,lab\n", strlen("me,lab\n"));
    sections_add(&output, "nodes", text, strlen(text));
    sections_add(&output, "nodes-status", "0", 1);
    struct host *host = host_new();
    host->name = xstrdup("campus");
    slurm_read(&output,
               &(struct slurm_options){
                   .stamp = "stamp", .login = "me", .partitions = &(struct strings){0}},
               host);
    judge_host(host);
    sections_free(&output);
    return host;
}

/* A letter for each GPU's state: free, busy, x for unavailable, ? for unknown. */
static char *states_of(const char *keys)
{
    char *text =
        xformat("NodeName=n %s CPUAlloc=1 CPUTot=8 RealMemory=100 AllocMem=10 State=MIXED\n", keys);
    struct host *host = read_cluster(text, "");
    const struct node *node = &host->cluster->nodes[0];
    struct buffer states = {0};
    for (size_t i = 0; i < node->gpu_count; i++)
        buffer_format(&states, "%c", "?!xmbcf"[node->gpus[i].state]);
    host_free(host);
    free(text);
    return buffer_detach(&states);
}

TEST(allocation_is_read_in_every_spelling)
{
    static const char *const cases[][2] = {
        {"Gres=gpu:a100:4(S:0,1) GresUsed=gpu:a100:2(IDX:1,3)", "fbfb"},
        {"Gres=gpu:2080:2 GresUsed=gpu:2080:1(IDX:1)", "fb"},
        {"Gres=gpu:2 GresUsed=gpu:(null):1(IDX:0),mps:0", "bf"},
        {"Gres=gpu:a:2,gpu:b:2 CfgTRES=gres/gpu=4,gres/gpu:b=2 AllocTRES=gres/gpu=1,gres/gpu:b=1",
         "ffbf"},
        {"CfgTRES=gres/gpu=2,gres/gpumem=80G AllocTRES=cpu=1,gres/gpumem=40G", "ff"},
        {"Gres=gpu:2 CfgTRES=cpu=8 AllocTRES=cpu=1", "??"},
        {"Gres=gpu:3,shard:12 GresUsed=gpu:0,shard:a:3(2/4,1/4,0/4)", "bbf"},
        {"Gres=gpu:3,shard:12 GresUsed=gpu:0,shard:2", "b?f"},
        {"Gres=gpu:2,mps:200 GresUsed=gpu:0,mps:(null):50(IDX:1)", "fb"},
        {"Gres=gpu:2,mps:200 CfgTRES=gres/gpu=2 AllocTRES=cpu=1", "??"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_owned_equal(states_of(cases[i][0]), cases[i][1]);
    assert_int_equal(slurm_gres_count_gpus("gpu(IDX:0,2-3,5)"), 4);
    assert_int_equal(slurm_gres_count_gpus("gres/gpu:8"), 8);
}

TEST(only_a_schedulable_node_has_free_gpus)
{
    static const char *const cases[][2] = {
        {"State=IDLE+CLOUD+POWERED_DOWN", "f"},
        {"State=IDLE*", "x"},
        {"State=MIXED+NOT_RESPONDING", "x"},
        {"State=IDLE+RESERVED", "x"},
        {"State=SOMETHING_NEW", "x"},
        {"Owner=other(7)", "x"},
        {"CPUEfctv=1", "x"},
        {"MCS_label=lab", "x"},
        {"CoreSpecCount=7", "x"},
        {"MemSpecLimit=90", "x"},
        {"AllocMem=0", "f"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *keys = xformat("Gres=gpu:1 GresUsed=gpu:0 %s", cases[i][0]);
        assert_owned_equal(states_of(keys), cases[i][1]);
        free(keys);
    }
}

TEST(a_partition_that_is_closed_to_me_has_nothing_free)
{
    static const char *const keys[] = {"AllowGroups=other,lab", "AllowGroups=other", "RootOnly=YES",
                                       "ReqResv=YES"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        char *partition = xformat("PartitionName=p %s State=UP", keys[i]);
        struct host *host = read_cluster(
            "NodeName=a CPUAlloc=0 CPUTot=8 State=IDLE Gres=gpu:1 Partitions=p", partition);
        assert_int_equal(host->free_gpus, i == 0);
        host_free(host);
        free(partition);
    }
}

TEST(a_list_that_ends_inside_a_node_is_an_error)
{
    struct host *host =
        read_cluster("NodeName=a CPUAlloc=0 CPUTot=8 State=IDLE\nNodeName=b CPUAlloc=0 CPUT", "");
    assert_int_equal(host->status, HOST_ERROR);
    assert_null(host->cluster);
    host_free(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocation_is_read_in_every_spelling),
        cmocka_unit_test(only_a_schedulable_node_has_free_gpus),
        cmocka_unit_test(a_partition_that_is_closed_to_me_has_nothing_free),
        cmocka_unit_test(a_list_that_ends_inside_a_node_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
