/* The one program that a compiler format describes: choosing it, and reading its source lines. */
#pragma once

#include "base/notes.h"
#include "fdo/compiler_frames.h"
#include "fdo/toolchain.h"
#include "profile/profile.h"
#include "symbolize/image.h"

#define FLOW_SENSITIVE_FLAGS "-mllvm -enable-fs-discriminator -mllvm -profile-isfs"
/* Defined in a binary that was built with -mllvm -enable-fs-discriminator. */
#define FLOW_SENSITIVE_SYMBOL "__llvm_fs_discriminator__"

/* The launched or attached program. If that is ambiguous, the error lists the candidates. */
struct error *program_choose(const struct profile *profile, uint32_t *binary, struct notes *notes);
/*
 * Opens the binary where it was when it ran, if that is still the same build; else its debug file.
 */
struct error *program_reopen(const struct profile *profile, uint32_t binary,
                             const struct debug_search *search, struct notes *notes,
                             struct image **out);

struct program_source {
	struct debuginfo *info;
	struct compiler_frames *frames;
	enum toolchain toolchain;
	bool is_flow_sensitive; /* built with -mllvm -enable-fs-discriminator */
};

/* Fails, naming the compiler flags, if the image has nothing that a line profile can use. */
struct error *program_source_open(struct program_source *source, struct image *image,
                                  struct notes *notes);
void program_source_close(struct program_source *source);
#define auto_program_source __attribute__((cleanup(program_source_close)))
