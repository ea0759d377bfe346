/*
 * The kernel types and fields that the BPF programs read, and no others. libbpf finds each field's
 * true offset in the running kernel's BTF. A ___suffix marks another layout of the same type.
 */
#pragma once

typedef unsigned char __u8;
typedef signed char __s8;
typedef unsigned short __u16;
typedef short __s16;
typedef unsigned int __u32;
typedef int __s32;
typedef unsigned long long __u64;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;
typedef _Bool bool;
#define true 1
#define false 0

/* From the user-space API, so fixed for good. */
enum {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PROG_ARRAY = 3,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_ARRAY_OF_MAPS = 12,
	BPF_MAP_TYPE_HASH_OF_MAPS = 13,
	BPF_MAP_TYPE_RINGBUF = 27,
	BPF_MAP_TYPE_TASK_STORAGE = 29,
};

enum {
	BPF_NOEXIST = 1,
	BPF_F_NO_PREALLOC = 1,
	BPF_RB_NO_WAKEUP = 1,
	BPF_RB_FORCE_WAKEUP = 2,
	BPF_RB_AVAIL_DATA = 0,
	BPF_LOCAL_STORAGE_GET_F_CREATE = 1,
	BPF_F_USER_STACK = 1 << 8,
	BPF_F_MMAPABLE = 1 << 10,
	BPF_F_INNER_MAP = 1 << 12,
};

/* The leading, user-visible part of the saved registers. */
#if defined(__TARGET_ARCH_x86)
struct user_regs {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp, ss;
};
#elif defined(__TARGET_ARCH_arm64)
struct user_regs {
	__u64 x[31], sp, ip, pstate;
};
#else
#error "tallyprof runs on x86-64 and arm64"
#endif

struct bpf_perf_event_data {
	struct user_regs regs;
};

struct bpf_raw_tracepoint_args {
	__u64 args[1];
};

/* Macros in the kernel, so absent from BTF. */
#define VM_READ 0x1
#define VM_WRITE 0x2
#define VM_EXEC 0x4
#define VM_MAYSHARE 0x80
#define VM_PFNMAP 0x400
#define VM_IO 0x4000
#define VM_MIXEDMAP 0x10000000
#define HUGETLBFS_MAGIC 0x958458f6
#define OVERLAYFS_MAGIC 0x794c7630
#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000
#define TASK_RUNNING 0
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_TRACED 0x8
#define TASK_NOLOAD 0x400
#define FS_REQUIRES_DEV 0x1
#define FUSE_MAGIC 0x65735546
/* The first of enum mod_mem_type, which a kernel without modules may lack. */
#define MOD_TEXT 0

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct file_system_type {
	int fs_flags;
};

struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
	struct file_system_type *s_type;
};

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
	__s64 i_size;
	__u32 i_generation, i_nlink;
	void *i_private;
	/* Linux 6.11 and later */
	__s64 i_mtime_sec, i_ctime_sec;
	__u32 i_mtime_nsec, i_ctime_nsec;
};

/* Up to Linux 6.5 (i_ctime) and 6.6 (i_mtime) */
struct inode___plain_times {
	struct timespec64 i_mtime, i_ctime;
};

/* From then to Linux 6.10 */
struct inode___private_times {
	struct timespec64 __i_mtime, __i_ctime;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct super_block *d_sb;
};

