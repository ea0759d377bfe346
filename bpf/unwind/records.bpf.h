/* What makes a return address or a frame record believable, where no rule says that it is one. */
#pragma once

#include "unwind/cfi.bpf.h"

/* A larger frame is not searched, so its record needs a call before its return address. */
#define MAX_SEARCHED_WORDS 1024

/* Whether a call comes before it, or it is one of those that the kernel puts on the stack. */
static __always_inline bool is_return_address(const struct unwinder *unwinder, __u64 word)
{
	__u64 ip = without_signature(unwinder, word);

	return follows_call(ip) || is_signal_return(ip, code_at(ip)) ||
	       (ip && ip == unwinder->uprobe_page);
}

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

static long look_for_saved_fp(__u32 index, struct record_search *search)
{
	struct unwinder *unwinder = search->unwinder;
	__u64 word = 0, address = unwinder->registers.value[REGISTER_SP] + index * sizeof(word);

	search->has_failed = !read_return_address(unwinder, address, &word) || word == search->at;
	return search->has_failed ? LOOP_STOP : LOOP_CONTINUE;
}

/*
 * Interpreters push return addresses that no call comes before. Such a record counts as the current
 * frame's on two conditions. No word of the frame holds its address, as one would if a function had
 * saved the frame pointer and set none of its own. And it begins a chain of records that leads up
 * the stack to an ordinary return address.
 */
static __always_inline bool is_own_record(struct unwinder *unwinder, __u64 fp)
{
	struct record_search search = { .unwinder = unwinder, .at = fp };
	__u64 words = (fp - unwinder->registers.value[REGISTER_SP]) / sizeof(fp);

	/* Code that pushed such an address itself may have left its callees' old records here. */
	if (unwinder->arrival == BY_FRAME_POINTER && !unwinder->after_call)
		words = 0;
	if (words > MAX_SEARCHED_WORDS)
		return false;
	bpf_loop(words, look_for_saved_fp, &search, 0);
	if (!search.has_failed && fp >= unwinder->proven_fp) {
		bpf_loop(MAX_USER_FRAMES, climb_records, &search, 0);
		unwinder->proven_fp = search.at;
	}
	return !search.has_failed;
}
