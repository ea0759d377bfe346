#include "collect/branch_event.h"

#include <stdint.h>
#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#define INTEL_CORE_FAMILY 6
#define HYBRID_BIT (1U << 15) /* in EDX of leaf 7 */

/*
 * The models of family 6 for which Intel's event lists give BR_INST_RETIRED.NEAR_TAKEN as event
 * 0xc4 with the mask 0x20. Atom cores have other masks, and from Panther Lake on this one counts
 * direct calls. The kernel opens any raw event without complaint, so only known models get it.
 */
static const uint8_t models_with_r20c4[] = {
	0x2a, 0x2d,                               /* Sandy Bridge */
	0x3a, 0x3e,                               /* Ivy Bridge */
	0x3c, 0x3f, 0x45, 0x46,                   /* Haswell */
	0x3d, 0x47, 0x4f, 0x56,                   /* Broadwell */
	0x4e, 0x55, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6, /* Skylake to Comet Lake, and Cascade Lake */
	0x6a, 0x6c, 0x7d, 0x7e,                   /* Ice Lake */
	0x8c, 0x8d, 0xa7,                         /* Tiger Lake and Rocket Lake */
	0x97, 0x9a, 0xb7, 0xba, 0xbf, /* Alder Lake and Raptor Lake, if without Atom cores */
	0x8f, 0xcf, 0xad, 0xae,       /* Sapphire, Emerald and Granite Rapids */
};

struct cpu_model cpu_model_of_host(void)
{
	struct cpu_model cpu = { .vendor = VENDOR_OTHER };
#ifdef __x86_64__
	unsigned signature = 0, features = 0, unused;

	if (__builtin_cpu_is("intel"))
		cpu.vendor = VENDOR_INTEL;
	if (__builtin_cpu_is("amd"))
		cpu.vendor = VENDOR_AMD;
	__get_cpuid(1, &signature, &unused, &unused, &unused);
	__get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
	cpu.family = signature >> 8 & 0xf;
	cpu.family += cpu.family == 0xf ? signature >> 20 & 0xff : 0;
	cpu.model = (signature >> 4 & 0xf) | (signature >> 16 & 0xf) << 4;
	cpu.is_hybrid = cpu.vendor == VENDOR_INTEL && (features & HYBRID_BIT);
#endif
	return cpu;
}

const char *branch_event_for(const struct cpu_model *cpu)
{
	/* Zen 3 records branches on no other event. */
	if (cpu->vendor == VENDOR_AMD)
		return "rc4";
	if (cpu->vendor == VENDOR_INTEL && cpu->family == INTEL_CORE_FAMILY && !cpu->is_hybrid &&
	    memchr(models_with_r20c4, (int)cpu->model, sizeof(models_with_r20c4)))
		return "r20c4";
	return "branches";
}
