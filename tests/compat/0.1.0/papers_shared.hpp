/*
 * papers::shared<T>: a shared object of papers_models.h that reads and writes like a variable.
 *
 *     papers::shared<double> best(group);   // collective; every byte starts as 0
 *     if (length < best)                    // a poll and a local load
 *         best = length;                    // changes every member's copy
 *
 *     papers::shared<int> rows(group, 480); // an array
 *     rows[y] = papers_rank(group);
 *
 * Each read and each write is atomic, but a read and then a write is not: guard that with a lock
 * and sync(). Failures throw papers::error. Needs C++11.
 */
#ifndef PAPERS_SHARED_HPP
#define PAPERS_SHARED_HPP

#include "papers_models.h"

#include <stdexcept>
#include <type_traits>

namespace papers
{

class error : public std::runtime_error
{
  public:
    explicit error(int code) : std::runtime_error(papers_strerror(code)), code_(code)
    {
    }

    /* A PAPERS_E... code. */
    int code() const noexcept
    {
        return code_;
    }

  private:
    int code_;
};

/* Throws for a negative result of a C call, and gives back any other. */
inline int check(int result)
{
    if (result < 0)
        throw error(result);
    return result;
}

template <typename T> class shared
{
    static_assert(std::is_trivially_copyable<T>::value, "a shared value travels as its bytes");
    static_assert(sizeof(T) <= PAPERS_MAX_MESSAGE, "a shared value must fit in one write");

  public:
    /* One element. It must not outlive its object. */
    class reference
    {
      public:
        reference(const reference &) = default;

        operator T() const
        {
            return owner_.load(index_);
        }

        reference &operator=(const T &value)
        {
            owner_.store(value, index_);
            return *this;
        }

        reference &operator=(const reference &other)
        {
            if (this != &other)
                owner_.store(other, index_);
            return *this;
        }

      private:
        friend class shared;
        reference(shared &owner, size_t index) : owner_(owner), index_(index)
        {
        }

        shared &owner_;
        size_t index_;
    };

    /* Collective. */
    explicit shared(papers_t *group, size_t count = 1) : count_(count)
    {
        check(papers_shared_alloc(group, bytes(count), &object_));
    }

    /* Collective, so the members must destroy their objects in one order. It hides any failure. */
    ~shared()
    {
        papers_shared_free(object_);
    }

    shared(const shared &) = delete;
    shared &operator=(const shared &) = delete;

    /* Collective. Does now what the destructor would, and throws if that fails. */
    void close()
    {
        papers_shared_t *object = object_;
        object_ = nullptr;
        check(papers_shared_free(object));
    }

    T load(size_t index = 0) const
    {
        T value;
        check(papers_shared_read(object_, bytes(index), &value, sizeof value));
        return value;
    }

    void store(const T &value, size_t index = 0)
    {
        check(papers_shared_write(object_, bytes(index), &value, sizeof value));
    }

    /* See papers_shared_sync(). */
    void sync()
    {
        check(papers_shared_sync(object_));
    }

    size_t size() const noexcept
    {
        return count_;
    }

    operator T() const
    {
        return load();
    }

    shared &operator=(const T &value)
    {
        store(value);
        return *this;
    }

    T operator[](size_t index) const
    {
        return load(index);
    }

    reference operator[](size_t index)
    {
        return reference(*this, index);
    }

  private:
    /* Saturates, so that the library refuses a count that would overflow. */
    static size_t bytes(size_t count) noexcept
    {
        return count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T);
    }

    papers_shared_t *object_ = nullptr;
    size_t count_;
};

} // namespace papers

#endif
