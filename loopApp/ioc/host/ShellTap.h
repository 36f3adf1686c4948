#pragma once

#include <cstdio>
#include <string>

namespace rtloop {

/// Shows a function each line that Base prints to the calling thread's stdout or stderr. The text still goes where it
/// went before, in the same order.
class ShellTap {
public:
    enum class Stream { Out, Error };
    using Listener = void (*)(const std::string& line);

    ShellTap(Stream stream, Listener listener) : stream_(stream), listener_(listener) {}

    /// Does nothing if it is in place. iocsh removes it at the end of a redirection that began before it.
    void insert() const;
    /// Does nothing while a redirection hides it. The listener then goes on being called.
    void remove() const;

private:
    FILE* threadStream() const;
    void setThreadStream(FILE* file) const;

    Stream stream_;
    Listener listener_;
};

} // namespace rtloop
