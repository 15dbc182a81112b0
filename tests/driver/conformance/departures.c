/* The last rank goes, in each of the ways that a node can. */
#include "suite.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct scene {
    int leaver;
    papers_t *entered;   /* the leaver has posted a sum here, and the others have not yet */
    papers_t *posted_on; /* the others have posted a barrier here, which it never enters */
    papers_request_t *request;
    papers_cells_t *cells;
    int sum;
};

static void set_scene(struct scene *scene)
{
    scene->leaver = suite.size - 1;
    scene->entered = copy_of_job();
    scene->posted_on = copy_of_job();
    scene->sum = 1;
    if (suite.rank == scene->leaver)
        OK(papers_reduce_post(scene->entered, &scene->sum, &scene->sum, 1, PAPERS_I32, PAPERS_SUM,
                              &scene->request));
    else
        OK(papers_barrier_post(scene->posted_on, &scene->request));
    OK(papers_barrier(suite.job));
}

static void close_scene(const struct scene *scene)
{
    papers_close(scene->entered);
    papers_close(scene->posted_on);
}

static void require_gone(const struct scene *scene, int code, int result)
{
    char number[16];
    EXPECT(code, result);
    require_only_blamed(scene->leaver);
    snprintf(number, sizeof number, " %d", scene->leaver);
    REQUIRE(strstr(papers_strerror(code), number));
}

static void check_only_unentered_fail(struct scene *scene, int code)
{
    require_gone(scene, code, papers_wait(&scene->request));
    OK(papers_reduce_one(scene->entered, &scene->sum, PAPERS_SUM));
    EQUAL(scene->sum, suite.size);
    require_gone(scene, code, papers_reduce_one(scene->entered, &scene->sum, PAPERS_SUM));
    REQUIRE(papers_barrier(scene->entered) < 0);
}

void case_leave_group(void)
{
    struct scene scene;
    set_scene(&scene);
    if (suite.rank == scene.leaver) {
        close_scene(&scene);
        require_usable(suite.job);
        return;
    }
    check_only_unentered_fail(&scene, PAPERS_ELEFT);
    OK(papers_node_status(suite.job, scene.leaver));
    require_usable(suite.job);
    close_scene(&scene);
}

static int is_out_of_job(void *context)
{
    const struct scene *scene = context;
    int status = papers_node_status(suite.job, scene->leaver);
    return status == PAPERS_OK ? PAPERS_PENDING : status;
}

/* The leaver no longer counts towards the window, so more signals than it holds get through. */
static void check_signals_go_on(struct scene *scene, papers_t *survivors, int code)
{
    papers_signal_t signal;
    for (int i = 0; i < papers_signal_window(survivors) + 2; i++) {
        if (suite.rank == 0)
            OK(papers_signal(survivors, 1, (uint64_t)i));
        OK(papers_signal_wait(survivors, &signal));
        EQUAL(signal.value, i);
    }
    if (suite.rank == 0)
        require_gone(scene, code, papers_signal_flush(survivors));
    if (code == PAPERS_EDEAD || suite.size == 2)
        EXPECT(code, papers_signal_wait(suite.job, &signal));
}

static void survive(struct scene *scene, int code)
{
    double start = real_seconds();
    require_gone(scene, code, papers_barrier(suite.job));
    double delay = real_seconds() - start;
    if (code == PAPERS_EDEAD && delay > suite.death_seconds)
        FAIL("the death was reported after %.2f s", delay);
    check_only_unentered_fail(scene, code);
    EXPECT(code, papers_wait_until(suite.job, is_out_of_job, scene));
    OK(papers_node_status(suite.job, 0));

    int64_t count;
    papers_t *survivors = lowest_ranks(suite.size - 1);
    OK(papers_fetch_add(scene->cells, 0, 1, NULL));
    require_usable(survivors);
    OK(papers_load(scene->cells, 0, &count));
    EQUAL(count, suite.size - 1);
    check_signals_go_on(scene, survivors, code);
    OK(papers_barrier(survivors));
    papers_close(survivors);
}

/* The job's handle goes first, since handles may be closed in any order. */
static void end_job(const struct scene *scene)
{
    papers_close(suite.job);
    suite.job = NULL;
    close_scene(scene);
}

void case_leave_job(void)
{
    struct scene scene;
    OK(papers_cells_alloc(suite.job, 1, &scene.cells));
    set_scene(&scene);
    if (suite.rank != scene.leaver)
        survive(&scene, PAPERS_ELEFT);
    end_job(&scene);
}

static void lose_last_rank(bool killed)
{
    struct scene scene;
    OK(papers_cells_alloc(suite.job, 1, &scene.cells));
    if (suite.rank == suite.size - 1) {
        printf("dying at %lld\n", (long long)time(NULL));
        report_passed();
    }
    set_scene(&scene);
    if (suite.rank == scene.leaver) {
        if (killed)
            raise(SIGKILL);
        _exit(0);
    }
    if (suite.fatal_death) {
        REQUIRE(papers_barrier(suite.job) != PAPERS_OK);
        _exit(3);
    }
    survive(&scene, PAPERS_EDEAD);
    end_job(&scene);
}

void case_death(void)
{
    lose_last_rank(true);
}

void case_abandon(void)
{
    lose_last_rank(false);
}
