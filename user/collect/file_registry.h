/*
 * The files that the sampler has met: which binary each id stands for, and an open image of each
 * binary in use. A location is named from the symbols at once, and from the DWARF when its image is
 * closed, which keeps that cost out of the drain.
 */
#pragma once

#include "base/notes.h"
#include "collect/intake.h"
#include "collect/naming.h"
#include "profile/profile.h"
#include "symbolize/image.h"

struct file_registry;

struct file_registry *file_registry_new(struct table_store *store, struct profile *profile,
                                        const struct debug_search *search, enum naming naming,
                                        struct notes *notes);
void file_registry_free(struct file_registry *registry);

/* May take over the arrival's descriptor. */
void file_registry_add(struct file_registry *registry, struct arrival *arrival);
/* The location for a frame that has a file id. */
uint32_t file_registry_locate(struct file_registry *registry, uint64_t frame);
/* Call after each drain. Tells the table store which files were met. */
void file_registry_report_use(struct file_registry *registry);

/*
 * Call right after a drain. Lets go of files that have had no sample since the sweep before last,
 * so that they can be deleted and their file systems unmounted.
 */
void file_registry_sweep(struct file_registry *registry);
/* Whether so many files are open that a sweep should not wait. */
bool file_registry_is_crowded(const struct file_registry *registry);
/* Completes the names of all locations. The images stay open. */
void file_registry_finish(struct file_registry *registry);
/* Call once the profile has been emptied into `old`. Carries over the files that are in use. */
void file_registry_renew(struct file_registry *registry, const struct profile *old);
/* NULL if it is not open. */
struct image *file_registry_image(struct file_registry *registry, uint32_t binary);
