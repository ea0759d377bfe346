#include "report/remedies.h"

#include <fnmatch.h>
#include <stddef.h>

#include "base/alloc.h"
#include "base/text.h"

static const struct runtime_remedy remedies[] = {
	{ .runtime = "Node",
	  .files = { "node", "nodejs", "libnode.so*" },
	  .for_names = "start it with --perf-basic-prof" },
	{ .runtime = "Deno",
	  .files = { "deno" },
	  .for_names = "start it with --v8-flags=--perf-basic-prof" },
	{ .runtime = ".NET",
	  .files = { "dotnet", "libcoreclr.so" },
	  .for_names = "start it with DOTNET_PerfMapEnabled=1, and with DOTNET_ReadyToRun=0 if "
	               "precompiled code stays unnamed",
	  .images = "*.dll" },
	{ .runtime = "Mono",
	  .files = { "mono", "mono-sgen", "libmonosgen*" },
	  .for_names = "start it with --jitmap" },
	{ .runtime = "Erlang",
	  .files = { "beam.smp" },
	  .for_names = "start it with +JPperf true",
	  .for_stacks = "start it with +JPperf true" },
	{ .runtime = "the JVM",
	  .files = { "java", "libjvm.so" },
	  .for_names = "from JDK 17 on, run `jcmd PID Compiler.perfmap` during the recording",
	  .for_stacks = "start it with -XX:+PreserveFramePointer" },
	{ .runtime = "LuaJIT",
	  .files = { "luajit*", "libluajit*" },
	  .for_names = "build it with XCFLAGS=-DLUAJIT_USE_PERFTOOLS" },
	{ .runtime = "Ruby",
	  .files = { "ruby", "ruby[0-9]*", "libruby*" },
	  .for_names = "from Ruby 3.3 on, start it with --yjit-perf",
	  .for_stacks = "from Ruby 3.3 on, start it with --yjit-perf" },
	{ .runtime = "PHP",
	  .files = { "php", "php[0-9-]*", "libphp*" },
	  .for_names = "if opcache's JIT is on, set opcache.jit_debug=16" },
	{ .runtime = "Wasmtime",
	  .files = { "wasmtime", "libwasmtime*" },
	  .for_names =
	          "start it with --profile=perfmap, or choose that profiler where it is embedded" },
};

static bool matches_any(const char *text, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count && patterns[i]; i++)
		if (!fnmatch(patterns[i], text, 0))
			return true;
	return false;
}

const struct runtime_remedy *runtime_remedy_for(const char *path)
{
	for (size_t i = 0; i < ARRAY_LEN(remedies); i++)
		if (matches_any(path_base(path), remedies[i].files, ARRAY_LEN(remedies[i].files)))
			return &remedies[i];
	return NULL;
}

bool path_is_interpreter(const char *path)
{
	static const char *const files[] = { "python*", "libpython*", "libjvm.so" };

	return matches_any(path_base(path), files, ARRAY_LEN(files));
}

bool path_is_packaged(const char *path)
{
	static const char *const folders[] = { "/bin/*",     "/sbin/*",    "/lib/*",
		                               "/lib64/*",   "/usr/bin/*", "/usr/sbin/*",
		                               "/usr/lib*/*" };
	static const char *const from_elsewhere[] = { "*/site-packages/*", "*/node_modules/*",
		                                      "*!/*" };

	return matches_any(path, folders, ARRAY_LEN(folders)) &&
	       !matches_any(path, from_elsewhere, ARRAY_LEN(from_elsewhere));
}

const struct distribution *distribution_of_library(const char *path)
{
	static const struct distribution distributions[] = {
		{ .libraries = "*/lib/*-linux-gnu/*", /* Debian, Ubuntu */
		  .debug_package = "-dbgsym or -dbg package",
		  .has_debuginfod = true },
		{ .libraries = "/usr/lib64/*", /* Fedora, Red Hat, SUSE */
		  .debug_package = "debuginfo package",
		  .has_debuginfod = true },
		{ .libraries = "/lib/ld-musl-*", .debug_package = "-dbg package" }, /* Alpine */
	};

	for (size_t i = 0; i < ARRAY_LEN(distributions); i++)
		if (!fnmatch(distributions[i].libraries, path, 0))
			return &distributions[i];
	return NULL;
}
