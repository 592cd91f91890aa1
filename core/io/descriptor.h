#pragma once

#include "core/base/error.h"

#include <cerrno>
#include <memory>
#include <system_error>
#include <unistd.h>

/// For the platform files alone.
namespace hw {

[[noreturn]] inline void throwSystemError() { throw BadInput(std::generic_category().message(errno)); }

/// An open file. Throws BadInput.
class Descriptor {
public:
    explicit Descriptor(int number) : m_number(number) {
        if (number < 0) throwSystemError();
    }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { ::close(m_number); }

    [[nodiscard]] int number() const { return m_number; }

    void write(std::string_view bytes) const {
        while (!bytes.empty()) {
            const ssize_t count = ::write(m_number, bytes.data(), bytes.size());
            if (count < 0 && errno != EINTR) throwSystemError();
            if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
        }
    }

private:
    int m_number;
};

/// A temporary file, which goes when it is closed.
std::shared_ptr<Descriptor> namelessFile();

} // namespace hw
