#include "internal.h"
#include "memory/job.h"

#define TASK_WORDS 32768

struct search {
    uint64_t address;
    int64_t positions;
    int64_t pattern_words;
    const struct mlpeek_word_rule *rules;
    size_t rule_count;
    void (*found)(void *context, uint64_t address);
};

static inline bool holds(struct mlpeek_word_rule rule, const uint64_t *words)
{
    uint64_t value = words[rule.word] - (rule.minus < 0 ? 0 : words[rule.minus]);
    return (value & ~rule.ignored) - rule.low <= rule.high - rule.low;
}

static struct mlpeek_error search_task(void *state, const struct mlpeek_reader *reader,
                                       int64_t task, void *scratch, void *result)
{
    (void)result;
    const struct search search = *(const struct search *)state;
    uint64_t address = search.address + (uint64_t)task * TASK_WORDS * 8;
    size_t positions = (size_t)MIN(search.positions - task * TASK_WORDS, TASK_WORDS);
    RETURN_IF_FAILED(
        mlpeek_read(reader, address, (positions + (size_t)search.pattern_words - 1) * 8, scratch));

    const uint64_t *words = scratch;
    const struct mlpeek_word_rule first = search.rules[0];
    for (size_t at = 0; at < positions; at++) {
        if (!holds(first, words + at))
            continue;
        size_t passed = 1;
        while (passed < search.rule_count && holds(search.rules[passed], words + at))
            passed++;
        if (passed == search.rule_count)
            search.found(reader->context, address + at * 8);
    }
    return SUCCESS;
}

struct mlpeek_error mlpeek_search_words(const struct mlpeek_reader *reader, uint64_t address,
                                        uint64_t size, const struct mlpeek_word_rule *rules,
                                        size_t rule_count,
                                        void (*found)(void *context, uint64_t address))
{
    struct search search = {address, 0, 0, rules, rule_count, found};
    for (size_t i = 0; i < rule_count; i++) {
        if (rules[i].word < 0 || rules[i].low > rules[i].high)
            return FAILURE(MLPEEK_INVALID, 0);
        search.pattern_words =
            MAX(search.pattern_words, (int64_t)MAX(rules[i].word, rules[i].minus) + 1);
    }
    if (rule_count == 0 || search.pattern_words > MLPEEK_MAX_PATTERN_WORDS || address % 8)
        return FAILURE(MLPEEK_INVALID, 0);

    search.positions = MAX((int64_t)(size / 8) - search.pattern_words + 1, 0);
    const struct job job = {
        .tasks = divide_up(search.positions, TASK_WORDS),
        .scratch_bytes = (size_t)(TASK_WORDS + MLPEEK_MAX_PATTERN_WORDS) * 8,
        .serial = true,
        .state = &search,
        .run = search_task,
    };
    return mlpeek_job_run(&job, reader);
}
