#include "os/file_jobs.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "base/budget.h"
#include "base/passing_fault.h"
#include "base/vec.h"
#include "os/abandonable.h"
#include "os/lock.h"

/* Of one kind of job. It bounds the threads that hung file systems can tie up. */
#define MAX_RUNNING 256
#define CLOSING_PATIENCE_NS (500 * NS_PER_MS)
/* A new thread costs about as much as a small job, so a few wait for a while for the next. */
#define MAX_IDLE_THREADS 4
#define MAX_IDLE_NS (30 * NS_PER_S)

struct job {
	struct file_job asked;
	struct file_jobs *owner; /* NULL for a job that only closes files */
	uint64_t patience_ns;    /* how long it may run */
	uint64_t hung_at;        /* when that is up; it may have spent its deadline in the queue */
};

typedef VEC(struct job *) job_list;

struct file_jobs {
	struct waiter waiter;
	int wakeup;           /* an eventfd */
	pthread_mutex_t hold; /* taken before the mutex below */
	bool has_gone;        /* changes under both */
	/* Under the mutex below: */
	size_t users; /* the owner, and its running jobs */
	job_list done;
};

/* Lanes and limits hold for the whole process, since a job may outlive its owner. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_ended = PTHREAD_COND_INITIALIZER;
static job_list queued, running;
static pthread_cond_t has_handed = PTHREAD_COND_INITIALIZER;
static job_list handed;     /* those of `running` that an idle thread has yet to take */
static size_t idle_threads; /* never fewer than those */
static _Thread_local struct job *current;

static void remove_at(job_list *list, size_t index)
{
	list->len--;
	memmove((void *)(list->at + index), (void *)(list->at + index + 1),
	        (list->len - index) * sizeof(struct job *));
}

/* Whether a job has to wait for its turn, counting only those that are hung by the time `due`. */
static bool is_blocked(const struct file_job *job, uint64_t due)
{
	size_t of_kind = 0, in_lane = 0;

	vec_each (other, &running) {
		if ((*other)->asked.ops == job->ops && (*other)->hung_at <= due) {
			of_kind++;
			in_lane += (*other)->asked.lane == job->lane;
		}
	}
	return of_kind >= MAX_RUNNING || (in_lane && in_lane >= job->width);
}

static void *run_jobs(void *first);

/* Called with the mutex held. */
static bool give_thread(struct job *job)
{
	pthread_t thread;

	if (idle_threads > handed.len) {
		vec_push(&handed, job);
		pthread_cond_signal(&has_handed);
		return true;
	}
	return !pthread_create(&thread, NULL, run_jobs, job) && !pthread_detach(thread);
}

/* Called with the mutex held. A job that gets no thread stays queued until the next call. */
static void start_jobs(void)
{
	for (size_t i = 0; i < queued.len;) {
		struct job *job = queued.at[i];

		if (is_blocked(&job->asked, NEVER)) {
			i++;
			continue;
		}
		if (!give_thread(job))
			return;
		job->hung_at = timer_every(job->patience_ns).due;
		if (job->owner)
			job->owner->users++;
		vec_push(&running, job);
		remove_at(&queued, i);
	}
}

static void release(struct job *job)
{
	job->asked.ops->release(job->asked.argument);
	free(job);
}

/* Called with the mutex held. */
static void drop_user(struct file_jobs *jobs)
{
	if (--jobs->users)
		return;
	close(jobs->wakeup);
	free(jobs);
}

bool file_job_hold_owner(void)
{
	pthread_mutex_lock(&current->owner->hold);
	if (!current->owner->has_gone)
		return true;
	file_job_release_owner();
	return false;
}

void file_job_release_owner(void)
{
	pthread_mutex_unlock(&current->owner->hold);
}

