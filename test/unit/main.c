#include "suites.h"

#include <unistd.h>

struct mlpeek_reader own_memory(int threads)
{
    return (struct mlpeek_reader){.pid = getpid(), .threads = threads};
}

struct mlpeek_tensor vector_of(enum ggml_type type, const void *data, int64_t count)
{
    struct oracle oracle = oracle_for(type);
    return (struct mlpeek_tensor){
        .format = oracle.format,
        .grid = oracle.grid,
        .address = (uintptr_t)data,
        .rank = 1,
        .axes = {{.step = 1, .count = count, .stride = oracle.format->block_bytes}},
    };
}

bool use_isa(int index)
{
    return mlpeek_isa_name(index) && mlpeek_isa_select(mlpeek_isa_name(index));
}

int main(void)
{
    static const struct {
        const char *name;
        void (*add)(TCase *tests);
    } parts[] = {
        {"codec", add_codec_tests}, {"trees", add_trees_tests},   {"walk", add_walk_tests},
        {"stats", add_stats_tests}, {"memory", add_memory_tests}, {"compare", add_compare_tests},
    };
    Suite *suite = suite_create("libmlpeek");
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) {
        TCase *tests = tcase_create(parts[i].name);
        tcase_set_timeout(tests, 300);
        parts[i].add(tests);
        suite_add_tcase(suite, tests);
    }
    printf("Instruction sets up to %s\n", mlpeek_isa());
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
