#include "runtime/hotspot.h"

#include <errno.h>
#include <string.h>

/* Once the interpreter is generated, its buffer is cut to within this of what it needs. */
#define INTERPRETER_SLACK 64

static struct error *still_starting(void)
{
	struct error *err = error_new("it has not finished starting");

	err->os_code = EAGAIN;
	return err;
}

static struct error *read_version(struct process_memory *memory, struct hotspot_tables *tables,
                                  uint32_t *version)
{
	uint64_t release = hotspot_need(tables, "Abstract_VM_Version::_s_vm_release");
	uint64_t major = hotspot_need(tables, "Abstract_VM_Version::_vm_major_version");
	char text[32];

	*version = major && release ? memory_uint(memory, major, 4) : 0;
	if (!*version)
		return still_starting();
	/* Java 8 calls its HotSpot version 25, but lacks this. */
	if (!hotspot_need(tables, "CodeCache::_heaps"))
		return error_new("it is Java 8 or older, and only " HOTSPOT_VERSIONS " are known");
	if (*version == 17 || *version == 21 || *version == 25)
		return NULL;
	memory_string(memory, memory_word(memory, release), text, sizeof(text));
	return error_new("it is version %s, and only " HOTSPOT_VERSIONS " are known", text);
}

static void find_sampler_layout(struct hotspot_tables *tables, uint32_t version,
                                struct hotspot_layout *layout)
{
	bool has_offsets = version >= 25;

	layout->has_blob_offsets = has_offsets;
	layout->block.used = hotspot_need(tables, "HeapBlock::_header") +
	                     hotspot_need(tables, "HeapBlock::Header::_used");
	layout->block.size = hotspot_need(tables, "HeapBlock");
	layout->blob.name = hotspot_need(tables, "CodeBlob::_name");
	layout->blob.size = hotspot_need(tables, "CodeBlob::_size");
	layout->blob.header_size = hotspot_need(tables, "CodeBlob::_header_size");
	layout->blob.frame_size = hotspot_need(tables, "CodeBlob::_frame_size");
	layout->blob.frame_complete = hotspot_need(tables, "CodeBlob::_frame_complete_offset");
	layout->blob.code_begin = hotspot_need(tables, has_offsets ? "CodeBlob::_code_offset"
	                                                           : "CodeBlob::_code_begin");
	layout->nmethod.compile_id = hotspot_need(tables, "nmethod::_compile_id");
	layout->nmethod.original_pc = hotspot_need(tables, "nmethod::_orig_pc_offset");
	layout->nmethod.deopt_handlers[0] =
		hotspot_need(tables, has_offsets ? "nmethod::_deopt_handler_offset"
	                                         : "CompiledMethod::_deopt_handler_begin");
	layout->nmethod.deopt_handlers[1] =
		hotspot_need(tables, has_offsets ? "nmethod::_deopt_mh_handler_offset"
	                                         : "CompiledMethod::_deopt_mh_handler_begin");
	layout->nmethod.size = hotspot_need(tables, "nmethod");
	layout->const_method.pool = hotspot_need(tables, "ConstMethod::_constants");
	layout->const_method.code_size = hotspot_need(tables, "ConstMethod::_code_size");
	layout->const_method.name_index = hotspot_need(tables, "ConstMethod::_name_index");
	layout->const_method.size = hotspot_need(tables, "ConstMethod");
	layout->pool.holder = hotspot_need(tables, "ConstantPool::_pool_holder");
	layout->pool.size = hotspot_need(tables, "ConstantPool");
	layout->method_const_method = hotspot_need(tables, "Method::_constMethod");
	layout->class_name = hotspot_need(tables, "Klass::_name");
}

static void find_names_layout(struct hotspot_tables *tables, uint32_t version,
                              struct hotspot_names_layout *layout)
{
	layout->const_method_flags = hotspot_need(
		tables, version >= 21 ? "ConstMethod::_flags._flags" : "ConstMethod::_flags");
	layout->const_method_words = hotspot_need(tables, "ConstMethod::_constMethod_size");
	layout->source_file_index = hotspot_need(tables, "ConstantPool::_source_file_name_index");
	layout->pool_length = hotspot_need(tables, "ConstantPool::_length");
	layout->symbol_length = hotspot_need(tables, "Symbol::_length");
	layout->symbol_text = hotspot_need(tables, "Symbol::_body");
	layout->point_end = hotspot_need(tables, "PcDesc::_pc_offset");
	layout->point_scope = hotspot_need(tables, "PcDesc::_scope_decode_offset");
	layout->point_size = hotspot_need(tables, "PcDesc");
	layout->points = hotspot_need(tables, "nmethod::_scopes_pcs_offset");
	if (version < 25) {
		layout->nmethod_method = hotspot_need(tables, "CompiledMethod::_method");
		layout->metadata = hotspot_need(tables, "nmethod::_metadata_offset");
		layout->scopes = hotspot_need(tables, "CompiledMethod::_scopes_data_begin");
		layout->points_end = hotspot_need(tables, "nmethod::_dependencies_offset");
		return;
	}
	layout->nmethod_method = hotspot_need(tables, "nmethod::_method");
	layout->scopes = hotspot_need(tables, "nmethod::_scopes_data_offset");
	layout->immutable_data = hotspot_need(tables, "nmethod::_immutable_data");
	layout->immutable_size = hotspot_need(tables, "nmethod::_immutable_data_size");
	layout->mutable_data = hotspot_need(tables, "CodeBlob::_mutable_data");
	layout->mutable_size = hotspot_need(tables, "CodeBlob::_mutable_data_size");
	layout->relocations_size = hotspot_need(tables, "CodeBlob::_relocation_size");
}