/* True if the owner takes the job over, to finish it. From here on the thread counts as idle. */
static bool retire(struct job *job)
{
	struct file_jobs *owner = job->owner;
	size_t index = 0;

	LOCK_SCOPE(&mutex);
	while (running.at[index] != job)
		index++;
	remove_at(&running, index);
	idle_threads++;
	start_jobs();
	pthread_cond_broadcast(&has_ended);
	if (!owner)
		return false;

	bool is_taken = !owner->has_gone && job->asked.ops->finish;

	if (is_taken)
		vec_push(&owner->done, job);
	eventfd_write(owner->wakeup, 1);
	drop_user(owner);
	return is_taken;
}

static void run_job(struct job *job)
{
	const struct file_job_ops *ops = job->asked.ops;

	current = job;
	passing_fault_take();
	budget_allow_waiting();
	run_abandonable(ops->work, job->asked.argument);
	if (ops->publish && file_job_hold_owner()) {
		ops->publish(job->asked.argument);
		file_job_release_owner();
	}
	if (!retire(job))
		release(job);
}

/* For an idle thread. NULL if it is to end. */
static struct job *await_job(void)
{
	struct timespec deadline = timespec_of(timer_every(MAX_IDLE_NS).due);

	LOCK_SCOPE(&mutex);
	while (!handed.len && idle_threads <= MAX_IDLE_THREADS &&
	       !pthread_cond_clockwait(&has_handed, &mutex, CLOCK_MONOTONIC, &deadline))
		;
	idle_threads--;
	return handed.len ? handed.at[--handed.len] : NULL;
}

static void *run_jobs(void *first)
{
	prctl(PR_SET_NAME, "tallyprof-file");
	for (struct job *job = first; job; job = await_job())
		run_job(job);
	return NULL;
}

/* False if the job is refused. One that has no owner never is, since its files must be closed. */
static bool enqueue(struct file_jobs *owner, struct file_job asked)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	LOCK_SCOPE(&mutex);
	if (owner && (owner->has_gone || is_blocked(&asked, now)))
		return false;

	struct job *job = must_calloc(1, sizeof(*job));

	*job = (struct job){ .asked = asked, .owner = owner };
	if (asked.deadline != NEVER)
		job->patience_ns =
			asked.deadline > now + NS_PER_S ? asked.deadline - now : NS_PER_S;
	vec_push(&queued, job);
	start_jobs();
	return true;
}

bool file_jobs_submit(struct file_jobs *jobs, struct file_job job)
{
	if (enqueue(jobs, job))
		return true;
	job.ops->release(job.argument);
	return false;
}

struct error *file_jobs_open(struct waiter waiter, struct file_jobs **out)
{
	int wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (wakeup < 0)
		return error_os(errno, "make an event descriptor");
	*out = must_calloc(1, sizeof(**out));
	**out = (struct file_jobs){
		.waiter = waiter, .wakeup = wakeup, .hold = PTHREAD_MUTEX_INITIALIZER, .users = 1
	};
	return NULL;
}

void file_jobs_cancel(struct file_jobs *jobs)
{
	if (!jobs)
		return;
	pthread_mutex_lock(&jobs->hold);
	pthread_mutex_lock(&mutex);

	auto_vec job_list cancelled = jobs->done;

	jobs->done = (job_list){ 0 };
	jobs->has_gone = true;
	for (size_t i = queued.len; i-- > 0;) {
		if (queued.at[i]->owner == jobs) {
			vec_push(&cancelled, queued.at[i]);
			remove_at(&queued, i);
		}
	}
	pthread_mutex_unlock(&mutex);
	pthread_mutex_unlock(&jobs->hold);
	vec_each (job, &cancelled)
		release(*job);
}

void file_jobs_close(struct file_jobs *jobs)
{
	if (!jobs)
		return;
	file_jobs_cancel(jobs);
	LOCK_SCOPE(&mutex);
	drop_user(jobs);
}

int file_jobs_fd(const struct file_jobs *jobs)
{
	return jobs->wakeup;
}

