#include "collect/tracks.h"

#include "profile/timeline.h"

/* Even at the longest period, a track takes about this much. That limits the number of tracks. */
#define MIN_BYTES_PER_TRACK 1024
#define MAX_PERIOD_NS (UINT64_C(1) << 50)

static uint32_t track_of(struct tracks *tracks, enum track_kind kind, uint32_t pid, uint32_t name)
{
	struct profile *profile = tracks->profile;
	struct track track = { .run = tracks->run,
		               .kind = kind,
		               .pid = pid,
		               .name = name,
		               .period_ns = tracks->period_ns };

	if (kind == TRACK_PROCESS &&
	    profile->tracks.len >= tracks->max_bytes / MIN_BYTES_PER_TRACK &&
	    table_find(&profile->tracks, track) == NOT_FOUND)
		return track_of(tracks, TRACK_OTHERS, 0,
		                profile_string(profile, "other processes"));
	return table_intern(&profile->tracks, track);
}

static void add_step(struct tracks *tracks, const struct step_slot *slot)
{
	struct profile *profile = tracks->profile;
	uint32_t name = slot->pid ? strings_intern_bytes(&profile->strings, slot->comm, COMM_SIZE)
	                          : profile_string(profile, "host");
	uint32_t index = track_of(tracks, slot->pid ? TRACK_PROCESS : TRACK_HOST, slot->pid, name);
	struct track *track = &profile->tracks.at[index];

	/* A process's track is named after its latest thread name. */
	if (track->kind == TRACK_PROCESS && slot->end_ns > track->end_ns) {
		track->end_ns = slot->end_ns;
		track->name = name;
	}
	timeline_add_step(profile, (struct step){ .track = index,
	                                          .end_ns = slot->end_ns,
	                                          .running = { .change = slot->running_change,
	                                                       .area = slot->running_area },
	                                          .runnable = { .change = slot->runnable_change,
	                                                        .area = slot->runnable_area } });
	while (timeline_bytes(profile) > tracks->max_bytes && tracks->period_ns < MAX_PERIOD_NS) {
		timeline_coarsen(profile);
		tracks->period_ns *= 2;
	}
}

void tracks_ingest(struct tracks *tracks, const struct generation *generation)
{
	const struct generation_header *header = generation_header(generation);

	tracks->profile->recording.timeline_missed += header->steps_missed;
	for (size_t i = 0; i < header->steps_used; i++)
		add_step(tracks, generation_step(generation, i));
}

void tracks_note_sampling(struct tracks *tracks, bool is_on, uint64_t now_ns)
{
	if (tracks->period_ns)
		timeline_add_step(tracks->profile,
		                  (struct step){ .track = track_of(tracks, TRACK_SAMPLING, 0,
		                                                   profile_string(tracks->profile,
		                                                                  "tallyprof")),
		                                 .end_ns = now_ns,
		                                 .running = { .change = is_on ? 1 : -1 } });
}

void tracks_extend(const struct tracks *tracks, uint64_t now_ns)
{
	vec_each (track, &tracks->profile->tracks) {
		track->start_ns = tracks->start_ns;
		track->end_ns = now_ns;
	}
}