/* False if it is not generated yet. */
static bool find_interpreter(struct process_memory *memory, struct hotspot_tables *tables,
                             struct hotspot_vm *vm)
{
	uint64_t queue = memory_word(memory, hotspot_need(tables, "AbstractInterpreter::_code"));

	if (!queue)
		return false;

	uint64_t used =
		memory_uint(memory, queue + hotspot_need(tables, "StubQueue::_queue_end"), 4);
	uint64_t size =
		memory_uint(memory, queue + hotspot_need(tables, "StubQueue::_buffer_limit"), 4);

	vm->interpreter_start =
		memory_word(memory, queue + hotspot_need(tables, "StubQueue::_stub_buffer"));
	vm->interpreter_end = vm->interpreter_start + size;
	vm->call_stub_return = memory_word(
		memory, hotspot_need(tables, "StubRoutines::_call_stub_return_address"));
	return vm->call_stub_return && size - used < INTERPRETER_SLACK;
}

static void find_heaps(struct process_memory *memory, struct hotspot_tables *tables,
                       struct hotspot_vm *vm)
{
	uint64_t list = memory_word(memory, hotspot_need(tables, "CodeCache::_heaps"));
	uint64_t count =
		memory_uint(memory, list + hotspot_need(tables, "GrowableArrayBase::_len"), 4);
	uint64_t heaps =
		memory_word(memory, list + hotspot_need(tables, "GrowableArray<int>::_data"));
	uint64_t low = hotspot_need(tables, "VirtualSpace::_low_boundary");
	uint64_t high = hotspot_need(tables, "VirtualSpace::_high_boundary");

	vm->code_start = UINT64_MAX;
	for (size_t i = 0; i < count && i < MAX_CODE_HEAPS; i++) {
		uint64_t theirs = memory_word(memory, heaps + i * sizeof(uint64_t));
		uint64_t space = theirs + hotspot_need(tables, "CodeHeap::_memory");
		struct code_heap *heap = &vm->heaps[i];

		heap->start = memory_word(memory, space + low);
		heap->end = memory_word(memory, space + high);
		heap->segment_map = memory_word(
			memory, theirs + hotspot_need(tables, "CodeHeap::_segmap") + low);
		heap->segment_shift = memory_uint(
			memory, theirs + hotspot_need(tables, "CodeHeap::_log2_segment_size"), 1);
		vm->code_start = heap->start < vm->code_start ? heap->start : vm->code_start;
		vm->code_end = heap->end > vm->code_end ? heap->end : vm->code_end;
	}
}

static void find_archive(struct process_memory *memory, struct hotspot_tables *tables,
                         struct hotspot_vm *vm)
{
	vm->archive_start =
		memory_word(memory, hotspot_need(tables, "MetaspaceObj::_shared_metaspace_base"));
	vm->archive_end =
		memory_word(memory, hotspot_need(tables, "MetaspaceObj::_shared_metaspace_top"));
}

static bool is_plausible(const struct hotspot *hotspot)
{
	const struct hotspot_vm *vm = &hotspot->vm;

	return vm->code_start <= vm->interpreter_start &&
	       vm->interpreter_start < vm->interpreter_end && vm->interpreter_end <= vm->code_end &&
	       vm->code_end < FRAME_JAVA &&
	       vm->layout.block.size + vm->layout.nmethod.size <= MAX_BLOB_HEADER &&
	       vm->layout.const_method.size <= MAX_CONST_METHOD && hotspot->layout.point_size >= 8;
}

struct error *hotspot_describe(struct process_memory *memory, struct hotspot_tables *tables,
                               struct hotspot *out)
{
	memset(out, 0, sizeof(*out));
	TRY(read_version(memory, tables, &out->version));
	find_sampler_layout(tables, out->version, &out->vm.layout);
	find_names_layout(tables, out->version, &out->layout);

	bool has_started = find_interpreter(memory, tables, &out->vm);

	if (has_started) {
		find_heaps(memory, tables, &out->vm);
		find_archive(memory, tables, &out->vm);
	}
	if (tables->missing)
		return error_new("its tables lack %s", tables->missing);
	if (!has_started)
		return still_starting();
	if (!is_plausible(out))
		return error_new("its code cache is not laid out as that of Java %u", out->version);
	out->stub_list = tables->stub_list;
	return NULL;
}
