#include "fleet/compaction.h"

#include <errno.h>

#include "profile/capture/capture.h"
#include "profile/memory_limit.h"
#include "profile/query/ledger.h"
#include "profile/query/merge.h"
#include "profile/windows.h"

struct hour {
	struct spool *spool;
	uint64_t start_ns;
	struct profile *sum;
	struct ledger *ledger;
};

static bool is_ready(const struct spool *spool, const struct spooled *file)
{
	return !file->is_hour && !file->is_damaged && spool_is_sent(spool, file);
}

static bool is_within(const struct hour *hour, const struct spooled *file)
{
	return file->start_ns - hour->start_ns < hour->spool->options->hour_ns;
}

static struct error *add_file(const struct hour *hour, const struct spooled *file)
{
	auto_free char *path = spool_path(hour->spool, file);
	AUTO(profile) profile = NULL;
	auto_vec claim_list claims = { 0 };
	uint32_t holder;

	TRY(capture_read_for_summing(path, &profile));
	claims_of(profile, &(struct filter){ 0 }, &claims);
	if (ledger_judge(hour->ledger, &claims, &holder) != WINDOWS_NEW)
		return NULL;
	ledger_enter(hour->ledger, &claims, 0);
	return profile_merge(hour->sum, profile, NULL);
}

/*
 * Skips a damaged file, and leaves it for retention to remove. False if the hour's own file is
 * damaged: writing a new one would then replace samples that someone may yet recover.
 */
static bool add_files(const struct hour *hour, uint64_t memory_limit, struct notes *notes)
{
	bool is_sound = true;

	vec_each (file, &hour->spool->files) {
		bool is_the_hour = file->is_hour && file->start_ns == hour->start_ns;

		if (!is_the_hour && !(is_within(hour, file) && is_ready(hour->spool, file)))
			continue;

		AUTO(error) err = is_sound ? add_file(hour, file) : NULL;

		if (err && err->os_code == ENOENT) /* someone has removed it */
			continue;
		if (err)
			notes_add(notes, "cannot compact %s", err->message);
		is_sound &= !(err && is_the_hour);
		file->is_damaged = err || !is_sound;
		profile_enforce_limit(hour->sum, memory_limit, notes);
	}
	return is_sound;
}

struct error *spool_compact(struct spool *spool, uint64_t before_ns, uint64_t memory_limit,
                            struct notes *notes, uint64_t *count)
{
	AUTO(profile) sum = profile_new();
	AUTO(ledger) ledger = ledger_new();
	struct hour hour = { .spool = spool, .start_ns = UINT64_MAX, .sum = sum, .ledger = ledger };
	uint64_t length = spool->options->hour_ns;

	for (size_t i = spool->files.len; i-- > 0;)
		if (is_ready(spool, &spool->files.at[i]))
			hour.start_ns = spool->files.at[i].start_ns / length * length;
	if (hour.start_ns == UINT64_MAX || hour.start_ns + length > before_ns ||
	    !add_files(&hour, memory_limit, notes))
		return NULL;
	profile_join_windows(sum);
	if (sum->windows.len)
		TRY(spool_put_hour(spool, hour.start_ns, sum));
	for (size_t i = spool->files.len; i-- > 0;) {
		if (is_within(&hour, &spool->files.at[i]) && is_ready(spool, &spool->files.at[i])) {
			spool_remove(spool, &spool->files.at[i]);
			++*count;
		}
	}
	return NULL;
}
