/* What makes a return address or a frame record believable, where no rule says that it is one. */
#pragma once

#include "unwind/cfi.bpf.h"

/* An interpreter's frame is taken to be smaller than this. */
#define MAX_SEARCHED_WORDS 48
/* And its code to be closer than this to the code that it calls. */
#define MAX_CODE_DISTANCE (1ULL << 29)

/* Whether a call comes before it, or it is one of those that the kernel puts on the stack. */
static __always_inline bool is_return_address(const struct unwinder *unwinder, __u64 word)
{
	__u64 ip = without_signature(unwinder, word);

	return follows_call(ip) || is_signal_return(ip, code_at(ip)) ||
	       (ip && ip == unwinder->uprobe_page);
}

/* This may be on the BPF stack, unlike struct epilogue: one round can give any outcome. */
struct record_search {
	struct unwinder *unwinder;
	__u64 at;
	bool has_failed;
};

static long climb_records(__u32 index, struct record_search *search)
{
	__u64 record[2]; /* the caller's frame pointer, and the return address */

	search->has_failed = !read_user(record, sizeof(record), search->at);
	if (search->has_failed || (index && is_return_address(search->unwinder, record[1])))
		return LOOP_STOP;
	search->has_failed = record[0] % sizeof(__u64) ||
	                     record[0] - search->at - sizeof(record) > MAX_FRAME_SIZE;
	search->at = record[0];
	return search->has_failed ? LOOP_STOP : LOOP_CONTINUE;
}

/*
 * Interpreters push return addresses that no call comes before. A record that has such a one counts
 * if it begins a chain of records that leads up the stack to an ordinary return address.
 */
static __always_inline bool leads_to_call(struct unwinder *unwinder, __u64 fp)
{
	struct record_search search = { .unwinder = unwinder, .at = fp };

	if (fp < unwinder->proven_fp)
		return true;
	bpf_loop(MAX_USER_FRAMES, climb_records, &search, 0);
	unwinder->proven_fp = search.at;
	return !search.has_failed;
}

static __always_inline __u64 searched_words(const struct unwinder *unwinder, __u64 fp)
{
	__u64 words = (fp - unwinder->registers.value[REGISTER_SP]) / sizeof(fp);

	return words < MAX_SEARCHED_WORDS ? words : MAX_SEARCHED_WORDS;
}

static long look_for_saved_fp(__u32 index, struct record_search *search)
{
	struct unwinder *unwinder = search->unwinder;
	__u64 word = 0, fp = search->at;
	__u64 address = fp - (searched_words(unwinder, fp) - index) * sizeof(word);

	if (!read_return_address(unwinder, address, &word) || word != fp ||
	    !read_return_address(unwinder, address + sizeof(word), &word))
		return LOOP_CONTINUE;
	word = without_signature(unwinder, word);
	search->has_failed =
		word - unwinder->registers.ip + MAX_CODE_DISTANCE < 2 * MAX_CODE_DISTANCE &&
		!follows_call(word);
	return search->has_failed ? LOOP_STOP : LOOP_CONTINUE;
}

/*
 * Whether the record at fp may be that of an interpreter further up, and not the frame's own.
 * Compiled code that sets no frame pointer, such as HotSpot's, still saves the one that it is
 * given. So the interpreter's lies below its frame, next to the return address that it pushed.
 */
static __always_inline bool may_be_callers_record(struct unwinder *unwinder, __u64 fp)
{
	struct record_search search = { .unwinder = unwinder, .at = fp };

	/* This frame is the interpreter's, and what its earlier callees left may lie in it. */
	if (unwinder->arrival == BY_FRAME_POINTER && !unwinder->after_call)
		return false;
	bpf_loop(searched_words(unwinder, fp), look_for_saved_fp, &search, 0);
	return search.has_failed;
}
