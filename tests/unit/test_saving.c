/* Saving when the system fails at the worst moment. */
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/testing.h"

#define KEPT "an earlier result"

static const char *const PATHS[] = {"old.json", "new.h", "last.csv"};
static snug_model *model;
static snug_plan *plan;
static snug_error err;
static char folder[] = "saving-XXXXXX";

static struct {
    int rename; /* Its errno. */
    bool sync, by_kill;
} fails;

/* The linker sends the library's calls here. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __real_rename(const char *from, const char *to),
    __wrap_rename(const char *from, const char *to);
int __wrap_fsync(int descriptor);

int __wrap_rename(const char *from, const char *to)
{
    errno = fails.rename;
    return fails.rename && strcmp(to, "last.csv") == 0 ? -1 : __real_rename(from, to);
}

int __wrap_fsync(int descriptor)
{
    if (fails.by_kill && descriptor >= 0)
        (void)raise(SIGKILL);
    errno = ENOSPC;
    return fails.sync ? -1 : 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static size_t count_files(bool removes)
{
    size_t count = 0;
    DIR *listing = opendir(".");
    REQUIRE(listing, "no listing");
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[strspn(entry->d_name, ".")])
            count += !removes || remove(entry->d_name) == 0;
    closedir(listing);
    return count;
}

static bool is_kept(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && about.st_size == strlen(KEPT);
}

static int lay_out(__attribute__((unused)) void **state)
{
    memset(&fails, 0, sizeof fails);
    count_files(true);
    for (size_t i = 0; i < COUNT_OF(PATHS); i += 2) {
        FILE *file = fopen(PATHS[i], "w");
        if (!file || (fputs(KEPT, file) < 0) + (fclose(file) != 0))
            return -1;
    }
    return 0;
}

static snug_status save(void)
{
    return snug_model_save(model, plan, PATHS, COUNT_OF(PATHS), &err);
}

static void require_no_change(void)
{
    assert_true(is_kept("old.json") && is_kept("last.csv"));
    assert_int_equal(count_files(false), 2);
}

TEST(a_failed_rename_names_the_files_before_it)
{
    fails.rename = EPERM;
    REFUSED(save(), SNUG_IO_ERROR,
            "old.json was written, but new.h was written, but last.csv: cannot replace it");
    assert_true(is_kept("last.csv"));
    assert_int_equal(count_files(false), 3);
}

TEST(a_mount_point_is_written_in_place)
{
    fails.rename = EBUSY;
    OK(save());
    assert_false(is_kept("old.json") || is_kept("last.csv"));
    assert_int_equal(count_files(false), 3);
}

TEST(a_sharding_and_its_device_files_are_saved_together)
{
    snug_mesh mesh = {sizeof mesh, (uint32_t[]){2}, 1, false};
    snug_sharded *sharded;
    OK(snug_model_shard(model, &mesh, NULL, &sharded, NULL));
    fails.sync = true;
    REFUSED(snug_sharded_save(model, sharded, (const char *[]){"new.json"}, 1, "graph.json",
                              "last.csv", &err),
            SNUG_IO_ERROR, "last.csv: cannot write it");
    require_no_change();
    fails.sync = false;
    REFUSED(snug_sharded_save(model, sharded, PATHS, 1, "old.json", NULL, &err), SNUG_BAD_INPUT,
            "old.json is the same file");
    OK(snug_sharded_save(model, sharded, PATHS, 1, "graph.json", "last.csv", NULL));
    assert_false(is_kept("old.json") || is_kept("last.csv"));
    assert_int_equal(count_files(false), 3);
    snug_sharded_destroy(sharded);
}

TEST(a_full_disk_may_show_only_at_the_sync)
{
    fails.sync = true;
    REFUSED(save(), SNUG_IO_ERROR, "old.json: cannot write it: No space");
    require_no_change();
}

TEST(a_kill_while_writing_changes_no_output)
{
    int status;
    pid_t child = fork();
    fails.by_kill = true;
    if (child == 0)
        _exit((int)snug_model_save(model, plan, PATHS + 1, 2, NULL));
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    assert_true(is_kept("last.csv"));
    assert_int_not_equal(access("new.h", F_OK), 0);
}

TEST(a_limit_on_file_sizes_is_an_error_and_no_signal)
{
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){64, before.rlim_max}), 0);
    snug_status status = save();
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    REFUSED(status, SNUG_IO_ERROR, "old.json: cannot write it: File too large");
    require_no_change();
}

TEST(one_file_takes_one_output)
{
    const char *paths[] = {"new.h", "link.json"};
    assert_int_equal(symlink("./new.h", "link.json"), 0);
    REFUSED(snug_model_save(model, plan, paths, 2, &err), SNUG_BAD_INPUT, "new.h is the same file");
    assert_int_equal(remove("link.json"), 0);
    require_no_change();
}

TEST(there_may_be_more_outputs_than_descriptors)
{
    char names[200][16];
    const char *paths[COUNT_OF(names)];
    struct rlimit before;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        (void)snprintf(names[i], sizeof *names, "%zu.h", i);
        paths[i] = names[i];
    }
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, before.rlim_max}), 0);
    snug_status status = snug_model_save(model, plan, paths, COUNT_OF(paths), NULL);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
    OK(status);
    assert_int_equal(count_files(false), COUNT_OF(names) + 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_failed_rename_names_the_files_before_it, lay_out),
        cmocka_unit_test_setup(a_sharding_and_its_device_files_are_saved_together, lay_out),
        cmocka_unit_test_setup(a_full_disk_may_show_only_at_the_sync, lay_out),
        cmocka_unit_test_setup(a_mount_point_is_written_in_place, lay_out),
        cmocka_unit_test_setup(a_kill_while_writing_changes_no_output, lay_out),
        cmocka_unit_test_setup(a_limit_on_file_sizes_is_an_error_and_no_signal, lay_out),
        cmocka_unit_test_setup(one_file_takes_one_output, lay_out),
        cmocka_unit_test_setup(there_may_be_more_outputs_than_descriptors, lay_out),
    };
    if (snug_model_load(EXAMPLES "/graph.json", NULL, &model, NULL) ||
        snug_model_plan(model, NULL, &plan, NULL) || !mkdtemp(folder) || chdir(folder))
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    count_files(true);
    snug_plan_destroy(plan);
    snug_model_destroy(model);
    return failures || chdir("..") || rmdir(folder);
}
