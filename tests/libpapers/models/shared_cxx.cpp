/* papers::shared<T>, on each node of a job. */
#include "papers_shared.hpp"

#include <cstdio>
#include <cstdlib>

namespace
{

struct point {
    double x, y, z;
};

void require(bool holds, const char *what)
{
    if (!holds)
        throw std::logic_error(what);
}

template <typename Action> int code_thrown_by(Action action)
{
    try {
        action();
    } catch (const papers::error &error) {
        return error.code();
    }
    return 0;
}

void run(papers_t *job)
{
    const int rank = papers_rank(job), size = papers_size(job);
    papers::shared<int> number(job);
    papers::shared<point> place(job);
    papers::shared<short> squares(job, size + 1);
    require(number == 0 && squares.size() == size_t(size) + 1, "a new object is 0");
    papers::check(papers_barrier(job));

    squares[rank] = short(rank * rank);
    if (rank == size - 1) {
        number = 42;
        place = point{1, 2, 3};
        squares[size] = squares[rank];
    }
    papers::check(papers_barrier(job));
    number.sync();
    require(number == 42 && place.load().z == 3, "a write reaches every node");
    for (int other = 0; other < size; other++)
        require(squares[other] == other * other, "each element is written alone");
    require(squares.load(size) == (size - 1) * (size - 1), "assigning an element copies its value");

    require(code_thrown_by([&] { squares[size + 1] = 1; }) == PAPERS_EINVAL, "past the end");
    require(code_thrown_by([&] { number.load(SIZE_MAX / 4 + 1); }) == PAPERS_EINVAL, "overflow");
    require(code_thrown_by([&] { papers::shared<int> big(job, SIZE_MAX / 4 + 2); }) ==
                PAPERS_ELIMIT,
            "too large");
    number.close();
    require(code_thrown_by([&] { number = 1; }) == PAPERS_EINVAL, "closed");
}

} // namespace

int main()
{
    try {
        papers_t *job;
        papers::check(papers_open(&job, nullptr));
        run(job);
        std::printf("rank %d passed\n", papers_rank(job));
        papers_close(job);
    } catch (const std::exception &error) {
        std::printf("failed: %s\n", error.what());
        return EXIT_FAILURE;
    }
}
