/* Turns a user address of a task into a frame, at the moment of the sample. */
#pragma once

#include "files.bpf.h"
#include "jit.bpf.h"
#include "maple.bpf.h"
#include "mapping_cache.bpf.h"

/* The state of the look-ups. */
struct address_space {
	__u64 task, mm;
	__u64 code_start, code_end; /* of the main program */
	__u32 pid, is_root;
	__u64 runs_jit_code;
	__u64 epoch;            /* rises whenever the cache is replaced */
	__u64 found_is_foreign; /* the last look-up met a file that is not ELF */
	struct mapping_cache cache;
	struct mapping found; /* the result of find_mapping */
	struct maple_walk maple;
	struct announcement pending;
};

/*
 * A number that changes whenever the mappings do. 0 if this kernel has none, or if they are
 * changing now.
 */
static __always_inline __u64 version_of(struct mm_struct *mm)
{
	struct mm_struct___with_seqcount *newer = (void *)mm;
	__u64 ours = (__u64)(READ_ONCE(registry.version) | 1U << 31) << 32;

	if (bpf_core_field_exists(newer->mm_lock_seq.sequence))
		return newer->mm_lock_seq.sequence % 2 ? 0 : ours | newer->mm_lock_seq.sequence;
	return bpf_core_field_exists(mm->mm_lock_seq) ? ours | mm->mm_lock_seq : 0;
}

static __always_inline void enter_address_space(struct address_space *space,
                                                struct task_struct *task, __u32 pid, bool is_root)
{
	struct mm_struct *mm = task->mm;
	__u64 version = mm && mm->start_code ? version_of(mm) : 0; /* 0 during an exec */

	space->task = (__u64)task;
	space->mm = (__u64)mm;

	/* Linux 6.1 lets a pointer be hashed only once it has passed through a map. */
	__u64 owner = hash_word(hash_word(task->group_leader->start_boottime, READ_ONCE(space->mm)),
	                        task->self_exec_id << 32 | pid);

	if (version && version == space->cache.version && owner == space->cache.owner)
		return;
	switch_mapping_cache(&space->cache, owner, version);
	space->epoch++;
	space->code_start = mm ? mm->start_code : 0;
	space->code_end = mm ? mm->end_code : 0;
	space->pid = pid;
	space->is_root = is_root;
	space->runs_jit_code = runs_jit_code(task);
	space->found.start = space->found.end = 0;
}

static __always_inline __u32 roles_of(const struct address_space *space)
{
	if (space->code_end <= space->found.start || space->code_start >= space->found.end)
		return ROLE_MAPPED;
	return ROLE_MAPPED | ROLE_EXECUTABLE | (space->is_root ? ROLE_LAUNCHED : 0);
}

/*
 * The id of the file behind space->found. If the loader has yet to hear of it in this role, it
 * becomes the pending file. space->maple must be at a mapping of that file, from `offset` on.
 */
VERIFIED_ONCE int identify_file(struct address_space *space, __u64 file, __u64 offset)
{
	__u32 zero = 0;
	struct file_request *request = bpf_map_lookup_elem(&file_requests, &zero);

	if (!space || !request)
		return FILE_ID_UNKNOWN;
	read_file_key((struct file *)file, &request->key);

	struct file_entry *entry = enter_file(request);

	/* Each member of an archive has an unwind table of its own, and so needs an id. */
	if (entry && entry->contents.member_size &&
	    offset - entry->contents.member_start >= entry->contents.member_size) {
		request->key.part = offset + 1;
		entry = enter_file(request);
	}
	if (!entry) {
		space->cache.version = 0;
		return FILE_ID_UNKNOWN;
	}

	struct file_event *event = &space->pending.event;

	space->found_is_foreign = entry->contents.is_foreign;
	event->roles = roles_of(space) | entry->announced_roles;
	if (event->roles != entry->announced_roles) {
		event->key = request->key;
		event->id = entry->id;
		event->pid = space->pid;
		event->map_start = space->maple.vma_start;
		event->map_end = space->maple.vma_end;
		event->map_offset = offset;
		space->pending.file = file;
	}
	return (int)entry->id;
}

static __always_inline __u64 first_frame_of(struct address_space *space, struct file *file,
                                            __u64 offset)
{
	return (__u64)identify_file(space, (__u64)file, offset) << FRAME_OFFSET_BITS;
}

/*
 * Programs copy their text to huge pages and map those in its place. The file is then known by its
 * data segment: mm->exe_file would not do, since on overlayfs it is not the file that is mapped.
 */
