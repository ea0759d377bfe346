#include "collect/sampler_services.h"

static void reannounce_file(void *provider, uint32_t id)
{
	unwind_store_reannounce(((struct service_provider *)provider)->unwind, id);
}

static void note_files_used(void *provider, const file_id_list *ids)
{
	unwind_store_note_use(((struct service_provider *)provider)->unwind, ids);
}

static bool succeeds(struct bpf_program *program, uint64_t argument)
{
	uint32_t result = false;

	return !failed(programs_run(program, argument, &result)) && result;
}

static const char *name_kernel_address(void *provider, uint64_t address)
{
	struct tallyprof_bpf *bpf = ((struct service_provider *)provider)->bpf;

	return succeeds(bpf->progs.name_kernel_address, address) ? bpf->bss->kernel_symbol : NULL;
}

static uint64_t any_kernel_function(void *provider)
{
	struct tallyprof_bpf *bpf = ((struct service_provider *)provider)->bpf;

	return succeeds(bpf->progs.find_kernel_function, 0) ? bpf->bss->kernel_code_start : 0;
}

static struct kernel_text module_text(void *provider, int folder)
{
	struct tallyprof_bpf *bpf = ((struct service_provider *)provider)->bpf;

	if (!succeeds(bpf->progs.find_module_text, folder))
		return (struct kernel_text){ 0 };
	return (struct kernel_text){ .start = bpf->bss->kernel_code_start,
		                     .size = bpf->bss->kernel_code_size };
}

struct sampler_services sampler_services_of(struct service_provider *provider)
{
	return (struct sampler_services){
		.context = provider,
		.vdso_id = FILE_ID_VDSO,
		.reannounce_file = reannounce_file,
		.note_files_used = note_files_used,
		.name_kernel_address = name_kernel_address,
		.any_kernel_function = any_kernel_function,
		.module_text = module_text,
	};
}
