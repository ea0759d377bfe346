#include "collect/service_labels.h"
#include "profile/labels.h"
#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "1a2b3c4d-0000-1111-2222-333344445555"

static void labels_come_from_the_cgroup(void **state)
{
	static const char *const cases[][2] = {
		{ "/", "service=app\n" },
		{ "/system.slice/nginx.service", "service=nginx\n" },
		{ "/user.slice/user-1000.slice/user@1000.service/app.slice/run.scope",
		  "service=app\n" },
		{ "/system.slice/docker-" ID ".scope", "container=" ID "\nservice=app\n" },
		{ "/system.slice/containerd.service/default/" ID,
		  "container=" ID "\nservice=app\n" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "service=app\n" },
		{ "/kubepods/burstable/pod" POD "/" ID,
		  "container=" ID "\npod=" POD "\nservice=app\n" },
		{ "/kubepods.slice/kubepods-pod1a2b3c4d_0000_1111_2222_333344445555.slice/"
		  "cri-containerd-" ID ".scope",
		  "container=" ID "\npod=" POD "\nservice=app\n" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		auto_buffer struct buffer labels = { 0 };

		service_add_labels(&labels, cases[i][0], "app");
		assert_string_equal(labels.data, cases[i][1]);
	}
}

static void a_set_of_labels_stays_in_order_and_a_value_cannot_forge_one(void **state)
{
	auto_buffer struct buffer labels = { 0 };

	labels_set(&labels, "ab", "1");
	labels_set(&labels, "b", "x\nforged=1");
	labels_set_pair(&labels, "a=2=3");
	labels_set(&labels, "ab", "4");
	assert_string_equal(labels.data, "a=2=3\nab=4\nb=x forged=1\n");
	labels_set(&labels, "a", NULL);
	assert_true(labels_have_pair(labels.data, "ab=4"));
	assert_false(labels_have_pair(labels.data, "a=2=3") ||
	             labels_have_pair(labels.data, "forged=1"));
}

RUN_TESTS(TEST(labels_come_from_the_cgroup),
          TEST(a_set_of_labels_stays_in_order_and_a_value_cannot_forge_one))