static __always_inline bool find_remapped_text(struct address_space *space, struct file *file,
                                               __u64 address)
{
	struct mm_struct *mm = (void *)space->mm;
	struct mapping *found = &space->found;

	if (address < space->code_start || address >= space->code_end ||
	    (file && BPF_CORE_READ(file, f_inode, i_sb, s_magic) != HUGETLBFS_MAGIC))
		return false;

	struct vm_area_struct *data = maple_find(&space->maple, mm, BPF_CORE_READ(mm, start_data));

	file = BPF_CORE_READ(data, vm_file);
	if (!file)
		return false;
	found->start = found->start > space->code_start ? found->start : space->code_start;
	found->end = found->end < space->code_end ? found->end : space->code_end;
	found->frame_bias = first_frame_of(space, file, 0) + FRAME_REMAPPED - space->code_start;
	return true;
}

/* Runtimes that keep writing and executing apart share one nameless file between two mappings. */
static __always_inline bool is_jit_memory(struct file *file, __u64 flags)
{
	return (flags & VM_MAYSHARE) && !BPF_CORE_READ(file, f_inode, i_nlink);
}

VERIFIED_ONCE int look_up_mapping(struct address_space *space, __u64 address)
{
	if (!space)
		return false;

	struct mm_struct *mm = (void *)space->mm;
	struct vm_area_struct *vma = maple_find(&space->maple, mm, address);
	struct mapping *found = &space->found;

	if (!vma || !(BPF_CORE_READ(vma, vm_flags) & VM_EXEC))
		return false;
	space->found_is_foreign = false;
	found->start = space->maple.vma_start;
	found->end = space->maple.vma_end;

	struct file *file = BPF_CORE_READ(vma, vm_file);
	__u64 offset = (__u64)BPF_CORE_READ(vma, vm_pgoff) << page_shift;

	if (find_remapped_text(space, file, address)) {
		/* found is complete */
	} else if (file && offset + (found->end - found->start) < FRAME_REMAPPED &&
	           !is_jit_memory(file, BPF_CORE_READ(vma, vm_flags))) {
		found->frame_bias = first_frame_of(space, file, offset) + offset - found->start;
	} else if (found->start == (__u64)BPF_CORE_READ(mm, context.vdso) && found->start >> 32) {
		/* Below 4 GiB it is the vDSO of 32-bit processes, which is another. */
		found->frame_bias = ((__u64)FILE_ID_VDSO << FRAME_OFFSET_BITS) - found->start;
	} else {
		found->frame_bias = FRAME_ANONYMOUS;
	}
	return true;
}

VERIFIED_ONCE int remember_found(struct address_space *space, __u64 address)
{
	if (space)
		cache_mapping(&space->cache, space->epoch, address, &space->found,
		              space->found_is_foreign ||
		                      space->found.frame_bias == FRAME_ANONYMOUS);
	return 0;
}

VERIFIED_ONCE int find_remembered(struct address_space *space, __u64 address)
{
	return space && find_cached_mapping(&space->cache, space->epoch, address, &space->found);
}

/* As find_mapping, but false if that would have to ask the kernel. */
static __always_inline bool recall_mapping(struct address_space *space, __u64 address)
{
	return is_inside(&space->found, address) || find_remembered(space, address);
}

/*
 * Sets space->found. False if the address is not in executable memory. A new file is announced
 * after the look-up has returned, so that the two chains of calls do not add up.
 */
static __always_inline bool find_mapping(struct address_space *space, __u64 address)
{
	if (recall_mapping(space, address))
		return true;

	bool is_found = look_up_mapping(space, address);

	/* A walk of the tree fails if another thread replaces a node under it. */
	if (!is_found && !look_up_mapping(space, address))
		return false;
	if (space->pending.file && !announce_file(&space->pending, space->task))
		space->cache.version = 0;
	if ((space->is_root | space->found_is_foreign | space->runs_jit_code) &&
	    !announce_mapping(space->task, space->pid, space->found.start, space->found.end,
	                      space->found.frame_bias))
		space->cache.version = 0;
	remember_found(space, address);
	return true;
}

static struct maple_walk probe_walk;
struct probe_result probe_result;

/*
 * Run by the loader on an address of its own, to learn the key of a file that it has mapped. That
 * proves the walk on this kernel, and that an opened file is the one which was sampled.
 */
SEC("raw_tp")
int probe_address(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	__u64 address = ctx->args[0];
	struct vm_area_struct *vma = maple_find(&probe_walk, BPF_CORE_READ(task, mm), address);

	if (!vma)
		return false;
	read_file_key(BPF_CORE_READ(vma, vm_file), &probe_result.key);
	probe_result.file_offset = ((__u64)BPF_CORE_READ(vma, vm_pgoff) << page_shift) + address -
	                           probe_walk.vma_start;
	return true;
}

/* The same for a file that it has only opened. */
SEC("raw_tp")
int probe_descriptor(struct bpf_raw_tracepoint_args *ctx)
{
	read_file_key(file_of_descriptor(ctx->args[0]), &probe_result.key);
	return true;
}
