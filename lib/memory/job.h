/* Runs numbered tasks that read target memory, on threads where it can, with progress. */
#ifndef MLPEEK_MEMORY_JOB_H
#define MLPEEK_MEMORY_JOB_H

#include <mlpeek/memory.h>

struct job {
    int64_t tasks;
    size_t scratch_bytes; /* for each thread */
    size_t result_bytes;  /* for each task */
    /* If set, tasks run in order on the calling thread, and `run` may change the state. */
    bool serial;
    void *state;
    struct mlpeek_error (*run)(void *state, const struct mlpeek_reader *reader, int64_t task,
                               void *scratch, void *result);
    /* Optional. Takes each result in task order, whatever the threads did; false ends the job. */
    bool (*merge)(void *state, int64_t task, const void *result);
};

struct mlpeek_error mlpeek_job_run(const struct job *job, const struct mlpeek_reader *reader);

#endif
