#include "memory/job.h"
#include "internal.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_THREADS 8      /* Memory bandwidth runs out before more would help. */
#define TASKS_PER_THREAD 4 /* Fewer do not pay for starting one. */
/* Threads that read within the same 2 MiB queue for the lock of one page table. */
#define BATCH_TASKS 8
#define ROUND_TASKS 2048
#define REPORT_NANOSECONDS 20000000
#define CACHE_LINE 64

/* The tasks between two chances to report progress. No thread outlives its round. */
struct round {
    const struct job *job;
    struct mlpeek_reader direct; /* The debugger's reads are not for other threads. */
    int64_t first;
    int64_t count;
    int64_t threads;
    int64_t deadline;
    atomic_int_fast64_t claimed;
    char *results;
    bool done[ROUND_TASKS];
};

struct worker {
    struct round *round;
    void *scratch;
    pthread_t thread;
};

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int count_threads(const struct job *job, const struct mlpeek_reader *reader)
{
    int64_t worthwhile = MIN(job->tasks / TASKS_PER_THREAD, MAX_THREADS);
    if (job->serial || worthwhile < 2 || (reader->pid <= 0 && reader->extent_count == 0))
        return 1;
    int allowed = reader->threads;
    cpu_set_t cpus;
    if (allowed <= 0)
        allowed = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : MAX_THREADS;
    return (int)MIN(worthwhile, MAX(allowed, 1));
}

static void *result_of(const struct round *round, int64_t slot)
{
    return round->results + (size_t)slot * round->job->result_bytes;
}

static void *work(void *argument)
{
    const struct worker *worker = argument;
    struct round *round = worker->round;
    const struct job *job = round->job;
    do {
        int64_t left = round->count - atomic_load(&round->claimed);
        int64_t batch = MAX(MIN(left / (2 * round->threads), BATCH_TASKS), 1);
        int64_t first = atomic_fetch_add(&round->claimed, batch);
        for (int64_t slot = first; slot < MIN(first + batch, round->count); slot++) {
            struct mlpeek_error error = job->run(job->state, &round->direct, round->first + slot,
                                                 worker->scratch, result_of(round, slot));
            round->done[slot] = error.code == MLPEEK_OK;
            if (!round->done[slot])
                return NULL;
        }
    } while (atomic_load(&round->claimed) < round->count && now() < round->deadline);
    return NULL;
}

/* Returns how many tasks were attempted. */
static int64_t work_on_threads(struct round *round, struct worker *workers, int threads)
{
    atomic_store(&round->claimed, 0);
    memset(round->done, 0, sizeof round->done);

    /* The debugger's signals, SIGCHLD above all, must reach its own thread. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int started = 1;
    while (started < threads &&
           pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    work(&workers[0]);
    while (--started > 0)
        pthread_join(workers[started].thread, NULL);
    int64_t claimed = atomic_load(&round->claimed);
    return MIN(claimed, round->count);
}

static struct mlpeek_error report(const struct round *round, const struct mlpeek_reader *reader)
{
    bool go_on = reader->progress == NULL;
    if (reader->progress)
        reader->progress(reader->context, (double)round->first / (double)round->job->tasks, &go_on);
    return go_on ? SUCCESS : FAILURE(MLPEEK_CANCELLED, 0);
}

static struct mlpeek_error run_rounds(struct round *round, struct worker *workers, int threads,
                                      const struct mlpeek_reader *reader)
{
    const struct job *job = round->job;
    round->deadline = now() + REPORT_NANOSECONDS;
    while (round->first < job->tasks) {
        if (now() >= round->deadline) {
            RETURN_IF_FAILED(report(round, reader));
            round->deadline = now() + REPORT_NANOSECONDS;
        }
        round->count = MIN(job->tasks - round->first, ROUND_TASKS);
        int64_t attempted = threads > 1 ? work_on_threads(round, workers, threads) : 1;
        for (int64_t slot = 0; slot < attempted; slot++, round->first++) {
            void *result = result_of(round, slot);
            if (!round->done[slot])
                RETURN_IF_FAILED(
                    job->run(job->state, reader, round->first, workers[0].scratch, result));
            if (job->merge && !job->merge(job->state, round->first, result))
                return SUCCESS;
        }
    }
    return SUCCESS;
}

struct mlpeek_error mlpeek_job_run(const struct job *job, const struct mlpeek_reader *reader)
{
    int threads = count_threads(job, reader);
    size_t scratch_bytes = (job->scratch_bytes / CACHE_LINE + 1) * CACHE_LINE;
    size_t slots = threads > 1 ? (size_t)MIN(job->tasks, ROUND_TASKS) : 1;
    size_t result_bytes = (slots * job->result_bytes / CACHE_LINE + 1) * CACHE_LINE;
    char *memory = aligned_alloc(CACHE_LINE, result_bytes + (size_t)threads * scratch_bytes);
    if (!memory)
        return OUT_OF_MEMORY;

    struct round round = {.job = job, .direct = *reader, .threads = threads, .results = memory};
    round.direct.read = NULL;
    struct worker workers[MAX_THREADS] = {0};
    for (int i = 0; i < threads; i++) {
        workers[i].round = &round;
        workers[i].scratch = memory + result_bytes + (size_t)i * scratch_bytes;
    }
    struct mlpeek_error error = run_rounds(&round, workers, threads, reader);
    free(memory);
    return error;
}