void file_jobs_collect(struct file_jobs *jobs)
{
	eventfd_t count;

	eventfd_read(jobs->wakeup, &count);
	pthread_mutex_lock(&mutex);

	auto_vec job_list done = jobs->done;

	jobs->done = (job_list){ 0 };
	start_jobs();
	pthread_mutex_unlock(&mutex);
	vec_each (job, &done) {
		(*job)->asked.ops->finish((*job)->asked.argument);
		release(*job);
	}
}

/* The latest deadline, up to `horizon`, among the owner's unfinished jobs; or 0. */
static uint64_t latest_deadline(const struct file_jobs *jobs, uint64_t horizon)
{
	const job_list *lists[] = { &jobs->done, &running, &queued };
	uint64_t latest = 0;

	LOCK_SCOPE(&mutex);
	for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
		vec_each (job, lists[i]) {
			uint64_t deadline = (*job)->asked.deadline;

			if ((*job)->owner == jobs && deadline <= horizon && deadline > latest)
				latest = deadline;
		}
	}
	return latest;
}

static bool wait_for_job(const struct file_jobs *jobs, uint64_t until)
{
	/* Now and then it comes back regardless, to start jobs that got no thread. */
	uint64_t soon = clock_ns(CLOCK_MONOTONIC) + NS_PER_S;
	struct timer timer = { .due = until < soon ? until : soon };
	struct timespec timeout = timers_wait(&timer, 1);

	if (jobs->waiter.wait)
		return jobs->waiter.wait(jobs->waiter.context, jobs->wakeup, timer.due);
	ppoll(&(struct pollfd){ .fd = jobs->wakeup, .events = POLLIN }, 1, &timeout, NULL);
	return true;
}

void file_jobs_await(struct file_jobs *jobs)
{
	uint64_t until = latest_deadline(jobs, NEVER);

	do {
		file_jobs_collect(jobs);
		until = latest_deadline(jobs, until);
	} while (until > clock_ns(CLOCK_MONOTONIC) && wait_for_job(jobs, until));
}

struct destruction {
	void (*destroy)(void *object);
	void *object;
};

static void run_destruction(void *argument)
{
	const struct destruction *destruction = argument;

	destruction->destroy(destruction->object);
}

static const struct file_job_ops destruction_ops = { .work = run_destruction, .release = free };

void file_destroy_later(void (*destroy)(void *object), void *object)
{
	struct destruction *destruction = must_calloc(1, sizeof(*destruction));

	*destruction = (struct destruction){ .destroy = destroy, .object = object };
	enqueue(NULL,
	        (struct file_job){ .ops = &destruction_ops,
	                           .argument = destruction,
	                           .width = MAX_RUNNING,
	                           .deadline = clock_ns(CLOCK_MONOTONIC) + CLOSING_PATIENCE_NS });
}

static void close_number(void *fd)
{
	close((int)(intptr_t)fd);
}

void file_close_later(int *fd)
{
	if (*fd >= 0)
		file_destroy_later(close_number, (void *)(intptr_t)*fd);
	*fd = -1;
}

size_t file_jobs_count_hung(void)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	size_t count = 0;

	LOCK_SCOPE(&mutex);
	vec_each (job, &running)
		count += (*job)->hung_at <= now;
	return count;
}

/*
 * The kernel closes our descriptors when the last process that shares them ends, and that may hang
 * too. So we wait until they are closed, or else leave behind the job that hangs on one.
 */
void file_jobs_leave(void)
{
	LOCK_SCOPE(&mutex);
	for (size_t i = 0; i < running.len;) {
		struct timespec deadline = timespec_of(running.at[i]->asked.deadline);

		if (running.at[i]->owner ||
		    pthread_cond_clockwait(&has_ended, &mutex, CLOCK_MONOTONIC, &deadline))
			i++;
		else
			i = 0;
	}
	for (int fd = 0; running.len && fd <= STDERR_FILENO; fd++)
		close(fd);
}
