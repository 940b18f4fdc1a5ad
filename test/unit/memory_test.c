/* Readers, progress, the word search and file indexes. */
#include "suites.h"

#include <gguf.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, MAPPED = 8 << 20, HOLE = 5 << 20 };

static void read_as_zeros(void *context, uint64_t address, void *buffer, size_t size, bool *done)
{
    (void)address;
    ck_assert(pthread_equal(pthread_self(), *(pthread_t *)context));
    memset(buffer, 0, size);
    *done = true;
}

START_TEST(a_protected_page_is_left_to_the_debugger_on_its_own_thread)
{
    char *memory = mmap(NULL, MAPPED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_int_eq(mprotect(memory + HOLE, PAGE, PROT_NONE), 0);
    struct mlpeek_tensor tensor = vector_of(GGML_TYPE_F32, memory, MAPPED / 4);
    struct mlpeek_reader reader = own_memory(4);
    struct mlpeek_stats stats;
    struct mlpeek_error error = mlpeek_tensor_stats(&tensor, &reader, &stats);
    ck_assert(error.code == MLPEEK_UNREADABLE && error.detail == (uintptr_t)memory + HOLE);

    pthread_t self = pthread_self();
    reader.read = read_as_zeros;
    reader.context = &self;
    ASSERT_OK(mlpeek_tensor_stats(&tensor, &reader, &stats));
    ck_assert_int_eq(stats.zeros, MAPPED / 4);
}
END_TEST

START_TEST(extents_join_up_and_a_gap_between_them_is_unreadable)
{
    int fd = memfd_create("core", 0);
    ck_assert_int_eq(write(fd, "abcdefgh", 8), 8);
    const struct mlpeek_extent extents[] = {{100, 2, 6, fd}, {102, 3, 0, fd}, {106, 9, 4, fd}};
    const struct mlpeek_reader reader = {.extents = extents, .extent_count = 3};
    char text[8] = "";
    ASSERT_OK(mlpeek_read(&reader, 101, 4, text));
    ck_assert_str_eq(text, "habc");
    ck_assert_uint_eq(mlpeek_read(&reader, 103, 4, text).detail, 105);
    ck_assert_uint_eq(mlpeek_read(&reader, 106, 5, text).detail, 110); /* past the file's end */
    close(fd);
}
END_TEST

static void allow_three_reports(void *context, double fraction, bool *go_on)
{
    ck_assert(fraction > 0 && fraction < 1);
    *go_on = ++*(int *)context < 3;
}

START_TEST(progress_can_cancel_endless_work)
{
    static float row[4096];
    struct mlpeek_tensor tensor = vector_of(GGML_TYPE_F32, row, 4096);
    tensor.axes[tensor.rank++] = (struct mlpeek_axis){0, 1, 1 << 28, 0};
    int reports = 0;
    struct mlpeek_reader reader = own_memory(_i);
    reader.progress = allow_three_reports;
    reader.context = &reports;
    struct mlpeek_stats stats;
    ck_assert_int_eq(mlpeek_tensor_stats(&tensor, &reader, &stats).code, MLPEEK_CANCELLED);
    ck_assert_int_eq(reports, 3);
}
END_TEST

static void add_address(void *context, uint64_t address)
{
    *(uint64_t *)context += address;
}

START_TEST(a_pattern_is_found_once_wherever_it_lies)
{
    static uint64_t words[100000];
    const size_t places[] = {0, 32767, 65535, 99997};
    uint64_t expected = 0;
    for (size_t i = 0; i < 4; i++) {
        words[places[i]] = 1000;
        words[places[i] + 2] = 1003;
        expected += (uintptr_t)&words[places[i]];
    }
    words[500] = 1000;
    words[502] = 1005;
    const struct mlpeek_word_rule rules[] = {{0, -1, 1000, 1000, 0}, {2, 0, 1, 4, 0}};
    uint64_t found = 0;
    struct mlpeek_reader reader = own_memory(1);
    reader.context = &found;
    ASSERT_OK(mlpeek_search_words(&reader, (uintptr_t)words, sizeof words, rules, 2, add_address));
    ck_assert_uint_eq(found, expected);
}
END_TEST

static struct mlpeek_gguf_entry last_entry;

static void keep_entry(const struct mlpeek_gguf_entry *entry)
{
    last_entry = *entry;
}

START_TEST(a_gguf_index_agrees_with_ggml_and_a_cut_one_is_refused)
{
    struct ggml_context *context = new_context(1 << 16, false);
    struct gguf_context *file = gguf_init_empty();
    gguf_set_arr_str(file, "words", (const char *[]){"a", "bc"}, 2);
    gguf_set_val_f64(file, "number", 1);
    gguf_add_tensor(file, ggml_set_name(ggml_new_tensor_1d(context, GGML_TYPE_F32, 3), "first"));
    gguf_add_tensor(file,
                    ggml_set_name(ggml_new_tensor_2d(context, GGML_TYPE_Q4_0, 32, 5), "last"));
    char path[] = "/tmp/mlpeek-XXXXXX";
    int fd = mkstemp(path);
    ck_assert(fd >= 0 && gguf_write_to_file(file, path, true));

    uint64_t start;
    ASSERT_OK(mlpeek_gguf_index(path, keep_entry, &start));
    ck_assert_uint_eq(start, gguf_get_meta_size(file));
    ck_assert_str_eq(last_entry.name, "last");
    ck_assert(last_entry.type == GGML_TYPE_Q4_0 && last_entry.shape[1] == 5 &&
              last_entry.shape[2] == 1);
    ck_assert_uint_eq(last_entry.offset, gguf_get_tensor_offset(file, 1));

    struct mlpeek_core core;
    ck_assert_int_eq(mlpeek_core_init(fd, &core).code, MLPEEK_INVALID);
    mlpeek_core_deinit(&core);
    for (off_t size = (off_t)start - 32; size >= 0; size--) {
        ck_assert_int_eq(ftruncate(fd, size), 0);
        ck_assert_int_eq(mlpeek_gguf_index(path, keep_entry, &start).code, MLPEEK_INVALID);
    }
    unlink(path);
    close(fd);
    gguf_free(file);
    ggml_free(context);
}
END_TEST

void add_memory_tests(TCase *tests)
{
    tcase_add_test(tests, a_protected_page_is_left_to_the_debugger_on_its_own_thread);
    tcase_add_test(tests, extents_join_up_and_a_gap_between_them_is_unreadable);
    tcase_add_loop_test(tests, progress_can_cancel_endless_work, 1, 3);
    tcase_add_test(tests, a_pattern_is_found_once_wherever_it_lies);
    tcase_add_test(tests, a_gguf_index_agrees_with_ggml_and_a_cut_one_is_refused);
}