struct vfsmount {
	struct dentry *mnt_root;
	struct super_block *mnt_sb;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct xarray {
	void *xa_head;
};

struct xa_node {
	unsigned char shift;
	void *slots[64];
};

struct address_space___kernel {
	struct xarray i_pages;
};

enum pageflags {
	PG_uptodate,
};

struct file {
	void *f_mapping;
	struct path f_path;
	struct inode *f_inode;
};

struct backing_file {
	struct path user_path;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct fs_struct {
	struct path root;
};

enum maple_type {
	maple_leaf_64 = 1,
	maple_range_64,
	maple_arange_64,
};

struct maple_range_64 {
	unsigned long pivot[15];
	void *slot[16];
};

struct maple_arange_64 {
	unsigned long pivot[9];
	void *slot[10];
};

struct maple_tree {
	void *ma_root;
};

struct mm_context {
	void *vdso;
};

struct xol_area {
	unsigned long vaddr;
};

struct uprobes_state {
	struct xol_area *xol_area; /* with CONFIG_UPROBES */
};

struct return_instance {
	unsigned long stack, orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task {
	struct return_instance *return_instances;
	unsigned long vaddr, xol_vaddr;
};

struct rw_semaphore {
	struct {
		long counter;
	} count; /* without PREEMPT_RT */
};

struct mm_struct {
	struct rw_semaphore mmap_lock;
	struct maple_tree mm_mt;
	unsigned long start_code, end_code, start_data, start_stack;
	unsigned long arg_start, arg_end, env_end;
	struct mm_context context;
	struct file *exe_file;
	struct uprobes_state uprobes_state;
	unsigned int mm_lock_seq; /* since Linux 6.4 */
};

struct seqcount {
	unsigned int sequence;
};

struct mm_struct___with_seqcount {
	struct seqcount mm_lock_seq;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end;
	struct mm_struct *vm_mm;
	unsigned long vm_flags;
	unsigned long vm_pgoff;
	struct file *vm_file;
};

struct kernfs_node {
	const char *name;
	__u64 id;
	void *priv;
};

struct module_memory {
	void *base;
	unsigned int size;
};

struct module {
	struct module_memory mem[1]; /* Linux 6.4 and later */
};

struct module_layout {
	void *base;
	unsigned int text_size;
};

struct module___with_layout {
	struct module_layout core_layout;
};

struct module_kobject {
	struct module *mod;
};

struct cgroup {
	int level; /* the root's is 0 */
	struct kernfs_node *kn;
	struct cgroup *ancestors[1]; /* by level, with itself as the last */
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

/* Tasks that sleep but are still queued are counted in one of two ways, since Linux 6.12. */
struct cfs_rq {
	unsigned int h_nr_queued, h_nr_runnable, h_nr_delayed;
	struct rq *rq; /* with CONFIG_FAIR_GROUP_SCHED */
};

struct rq {
	unsigned int nr_running;
	__u64 clock;
	struct task_struct *curr;
	struct cfs_rq cfs;
	struct list_head cfs_tasks; /* with CONFIG_SMP */
	int cpu;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
	struct list_head group_node;
	unsigned int on_rq; /* narrower in later kernels */
	__u64 sum_exec_runtime;
	unsigned char sched_delayed; /* Linux 6.12 and later */
};

struct sched_info {
	__u64 run_delay, last_queued; /* with CONFIG_SCHED_INFO */
};

struct cred {
	struct {
		__u32 val;
	} uid;
};

struct signal_struct {
	int nr_threads;
	struct list_head thread_head;
};

struct restart_block {
	void *fn;
};

struct thread_struct {
#ifdef __TARGET_ARCH_arm64
	struct {
		unsigned long tp_value;
	} uw;
#else
	unsigned long fsbase;
#endif
};

struct task_struct {
	unsigned int __state, flags;
	unsigned int on_rq;  /* narrower in later kernels; libbpf adapts only unsigned loads */
	unsigned int on_cpu; /* the same; with CONFIG_SMP */
	struct sched_entity se;
	struct sched_info sched_info;
	unsigned long nvcsw, nivcsw; /* voluntary and involuntary switches */
	unsigned int in_iowait : 1;
	int exit_state;
	const struct cred *real_cred;
	struct mm_struct *mm;
	int pid, tgid;
	struct list_head thread_node;
	__u64 start_time, start_boottime;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	struct fs_struct *fs;
	struct files_struct *files;
	struct restart_block restart_block;
	struct signal_struct *signal;
	unsigned long sas_ss_sp, sas_ss_size; /* the signal stack */
	struct css_set *cgroups;
	char comm[16];
	unsigned int ptrace;
	__u64 self_exec_id;
	struct uprobe_task *utask; /* with CONFIG_UPROBES */
	struct thread_struct thread;
};

struct task_struct__safe_rcu {
	struct task_struct *group_leader;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop
