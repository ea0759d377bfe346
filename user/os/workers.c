#include "os/workers.h"

#include <sched.h>

#include "base/vec.h"
#include "os/lock.h"

struct queued_job {
	worker_job run;
	void *argument;
};

struct workers {
	pthread_mutex_t mutex;
	pthread_cond_t has_work, is_idle;
	VEC(pthread_t) threads;
	size_t max_threads;
	VEC(struct queued_job) queue;
	size_t next;       /* in the queue */
	size_t unfinished; /* queued or under way */
	bool is_ending;
};

size_t usable_cpus(void)
{
	cpu_set_t cpus;

	/* The call fails where there are more CPUs than a set has room for. */
	return sched_getaffinity(0, sizeof(cpus), &cpus) ? CPU_SETSIZE : CPU_COUNT(&cpus);
}

struct workers *workers_new(size_t max_threads)
{
	struct workers *workers = must_calloc(1, sizeof(*workers));

	*workers = (struct workers){ .mutex = PTHREAD_MUTEX_INITIALIZER,
		                     .has_work = PTHREAD_COND_INITIALIZER,
		                     .is_idle = PTHREAD_COND_INITIALIZER,
		                     .max_threads = max_threads };
	return workers;
}

/* Called with the mutex held. */
static void run_next(struct workers *workers)
{
	struct queued_job job = workers->queue.at[workers->next++];
	bool is_cancelled = workers->is_ending;

	if (workers->next == workers->queue.len)
		workers->next = workers->queue.len = 0;
	pthread_mutex_unlock(&workers->mutex);
	job.run(job.argument, is_cancelled);
	pthread_mutex_lock(&workers->mutex);
	if (!--workers->unfinished)
		pthread_cond_broadcast(&workers->is_idle);
}

static void *work(void *argument)
{
	struct workers *workers = argument;

	LOCK_SCOPE(&workers->mutex);
	while (workers->queue.len || !workers->is_ending) {
		if (workers->queue.len)
			run_next(workers);
		else
			pthread_cond_wait(&workers->has_work, &workers->mutex);
	}
	return NULL;
}

void workers_submit(struct workers *workers, worker_job job, void *argument)
{
	pthread_t thread;

	LOCK_SCOPE(&workers->mutex);
	vec_push(&workers->queue, { .run = job, .argument = argument });
	if (++workers->unfinished > workers->threads.len &&
	    workers->threads.len < workers->max_threads &&
	    !pthread_create(&thread, NULL, work, workers))
		vec_push(&workers->threads, thread);
	if (workers->threads.len)
		pthread_cond_signal(&workers->has_work);
	else
		run_next(workers);
}

void workers_wait(struct workers *workers)
{
	LOCK_SCOPE(&workers->mutex);
	while (workers->unfinished)
		pthread_cond_wait(&workers->is_idle, &workers->mutex);
}

void workers_free(struct workers *workers)
{
	if (!workers)
		return;
	pthread_mutex_lock(&workers->mutex);
	workers->is_ending = true;
	pthread_cond_broadcast(&workers->has_work);
	pthread_mutex_unlock(&workers->mutex);
	vec_each (thread, &workers->threads)
		pthread_join(*thread, NULL);
	vec_free(&workers->threads);
	vec_free(&workers->queue);
	free(workers);
}
